#pragma once

#include <map>

#include "data/batch.h"

namespace floodmark::lake {

// DuckDB has no type for nanoseconds with a zone, so a query sees such times cut to microseconds.
// This keeps a cut time from being loaded, unless the query rounds it anyway.
class ZonedNanoseconds {
 public:
  // Cuts those times, and keeps the layout. The stream must not outlive this object.
  std::unique_ptr<BatchStream> cut(std::unique_ptr<BatchStream> rows, const Schema& columns);
  // Fails if an item would load a cut time. Call it after the rows are read. The items are names of
  // `columns` or SQL, and give `result`.
  void check(const Names& items, const Schema& columns, const Schema& result) const;

 private:
  std::map<std::string, std::string> examples_;  // Maps a column to a value that was cut.
};

}  // namespace floodmark::lake
