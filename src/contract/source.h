// One table or query to read from. It knows nothing of strategies, state or destinations.
//
//   const auto snapshot = source.begin(Completeness::kVisibleRows);
//   const auto rows = snapshot->read(query, typed(source.schema(query)));
//   while (const Batch batch = rows->next()) ...
//   snapshot->end();
//
// A Source serves one thread, and one open read, at a time.
#pragma once

#include "contract/read_snapshot.h"
#include "contract/source_roles.h"
#include "contract/table_design.h"
#include "floodmark/systems.h"

namespace floodmark {

namespace files {
class ListedFiles;
}  // namespace files

// An id for each column, by name. It survives a rename. It changes when the column is recreated,
// or when the counter that fills the column restarts.
using ColumnIds = std::map<std::string, std::string>;

struct SourceInfo {
  std::string location;  // Has no credentials, and equals that of a Destination in this database.
  Relation relation;     // The table is named as the database spells it.
  Names key;             // The columns that the source declares as its key.
                         // Whether a read with no filter is sure to give every row.
  Wholeness full_scan = Wholeness::kIfVouched;
  bool takes_sql = true;  // If not, the items of a query are only names, perhaps with AS.
  // The types are inferred from the values, so an existing table's types take precedence. In any
  // source, that also holds for a column whose Type is inferred.
  bool types_follow_values = false;
  bool is_readable = true;      // False for a Spark data frame. It then has no windows.
  bool holds_its_rows = false;  // They are in this process, so a second read costs little.
  Names hidden_columns;         // The columns that * leaves out, such as invisible ones.
  ColumnIds column_ids;         // Empty where the catalog cannot prove a rename.
  Names key_aliases;            // Other names for the key in SQL, in lower case.

  bool can_sort = true;            // It takes Query::order.
  bool key_may_repeat = false;     // The key is only a default for --primary-key.
  bool numbers_repeats = false;    // A file's second column "a" is read as "a_2".
  bool names_follow_rows = false;  // Two files or records may spell one column in two ways.
  std::string definition;          // A mark holds only while this stays the same.

  // Quotes any column name for use as an item of a query.
  std::function<std::string(const std::string&)> quote = [](const std::string& name) {
    return enclose(name, '"');
  };
};

struct Bounds {
  Value min;
  Value max;
};

class Source {
 public:
  explicit Source(SourceInfo info) : info_(std::move(info)) {}
  virtual ~Source() = default;

  const SourceInfo& info() const { return info_; }
  // Returns all columns. A schemaless source may read every row to find them.
  virtual const Schema& columns() const = 0;
  // Returns the columns of the query's result. Refuses a query that the source cannot run.
  virtual Schema schema(const Query& query) = 0;
  // Refuses an expression whose type has no usable order.
  virtual Cursor cursor(const std::string& expression) = 0;
  // Returns the least and greatest finite cursor value. A limit keeps only that many lowest rows.
  virtual std::optional<Bounds> bounds(const Query& query, const Cursor& cursor) = 0;
  // The result must not outlive the Source.
  virtual std::unique_ptr<ReadSnapshot> begin(Completeness completeness) = 0;
  // Returns the read in the source's own language, for a plan.
  virtual std::string explain(const Query& query) const = 0;

  // Returns nothing unless the relation is a table, in an engine whose catalog floodmark can read.
  virtual std::optional<TableDesign> design() { return std::nullopt; }
  // Gives back its connection. Afterwards, only info() and resumable() may be called.
  virtual void release() {}

  // Each optional role is null in a source that lacks it.
  virtual Resumable* resumable() { return nullptr; }
  virtual Fetching* fetching() { return nullptr; }
  virtual OpenTransactions* transactions() { return nullptr; }
  virtual Statistics* statistics() { return nullptr; }
  virtual KeyedLog* keyed_log() { return nullptr; }
  virtual RowVersions* row_versions() { return nullptr; }
  virtual files::ListedFiles* listed_files() { return nullptr; }

 protected:
  SourceInfo info_;
};

}  // namespace floodmark
