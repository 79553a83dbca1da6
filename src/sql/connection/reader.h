// The reading half of a session with a SQL engine, which is all that a source needs. It serves one
// thread at a time.
#pragma once

#include "contract/source.h"
#include "contract/table_catalog.h"
#include "sql/dialect/dialect.h"

namespace floodmark {

using Row = std::vector<std::optional<std::string>>;

struct StoredColumn {
  std::string name;
  Type type;
  bool required = false;   // NOT NULL, with no default.
  bool generated = false;  // Computed by the engine, so it cannot be written.
  // Names a view that keeps its type from changing, and its table from being dropped.
  std::string dependent_view;
  std::string default_sql;  // The SQL that assigns its default, else NULL.
  // Widening would change its meaning or break its index, so it keeps its type, and each text or
  // time that goes into it is checked.
  bool is_fixed = false;
  bool is_cleared_by_update = false;  // A load sets it to NULL in each row that it changes.
  std::string id;                     // As in ColumnIds. Empty if the engine has none.
  bool not_null = false;
  // Names the sequence that gives its default, unless the engine moves that past inserted values.
  std::string sequence;
  bool is_stamped_on_update = false;  // The engine sets it in an UPDATE that does not.
  bool fills_nulls = false;  // The engine stores a number or a time of its own in place of NULL.
};

// A foreign key that points at the table.
struct Reference {
  TableName from;
  Names from_columns;            // Empty if they are not known.
  Names columns;                 // The columns that it refers to.
  bool follows_deletes = false;  // By CASCADE, SET NULL or SET DEFAULT.
  bool follows_updates = false;
};

struct TableLink {
  TableName child;
  TableName parent;
};

struct TableInfo {
  bool is_view = false;
  std::string problem;  // Any other reason why the table cannot be loaded safely.
  std::vector<StoredColumn> columns;
  Names key;
  bool has_children = false;  // It has child tables, whose rows its key does not cover.
  std::vector<Reference> references;
  bool has_collations = false;  // Some text column's collation may equate different values.
  bool has_rules = false;       // PostgreSQL rules or triggers may redirect its statements.
  std::string identity;         // As ensure_identity() gave it; empty if it never has.
};

// A SELECT, and a copy of it with a condition that no row meets.
struct Probe {
  std::string select;
  std::string without_rows;
};

// A session whose snapshot other sessions can read in.
class SnapshotSharing {
 public:
  virtual ~SnapshotSharing() = default;

  // These three are as in ParallelReads. The slices are conditions.
  virtual Names slices(const TableName& table) = 0;
  virtual std::shared_ptr<class SqlReader> fork() = 0;
  virtual std::string share() = 0;
  // Makes this session stay in a shared snapshot until it is renewed.
  virtual void join(const std::string& shared) = 0;
};

// The engine's side of OpenTransactions. `table` is null for a query; `select` reads the cursor.
class ServerActivity {
 public:
  virtual ~ServerActivity() = default;

  virtual std::vector<OpenTransaction> open_transactions() { return {}; }
  virtual std::string late_commit_risk(const TableName* /*table*/, const std::string& /*select*/,
                                       const Cursor& /*cursor*/) {
    return "";
  }
  virtual std::optional<ServerClock> clock() = 0;
};

class SqlReader {
 public:
  virtual ~SqlReader() = default;

  virtual const Dialect& dialect() const = 0;
  virtual std::string location() const = 0;

  // Use this only for small results of text and integers.
  virtual std::vector<Row> query(const std::string& sql) = 0;
  virtual Schema describe(const Probe& probe) = 0;
  // Fails, as transient, if the result's columns are no longer those given.
  virtual std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns) = 0;
  // The first column of the first row, as an integer.
  std::int64_t count(const std::string& sql);
  // The first column of every row; NULL as "".
  Names strings(const std::string& sql);

  // The methods below read the catalog. All but resolve() take resolved names.

  // Adds the schema, and spells the name as stored if the table exists.
  virtual TableName resolve(const TableName& name) = 0;
  virtual std::optional<TableInfo> inspect(const TableName& table) = 0;
  virtual std::vector<TableName> tables() = 0;
  // Lists the tables with their kinds. By default it inspects each one.
  virtual std::vector<ListedTable> list_tables();
  virtual TableFacts facts(const TableName& /*table*/) { return {}; }
  // Returns the ends of every foreign key.
  virtual std::vector<TableLink> links() { return {}; }
  // These two are as in Source and TableCatalog.
  virtual std::optional<TableDesign> design(const TableName& /*table*/) { return std::nullopt; }
  virtual Names other_objects(const Names& /*schemas*/) { return {}; }
  // Asks the engine's query planner.
  virtual std::optional<std::int64_t> estimate_rows(const std::string& /*select*/) {
    return std::nullopt;
  }

  // These two return conditions that divide the table's rows, or none if one read is best. The
  // first keeps an engine from taking thousands of huge rows at once.
  virtual Names small_parts(const TableName& /*table*/) { return {}; }
  // Each range sorts after the one before, and so needs only a part of the memory to be sorted.
  virtual Names sorted_ranges(const TableName& /*table*/, const Column& /*key*/) { return {}; }

  // Lets an engine with loose types judge a cursor by its values.
  virtual Cursor classify(Cursor cursor, const std::string& /*select*/) { return cursor; }
  // `table` is null for a query.
  virtual void begin_snapshot(const TableName* table, const std::string& select,
                              Completeness completeness) = 0;
  virtual void end_snapshot() = 0;
  virtual SnapshotSharing* sharing() { return nullptr; }
  // Null unless the engine's rows show when they were written. It must not outlive the reader.
  virtual std::unique_ptr<RowVersions> row_versions(const TableName& /*table*/) { return nullptr; }
  // Null for an embedded database.
  virtual ServerActivity* activity() { return nullptr; }
};

inline std::string cell(const Row& row, std::size_t index) { return row.at(index).value_or(""); }

// Each row has a schema, a name, the number of a ListedTable::Kind, and 1 for the default schema.
std::vector<ListedTable> listed_tables(const std::vector<Row>& rows);
std::vector<TableName> names_of(const std::vector<ListedTable>& tables);
// The row has the table's row count and its size in bytes. Either may be NULL.
TableFacts facts_in(const Row& row, std::optional<Names> indexed);

// Selects the expressions `values` from `select`, whose columns are renamed to `names`. If the two
// lists are equal, returns `select` unchanged.
std::string reshaped(const std::string& select, const Names& names, const Names& values);

// Runs each SELECT when the one before has ended. The reader must outlive the result.
std::unique_ptr<BatchStream> read_in_turn(SqlReader& reader, Names selects, WireSchema columns);

bool same_columns(const Schema& found, const WireSchema& expected);
// Fails a read whose columns changed after they were described.
[[noreturn]] void fail_changed_columns();

}  // namespace floodmark
