#include "connectors/sqlite/vacuum.h"

#include "base/failure.h"
#include "sql/state/state_table.h"

namespace floodmark::sqlite {
namespace {

constexpr std::string_view kIndexPrefix = "_floodmark_rowids_";

// VACUUM renumbers the rows of a table with no key and no index, and an application may refer to
// those numbers. An empty index prevents that.
void pin_row_ids(Session& session) {
  for (const Row& row :
       session.query("SELECT name, (SELECT min(c.name) FROM pragma_table_info(s.name) c) FROM "
                     "sqlite_schema s WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB "
                     "'sqlite_*' AND NOT EXISTS (SELECT 1 FROM pragma_index_list(s.name)) AND NOT "
                     "EXISTS (SELECT 1 FROM pragma_table_info(s.name) WHERE pk > 0)")) {
    session.execute(fmt::format("CREATE INDEX {}{} ON {} ({}) WHERE false", kIndexPrefix,
                                random_id(), enclose(cell(row, 0), '"'),
                                enclose(cell(row, 1), '"')));
  }
}

void unpin_row_ids(Session& session) {
  for (const Row& row : session.query(
           fmt::format("SELECT name FROM sqlite_schema WHERE type = 'index' AND name GLOB '{}*'",
                       kIndexPrefix)))
    session.execute("DROP INDEX IF EXISTS " + enclose(cell(row, 0), '"'));
}

// ANALYZE keeps samples of the values in each index.
void forget_samples(Session& session) {
  const auto has_table = [&session](std::string_view name) {
    return !session.query(fmt::format("SELECT 1 FROM sqlite_schema WHERE name = '{}'", name))
                .empty();
  };
  if (has_table("sqlite_stat4") && has_table(kStateTable))
    session.execute(fmt::format("DELETE FROM sqlite_stat4 WHERE tbl IN (SELECT table_name FROM {})",
                                kStateTable));
}

}  // namespace

// VACUUM recreates each table and index, so it needs every collation and function that they name.
void check_can_vacuum(Session& session, const TableName& table) {
  sqlite3* empty = nullptr;
  const int status = sqlite3_open(":memory:", &empty);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> closer(empty, sqlite3_close_v2);
  if (status != SQLITE_OK) throw std::bad_alloc();
  for (const Row& row : session.query("SELECT type, name, sql FROM sqlite_schema WHERE rootpage > "
                                      "0 AND name NOT GLOB 'sqlite_*' ORDER BY type = 'index'")) {
    sqlite3_stmt* raw = nullptr;
    const int prepared = sqlite3_prepare_v2(empty, cell(row, 2).c_str(), -1, &raw, nullptr);
    const Statement create(raw, sqlite3_finalize);
    if (prepared == SQLITE_OK && sqlite3_step(raw) == SQLITE_DONE) continue;
    refuse(
        "table {0} holds values that are now masked or left out, and only VACUUM would clear them "
        "from the file. floodmark cannot run it, because of the {1} {2}: {3}. In the application "
        "that made that {1}, drop {0}, delete its rows in {4}, and run VACUUM. Then rerun, which "
        "loads {0} from the start.",
        table.name, cell(row, 0), cell(row, 1), sqlite3_errmsg(empty), kStateTable);
  }
}

void vacuum(Session& session) {
  forget_samples(session);
  pin_row_ids(session);
  try {
    session.execute("VACUUM");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBusy) unpin_row_ids(session);
    throw;
  }
  unpin_row_ids(session);
  if (cell(session.query("PRAGMA wal_checkpoint(TRUNCATE)").at(0), 0) != "0")
    fail(ErrorKind::kBusy, "another connection is still reading the older rows.");
}

}  // namespace floodmark::sqlite
