#include "sql/reader.h"

#include "core/failure.h"
#include "core/number_text.h"

namespace floodmark {

std::int64_t SqlReader::count(const std::string& sql) { return parse_integer(strings(sql).at(0)); }

Names SqlReader::strings(const std::string& sql) {
  Names values;
  for (const Row& row : query(sql)) values.push_back(cell(row, 0));
  return values;
}

std::string reshaped(const std::string& select, const Names& names, const Names& values) {
  if (names == values) return select;
  return fmt::format("SELECT {} FROM ({}) AS floodmark_rows({})", join(values), select,
                     join(names));
}

bool same_columns(const Schema& found, const WireSchema& expected) {
  return std::ranges::equal(found, expected, [](const Column& a, const WireColumn& b) {
    return a.name == b.name && same_native(a.type, b.type);
  });
}

void fail_changed_columns() {
  throw Error(ErrorKind::kSource, "the source's columns changed during the run.",
              Persistence::kTransient);
}

}  // namespace floodmark
