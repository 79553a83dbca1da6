// One session with a SQL engine: statements, a bulk reader and writer, its catalog, and its locks.
// With a Dialect, this is all that a new engine supplies. It serves one thread at a time, and
// destroying it rolls back what was not committed.
#pragma once

#include "contract/destination.h"
#include "sql/connection/reader.h"
#include "sql/dialect/write_dialect.h"

namespace floodmark {

inline constexpr std::string_view kStagingTable = "_floodmark_staging";

struct Widening {
  std::string column;
  Type from;
  Type to;
};

// The statements that recreate a table.
struct TableDefinition {
  std::string create;
  Names dependents;  // Indexes, triggers and comments.
};

struct LoadTraits {
  DestinationCapabilities capabilities = capabilities_of({.strategies = every_strategy()});
  bool ddl_commits = false;  // CREATE, ALTER and DROP commit the open transaction.
  // write() runs inside the load's transaction, so it may fill a new table directly.
  bool writes_in_transaction = true;
  bool takes_verbatim = true;  // write() takes values in the engine's own encoding.
  std::int64_t read_ahead = kReadAhead;
  bool adds_key_later = true;  // A key can be added after the rows, which is faster.
  bool readers_block_writers = false;
  bool has_second_reader = false;  // SqlConnection::second_reader() works.
  bool takes_parts = false;        // Other processes can stage rows, as in shared_parts.h.
  bool has_row_ids = true;  // If not, identical rows share a row_id(), and UPDATE takes a LIMIT.
  bool nests_subqueries = true;  // One statement can use the staging table twice.
  // An UPDATE can be in a WITH clause, and return a column of the table that it joins.
  bool chains_updates = false;
  bool has_on_conflict = true;  // INSERT takes ON CONFLICT DO NOTHING.
  bool has_lag = true;          // It has the window functions LAG and LEAD.
  // A foreign key's check sees the rows that its own statement inserted, and that its own
  // transaction deleted.
  bool checks_keys_as_it_goes = true;
};

class SchemaDialect;

class SqlConnection : public SqlReader {
 public:
  const WriteDialect& dialect() const override = 0;
  virtual const LoadTraits& traits() const = 0;

  // Returns the number of rows changed.
  virtual std::int64_t execute(const std::string& sql) = 0;
  // The table was created by this load, with exactly these columns, in this order.
  virtual void write(const TableName& table, const WireSchema& columns, BatchStream& rows) = 0;

  // Returns a check that throws the BadRow that write() would. It must not use the connection.
  virtual RowCheck value_check(const WireSchema& /*columns*/) const { return {}; }
  // Runs INSERT, UPDATE or DELETE statements on tables that refer to each other in a circle, so
  // that the foreign keys need hold only after the last. Returns the number of rows each changed.
  virtual std::vector<std::int64_t> execute_in_circle(const Names& statements,
                                                      const std::vector<TableName>& tables);
  // Makes the next value of the column's sequence lie beyond all that `rows` has in that column.
  virtual void advance_sequence(const StoredColumn& /*column*/, const std::string& /*rows*/) {}
  // Lets a table with no primary key take updates and deletes.
  virtual void allow_changes(const TableName& /*table*/) {}
  // Returns null unless the engine is a destination of --copy-schema.
  virtual const SchemaDialect* schema_dialect() const { return nullptr; }

  // Returns the type for a new column of a table in this schema. `key_columns` is 0 unless the
  // column is part of the key.
  virtual Type column_type(const Type& type, const std::string& /*schema*/,
                           std::size_t key_columns) {
    return key_columns > 0 ? dialect().key_type(type, key_columns) : dialect().stored_type(type);
  }
  // Creates or extends the named types that column_type() has given.
  virtual void ensure_types(const Schema& /*columns*/, const std::string& /*schema*/) {}

  // Returns nothing if ALTER COLUMN can change this table's types without recreating it.
  virtual std::optional<TableDefinition> definition_to_rebuild(const TableName& table) = 0;
  // Returns the table's identity, a text that stays the same until the table is dropped.
  virtual std::string ensure_identity(const TableName& table) = 0;

  virtual void rename_column(const TableName& table, const std::string& from,
                             const std::string& to);
  virtual void widen(const TableName& table, const Widening& widening);

  void begin_snapshot(const TableName* /*table*/, const std::string& /*select*/,
                      Completeness /*completeness*/) override {
    execute("BEGIN");
  }
  void end_snapshot() override { execute("ROLLBACK"); }

  // Begins a transaction that holds the tables' locks, whether or not they exist. There may be
  // none or several only if the connector commits linked tables.
  virtual void begin_load(const std::vector<TableName>& tables) = 0;
  // Opens a second session, which sees the table as the load found it.
  virtual std::shared_ptr<SqlReader> second_reader(const TableName& /*table*/) { return nullptr; }
  virtual void ensure_schema(const std::string& schema) = 0;
  // Creates a table that loads of other tables may be creating at the same moment.
  virtual void ensure_shared_table(const TableName& table, const std::string& columns) {
    execute("CREATE TABLE IF NOT EXISTS " + dialect().table(table) + " (" + columns + ")");
  }

  // Runs a statement that creates or indexes a staging table.
  virtual void stage(const std::string& sql) { execute(sql); }
  virtual void drop_staging(const TableName& staging) {
    execute("DROP TABLE " + dialect().table(staging));
  }
  // The next two are for an engine whose DDL commits. This one arranges, as far as it can, to drop
  // a table that the load has created if the load fails.
  virtual void drop_unless_committed(const TableName& /*table*/) {}
  // Puts `built` in the place of `table`.
  virtual void exchange(const TableName& built, const TableName& table);
  // Runs a statement that must change exactly one row. If it does not, this returns false, or
  // commit() fails as transient.
  virtual bool changes_one_row(const std::string& sql) { return execute(sql) == 1; }
  virtual void commit() { execute("COMMIT"); }

  // Returns null unless the engine can tell cheaply whether the table was edited.
  virtual std::unique_ptr<EditCheck> edit_check(const TableName& /*table*/) { return nullptr; }
  // Returns each table's identity, as TableInfo has it.
  virtual Names identities(const std::vector<TableName>& tables);

  // Resets the session, so that it can serve another table. Returns false or throws if it cannot.
  virtual bool reset() { return false; }
};

// Sixteen characters that stand for a table in the names of its lock and of its staging tables.
std::string short_name(const TableName& table);

}  // namespace floodmark
