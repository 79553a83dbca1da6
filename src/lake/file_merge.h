#pragma once

#include "lake/table_format.h"
#include "scratch/scratch_table.h"

namespace floodmark::lake {

// Applies a strategy to files with the SQL that every database gets. The rows read, and the data
// files that they can touch, go into a temporary DuckDB. Each stored row there keeps its file's
// number until it is changed, so a file that still has all its rows afterwards is not rewritten.
class FileMerge {
 public:
  // `spec` has the types that the table stores, and `columns` are all of the table's.
  FileMerge(const TableFormat& format, const std::string& name, const Schema& columns,
            LoadSpec spec);

  void write(BatchStream& rows, ReadKind read_kind) { load_->write(rows, read_kind); }
  // Moves the files that must be rewritten from `kept` to `removed`.
  RowCounts apply(std::vector<DataFile>& kept, std::vector<DataFile>& removed, bool rewrites_all);
  // Returns the new rows, and what remains of the removed files.
  std::unique_ptr<BatchStream> rows_to_write(const Names& order);
  std::optional<Instant> version_time() const { return load_->version_time(); }

 private:
  bool can_be_touched(const DataFile& file);
  std::int64_t add_file(const DataFile& file, std::size_t number);

  const TableFormat& format_;
  Schema columns_;
  LoadSpec spec_;
  ScratchTable table_;
  std::unique_ptr<Load> load_;
};

}  // namespace floodmark::lake
