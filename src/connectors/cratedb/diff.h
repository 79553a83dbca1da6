// Applies a strategy in a temporary DuckDB, to the rows read and the stored rows that they can
// touch. A stored row keeps its _id there until it is changed, so the ids that are gone afterwards
// are the rows to delete.
#pragma once

#include "connectors/cratedb/session.h"
#include "scratch/scratch_table.h"

namespace floodmark::cratedb {

class Diff {
 public:
  // `columns` are the table's after the load, and `spec` has their types. `key` is its primary key.
  Diff(Session& session, TableName table, Schema columns, Names key, LoadSpec spec);

  void write(BatchStream& rows, ReadKind read_kind) { load_->write(rows, read_kind); }
  // Without `stored`, the table counts as empty.
  RowCounts apply(const Definition* stored);
  std::optional<Instant> version_time() const { return load_->version_time(); }
  // Returns the inserted and the changed rows.
  std::unique_ptr<BatchStream> new_rows() const;
  // Leaves out the rows that a new one with the same primary key will overwrite.
  std::unique_ptr<BatchStream> gone_ids() const;

 private:
  void fetch(const Definition& stored, const std::string& condition, const Names& parameters = {});
  void fetch_touched(const Definition& stored);
  std::string staged_values(const std::string& name) const;
  const Column* probe_among(const Names& names, const Definition& stored) const;
  void fetch_matching(const Column& column, const Definition& stored);
  void check_key_is_unique() const;

  Session& session_;
  TableName table_;
  Schema columns_;
  Names key_;
  LoadSpec spec_;
  lake::ScratchTable scratch_;
  SqlConnection& duck_ = scratch_.connection();
  std::string rows_ = duck_.dialect().table(scratch_.name());
  std::unique_ptr<Load> load_;
};

}  // namespace floodmark::cratedb
