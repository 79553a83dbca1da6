#pragma once

#include <set>

#include "lake/table_format.h"
#include "lake/zoned_nanoseconds.h"
#include "scratch/scratch_table.h"

namespace floodmark::lake {

// Reads data files as a Source. Plain columns stream straight from them. For a filter, a window or
// an expression, the rows first go into a temporary DuckDB, so the SQL is DuckDB's.
class DataFilesSource : public Source {
 public:
  DataFilesSource(Context context, std::string location, const TableName& name);

  Schema schema(const Query& query) override;
  Cursor cursor(const std::string& expression) override;
  std::optional<Bounds> bounds(const Query& query, const Cursor& cursor) override;
  std::unique_ptr<ReadSnapshot> begin(Completeness /*completeness*/) override {
    return std::make_unique<PlainReads>(std::bind_front(&DataFilesSource::read, this));
  }
  std::string explain(const Query& query) const override;

 protected:
  virtual std::size_t file_count() const = 0;
  // Reads some of columns(), each once, as the types given.
  virtual std::unique_ptr<BatchStream> read_files(const Schema& wanted,
                                                  files::FlawHandler on_flaws) = 0;
  // Call this after the files to read have changed.
  void forget_rows();

  bool rejects_bad_rows_ = false;  // As in Relation.

 private:
  std::unique_ptr<BatchStream> read(const Query& query, const WireSchema& columns);
  std::vector<const Column*> origins(const Query& query) const;
  bool is_plain(const Query& query) const;
  Source& engine(bool filled);
  std::string second_reading(const Column& reading);
  files::FlawHandler flaw_recorder();
  std::unique_ptr<BatchStream> read_scratch(Query query, const Schema& result,
                                            const WireSchema& columns, const Names& origins);
  std::unique_ptr<BatchStream> read_unflawed(const Query& query, const WireSchema& given,
                                             const Names& origins, BadRowSink& sink,
                                             std::set<std::int64_t>* taken);
  Query respecting_uses(Query query, bool is_run);
  Query with_second_readings(Query query, const WireSchema& wanted);

  Context context_;
  std::unique_ptr<Source> engine_;
  std::optional<ScratchTable> scratch_;
  ZonedNanoseconds nanoseconds_;
  bool is_filled_ = false;
  std::multimap<std::int64_t, BadRow> flaws_;  // By their row in the scratch table.
  std::optional<std::set<std::int64_t>>
      rejected_unset_;  // Rows with no cursor that a sink has had.
};

// Reads the latest version of a table that has a log. Fails if there is none.
std::unique_ptr<Source> open_lake_source(std::shared_ptr<TableFormat> format);

}  // namespace floodmark::lake
