#include "sql/sql_connector.h"

#include "base/failure.h"
#include "sql/read/sql_source.h"
#include "sql/state/many_states.h"
#include "sql/state/state_table.h"

namespace floodmark {

std::unique_ptr<Source> SqlConnector::open_source(const Relation& relation) {
  return open_sql_source(borrow(Purpose::kSource), relation);
}

std::vector<TableName> SqlConnector::loaded_tables() {
  if (reuses_) return StateTable::loaded_tables(*borrow(Purpose::kInspect));
  return StateTable::loaded_tables(*connect(Purpose::kSource));
}

std::vector<ListedTable> SqlConnector::list_tables() {
  return borrow(Purpose::kSource)->list_tables();
}

std::vector<TableState> SqlConnector::read(const std::vector<TableName>& tables) {
  return read_states(*borrow(Purpose::kInspect), tables);
}

void SqlConnector::store(const std::vector<Change>& changes) {
  store_checkpoints(*borrow(Purpose::kWrite), changes);
}

std::shared_ptr<SqlConnection> SqlConnector::borrow(Purpose purpose) {
  if (!reuses_) return connect(purpose);
  auto connection = spares_[purpose].borrow([&] { return connect(purpose); });
  // Drop this spare only now, since it may be what keeps a database file open.
  if (purpose == Purpose::kWrite) spares_.erase(Purpose::kInspect);
  return connection;
}

bool check_database_file(const std::filesystem::path& path, Purpose purpose) {
  namespace fs = std::filesystem;
  const ErrorKind kind = error_kind(purpose);
  std::error_code error;
  if (fs::is_directory(path, error))
    fail(kind, "{} is a folder, not a database file.", path.string());
  if (fs::exists(path, error)) return true;
  if (!fs::is_directory(path.parent_path(), error)) {
    fail(kind,
         "the folder {} does not exist. Three slashes begin a relative path, and four an absolute "
         "one.",
         path.parent_path().string());
  }
  if (purpose != Purpose::kSource) return false;
  Names neighbours;
  for (const auto& entry : fs::directory_iterator(path.parent_path(), error))
    neighbours.push_back(entry.path().filename());
  fail(kind, "the database file {} does not exist.{}", path.string(),
       suggestion(path.filename().string(), neighbours));
}

}  // namespace floodmark
