#pragma once

#include "lake/write/key_filter.h"
#include "scratch/scratch_table.h"

namespace floodmark::lake {

// Applies a strategy to files with the SQL that every database gets. The rows read, and the stored
// rows that they can touch, go into a temporary DuckDB. Each stored row there keeps a note of its
// file and position until it is changed, so the notes that are gone afterwards are the rows to
// delete.
class FileMerge {
 public:
  struct Outcome {
    RowCounts counts;
    std::map<std::size_t, Positions> gone;  // Maps a file's number to its changed and deleted rows.
  };

  // `spec` has the types that the table stores, and `columns` are all of the table's.
  FileMerge(const TableFormat& format, const std::string& name, const Schema& columns,
            LoadSpec spec);

  void write(BatchStream& rows, ReadKind read_kind) { load_->write(rows, read_kind); }
  // `stored` are the columns that the table had before this load.
  Outcome apply(const std::vector<DataFile>& files, const Schema& stored);
  // Returns the inserted and the changed rows.
  std::unique_ptr<BatchStream> new_rows();
  std::optional<Instant> version_time() const { return load_->version_time(); }

 private:
  // Finds stored rows by the values that were staged.
  struct Probe {
    KeyFilter filter;
    std::set<std::size_t> files;  // Statistics do not rule these out.
  };

  std::optional<std::vector<Probe>> probes(const std::vector<DataFile>& files,
                                           const Schema& stored);
  Probe probe(const Names& names, bool has_base_key, const std::vector<DataFile>& files,
              const Schema& stored);

  const TableFormat& format_;
  Schema columns_;
  LoadSpec spec_;
  ScratchTable table_;
  std::unique_ptr<Load> load_;
};

// Returns the table's columns of these names, whose letter case may differ.
Schema columns_named(const Names& names, const Schema& columns, const NameRules& rules);

}  // namespace floodmark::lake
