#pragma once

#include "capture/changes/flush.h"

namespace floodmark {

// The rows of a flush, and how to decode some of its columns, which are named as in the source.
struct FlushRows {
  const ChangeSpool* spool = nullptr;  // Null if there are no rows.
  Names columns;
  std::function<std::unique_ptr<CellDecoder>(const Names&, const WireSchema&)> decoder;
};

// Where types follow the values, a plan tries the destination's types on the rows that it will
// load. This makes those the flush's rows, not the whole table's. It returns any other source as it
// is.
std::unique_ptr<Source> with_changes_as_rows(std::unique_ptr<Source> source, FlushRows rows);

}  // namespace floodmark
