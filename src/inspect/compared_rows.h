// Normalises rows from two engines, so that their bytes are equal just when their values are.
#pragma once

#include "data/cells.h"
#include "transform/conversion.h"

namespace floodmark {

// How one side's column is read and normalised.
struct ComparedColumn {
  ColumnRoute route;
  WireColumn wire;
  Type other;                    // The destination's type, which decides how a float is printed.
  TypeKind compared_as;          // kText leaves the text as it is.
  std::optional<Type> common;    // If set, it is converted to this, whatever the rest says.
  bool has_same_layout = false;  // Both sides come as one type, so equal bytes are equal values.
};

// Returns the source's side and the destination's, for a column that `route` loaded into `stored`.
std::pair<ComparedColumn, ComparedColumn> compare_columns(const ColumnRoute& route,
                                                          const Column& stored,
                                                          bool types_follow_values);

// Has both sides read in binary, if that is as exact, and returns whether it is. Printing takes a
// server three times as long. But a binary read fails on a value that its layout cannot hold.
bool spare_printing(ComparedColumn& ours, ComparedColumn& theirs);

WireSchema read_columns(const std::vector<ComparedColumn>& columns);

// Converts and masks the rows that were read as read_columns().
std::unique_ptr<BatchStream> converted_rows(std::unique_ptr<BatchStream> input,
                                            const std::vector<ComparedColumn>& columns);

// Works on converted rows.
class CellPacker {
 public:
  explicit CellPacker(std::vector<ComparedColumn> columns);

  // Packs each row into RowDiff::columns(): the cells at the `key` positions, and all the cells.
  Batch pack(const arrow::RecordBatch& batch, const std::vector<std::size_t>& key);
  // Replaces `packed` by bytes that are quicker to make. They are equal only for equal rows, but
  // may differ for those too.
  void pack_to_hash(const std::vector<ColumnView>& views, std::int64_t row, Bytes& packed);

 private:
  std::optional<std::string> normal_text(std::size_t i, const ColumnView& view, std::int64_t row);

  std::vector<ComparedColumn> columns_;
  std::vector<Type> types_;
  std::vector<std::optional<ColumnBuilder>> common_;
};

// Unpacks a key or a row that CellPacker::pack() packed.
std::vector<std::optional<std::string_view>> unpack_cells(std::string_view packed);

}  // namespace floodmark
