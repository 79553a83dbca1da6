// Normalises rows from two engines, so that their bytes are equal just when their values are.
#pragma once

#include "transform/conversion.h"

namespace floodmark {

// How one side's column is read and normalised.
struct ComparedColumn {
  ColumnRoute route;
  WireColumn wire;
  Type other;                  // The destination's type, which decides how a float is printed.
  TypeKind compared_as;        // kText leaves the text as it is.
  std::optional<Type> common;  // If set, it is converted to this, whatever the rest says.
};

// Returns the source's side and the destination's, for a column that `route` loaded into `stored`.
std::pair<ComparedColumn, ComparedColumn> compare_columns(const ColumnRoute& route,
                                                          const Column& stored,
                                                          bool types_follow_values);

WireSchema read_columns(const std::vector<ComparedColumn>& columns);

// Packs each row into RowDiff::columns(): the cells at the `key` positions, and all the cells.
std::unique_ptr<BatchStream> compared_rows(std::unique_ptr<BatchStream> input,
                                           std::vector<ComparedColumn> columns,
                                           std::vector<std::size_t> key);

// Unpacks a key or a row that compared_rows() packed.
std::vector<std::optional<std::string_view>> unpack_cells(std::string_view packed);

}  // namespace floodmark
