# The front door. Each target fetches what it needs; see README.md.
.PHONY: build demo test test-all test-cratedb lint format example bench torture stream-torture sanitize fuzz dist install clean

PREFIX ?= /usr/local
KILLS ?= 1050
FUZZ_SECONDS ?= 60

build:
	@scripts/build build floodmark_cli

demo:
	@scripts/while-fetching 'scripts/environment test' scripts/build build floodmark_cli
	@examples/demo

test: QUICK = --quick
test test-all: export TEST_SKIPS = $(CURDIR)/build/skipped.txt
test test-all:
	@scripts/while-fetching 'scripts/servers; scripts/environment test' scripts/build build all
	@: >"$$TEST_SKIPS"
	scripts/check-example
	scripts/with-postgres scripts/run-tests build $(QUICK)
	scripts/check-python $(QUICK)
	@$(if $(QUICK),echo "The deselected cases are left to make test-all.")
	@scripts/report-skips "$$TEST_SKIPS"

# It needs a server of yours: see docs/cratedb.md.
test-cratedb: build
	TEST_CRATEDB=$${TEST_CRATEDB:?} scripts/with-postgres pytest -n2 tests/e2e -k crate

lint:
	scripts/lint

format:
	scripts/lint --fix

# Builds and runs examples/ against an installed copy of the package.
example:
	scripts/check-example

bench: build
	POSTGRES_AS_USUAL=1 scripts/with-postgres python bench/run.py $(BENCH)

torture: stream-torture
	scripts/with-postgres python tests/e2e/torture.py --kills $(KILLS) $(TORTURE)

stream-torture: build
	scripts/with-postgres python tests/e2e/torture_stream.py --kills $(KILLS)
	scripts/with-postgres python tests/e2e/torture_other_logs.py --kills $$(($(KILLS) / 3))

sanitize:
	scripts/sanitize

fuzz:
	scripts/fuzz $(FUZZ_SECONDS)

dist:
	@scripts/package dist archive
	@scripts/package dist wheel

install:
	@scripts/build build floodmark_library floodmark_cli
	"$$(scripts/environment build)/bin/cmake" --install build --prefix "$(PREFIX)"

clean:
	rm -rf build dist
