#pragma once

#include <map>

#include "data/batch.h"

namespace floodmark::lake {

// DuckDB has no type for nanoseconds with a zone, so a query sees such times cut to microseconds.
// This keeps a cut time from being loaded, unless the query rounds it anyway.
class ZonedNanoseconds {
 public:
  // The same rows in the same layout, with those times cut. The stream must not outlive this.
  std::unique_ptr<BatchStream> cut(std::unique_ptr<BatchStream> rows, const Schema& columns);
  // Once the rows have been read. The items are names of `columns` or SQL, and give `result`.
  void check(const Names& items, const Schema& columns, const Schema& result) const;

 private:
  std::map<std::string, std::string> examples_;  // A value that was cut, by its column.
};

}  // namespace floodmark::lake
