// Writes rows as INSERT statements of many rows each, for engines with no better way.
#pragma once

#include "contract/load.h"
#include "data/cells.h"

namespace floodmark {

// Adds one column's cell, which is not NULL, to a statement. Throws BadValue.
using LiteralWriter = std::function<void(std::string&, const ColumnView&, std::int64_t)>;

// The longest statement that a server takes.
struct StatementLimit {
  std::size_t bytes = std::string::npos;
  std::string description;  // Reads as: the row does not fit in `description`.
};

// `table` is already quoted. A statement has at most `most_rows`, and ends at the first row past a
// megabyte. Throws BadRow for a row that alone exceeds the limit.
void insert_literals(const std::string& table, const WireSchema& columns, BatchStream& rows,
                     const std::function<LiteralWriter(const WireColumn&)>& writer_for,
                     const std::function<void(const std::string&)>& send, std::int64_t most_rows,
                     const StatementLimit& limit = {});

// Returns a check that each value can be written as a literal.
RowCheck literal_check(const WireSchema& columns,
                       const std::function<LiteralWriter(const WireColumn&)>& writer_for);

}  // namespace floodmark
