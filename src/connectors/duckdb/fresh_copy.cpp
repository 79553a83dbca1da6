#include "connectors/duckdb/fresh_copy.h"

#include "base/failure.h"
#include "scratch/duckdb/catalog.h"

namespace floodmark::duckdb {
namespace {

constexpr std::string_view kCopy = "_floodmark_copy";

struct CopiedTable {
  TableName name;
  TableInfo info;
};

// Each table comes after those that its foreign keys refer to. COPY FROM DATABASE keeps no such
// order, and so fails on them.
std::vector<CopiedTable> tables_in_order(DuckSession& session, const DuckDialect& dialect) {
  const Catalog catalog(session);
  std::vector<CopiedTable> waiting;
  for (const ListedTable& table : catalog.tables()) {
    if (table.kind == ListedTable::Kind::kTable)
      waiting.push_back({table.name, catalog.inspect(session, dialect, table.name).value()});
  }
  const auto must_wait = [&waiting](const CopiedTable& table) {
    return std::ranges::any_of(waiting, [&table](const CopiedTable& other) {
      const std::vector<Reference>& referrers = other.info.references;
      return std::ranges::count(referrers, table.name, &Reference::from) > 0;
    });
  };
  std::vector<CopiedTable> ordered;
  while (!waiting.empty()) {
    const auto next = std::ranges::find_if_not(waiting, must_wait);
    if (next == waiting.end()) throw std::logic_error("foreign keys form a cycle");
    ordered.push_back(std::move(*next));
    waiting.erase(next);
  }
  return ordered;
}

void copy_rows(DuckSession& session, const std::string& database) {
  const DuckDialect from(database);
  const DuckDialect to{std::string(kCopy)};
  for (const auto& [name, info] : tables_in_order(session, from)) {
    Names columns;
    for (const StoredColumn& column : info.columns) {
      if (!column.generated) columns.push_back(column.name);
    }
    session.execute(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", to.table(name),
                                from.quote_all(columns), from.table(name)));
  }
}

}  // namespace

void check_can_be_copied(DuckSession& session, const std::filesystem::path& database) {
  std::error_code error;
  if (std::filesystem::hard_link_count(database, error) > 1 && !error)
    refuse(
        "{0} holds values that are now masked or left out, and a fresh copy in its place would "
        "leave them under the file's other hard links. Remove those, or make them symbolic links. "
        "To list them: find / -samefile {0}",
        database.string());
  for (const Row& row :
       session.query("SELECT table_name FROM duckdb_constraints() WHERE database_name = "
                     "current_database() AND lower(referenced_table) = lower(table_name)"))
    refuse(
        "{} holds values that are now masked or left out, and only a fresh copy of the file would "
        "lose them. DuckDB cannot copy its table {}, whose foreign key refers to itself. Load into "
        "a new file, and delete this one.",
        database.string(), cell(row, 0));
}

void write_fresh_copy(DuckSession& session, const std::filesystem::path& copy) {
  const auto databases = session.query(
      "SELECT database_name, rtrim(tags['storage_version'], '+'), block_size, path FROM "
      "duckdb_databases() JOIN pragma_database_size() USING (database_name) WHERE database_name = "
      "current_database()");
  const Row& source = databases.at(0);
  check_can_be_copied(session, cell(source, 3));
  session.execute(fmt::format("DETACH DATABASE IF EXISTS {}", kCopy));
  std::filesystem::remove(copy);
  std::filesystem::remove(copy.string() + ".wal");
  session.execute(fmt::format("ATTACH {} AS {} (STORAGE_VERSION {}, BLOCK_SIZE {})",
                              enclose(copy.string(), '\''), kCopy, enclose(cell(source, 1), '\''),
                              cell(source, 2)));
  session.execute(
      fmt::format("COPY FROM DATABASE {} TO {} (SCHEMA)", enclose(cell(source, 0), '"'), kCopy));
  copy_rows(session, cell(source, 0));
  session.execute(fmt::format("CHECKPOINT {}", kCopy));
  session.execute(fmt::format("DETACH {}", kCopy));
}

}  // namespace floodmark::duckdb
