// Runs the library's calls for Python: without the GIL, interruptible by Ctrl-C, and with their
// messages logged. Only the calling thread ever touches Python, so no thread of the library waits
// for the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <map>

#include "data/batch.h"
#include "floodmark/context.h"

namespace floodmark::python {

namespace nb = nanobind;

// The command's flags without their dashes, each with its values. A switch that is on has one.
using Options = std::map<std::string, Names>;

class Caller {
 public:
  Caller();

  // Calls must use this context. Once one call is cancelled, so are all later ones.
  Context& context() { return context_; }
  // Any thread may call this, with or without the GIL. Throws what `call` does, or
  // KeyboardInterrupt.
  void run(const std::function<void()>& call);
  // Call this only inside run(). It has the calling thread do `work` with the GIL, and waits for
  // it.
  void in_python(const std::function<void()>& work);

  // While a call runs, the calling thread does `check` with the GIL, several times a second.
  void on_tick(std::function<void()> check) { on_tick_ = std::move(check); }

 private:
  struct Mailbox;

  std::shared_ptr<Mailbox> mailbox_;
  Context context_;
  std::function<void()> on_tick_;
};

// This runs at exit. Afterwards, a call in any other thread never returns.
void end_other_calls();

// Rows for Python, which can be exported as an Arrow C stream and are read once.
class Rows {
 public:
  Rows(std::shared_ptr<Caller> caller, std::shared_ptr<arrow::Schema> schema,
       std::function<Batch()> next);

  nb::capsule schema() const;
  nb::capsule stream() const;
  // Reserves the rows for the caller. Returns false if another consumer has already claimed them.
  bool claim() const;
  // If no row has been taken yet, reads them all into memory.
  void keep_if_untouched() const;

 private:
  class Reader;
  struct State;

  std::shared_ptr<State> state_;
};

// These convert from and to capsules of the Arrow PyCapsule interface.
std::shared_ptr<arrow::RecordBatchReader> import_stream(const nb::capsule& capsule);
std::shared_ptr<arrow::Schema> import_schema(const nb::capsule& capsule);
nb::capsule export_schema(const arrow::Schema& schema);

void bind_commands(nb::module_& module);
void bind_pipelines(nb::module_& module);
void bind_upkeep(nb::module_& module);

}  // namespace floodmark::python
