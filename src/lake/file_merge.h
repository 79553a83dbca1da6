#pragma once

#include "lake/table_format.h"
#include "scratch/scratch_table.h"

namespace floodmark::lake {

// Carries out a strategy on files with the SQL that every database gets. The rows read, and the
// parts that they can touch, meet in a temporary DuckDB. Each stored row there knows its part until
// it is changed, so a part that still has all its rows afterwards stays as it is.
class FileMerge {
 public:
  // `spec` has the types that the table stores, and `columns` are all of the table's.
  FileMerge(const TableFormat& lake, const std::string& name, const Schema& columns, LoadSpec spec);

  void write(BatchStream& rows, ReadKind read_kind) { load_->write(rows, read_kind); }
  // Moves the parts that must be written again from `kept` to `removed`.
  RowCounts apply(std::vector<DataFile>& kept, std::vector<DataFile>& removed, bool rewrites_all);
  // The new rows, and what remains of the parts removed.
  std::unique_ptr<BatchStream> rows_to_write(const Names& order);

 private:
  bool can_be_touched(const DataFile& part);
  std::int64_t add_part(const DataFile& part, std::size_t number);

  const TableFormat& lake_;
  Schema columns_;
  LoadSpec spec_;
  ScratchTable table_;
  std::unique_ptr<Load> load_;
};

}  // namespace floodmark::lake
