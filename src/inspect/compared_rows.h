// Rows of two engines in one form, which is the same bytes exactly when the values are the same.
#pragma once

#include "transform/conversion.h"

namespace floodmark {

// How one side's column is read and spelt.
struct ComparedColumn {
  ColumnRoute route;
  WireColumn wire;
  Type other;         // The destination's type, which decides how a float is spelt.
  TypeKind spelt_as;  // kText leaves the text as it is.
};

// The source's side and the destination's, of a column that was loaded by `route` into `stored`.
std::pair<ComparedColumn, ComparedColumn> compare_columns(const ColumnRoute& route,
                                                          const Column& stored,
                                                          bool types_follow_values);

WireSchema read_columns(const std::vector<ComparedColumn>& columns);

// Batches of RowDiff::columns(): the cells at the `key` positions, and all the cells.
std::unique_ptr<BatchStream> compared_rows(std::unique_ptr<BatchStream> input,
                                           std::vector<ComparedColumn> columns,
                                           std::vector<std::size_t> key);

// The cells of a key or a row that compared_rows made.
std::vector<std::optional<std::string_view>> unpack_cells(std::string_view packed);

}  // namespace floodmark
