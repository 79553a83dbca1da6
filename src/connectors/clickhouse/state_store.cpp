#include "connectors/clickhouse/state_store.h"

#include "base/failure.h"
#include "data/number_text.h"
#include "sql/state/state_table.h"

namespace floodmark::clickhouse {
namespace {

using stored_state::Json;

constexpr int kFormat = 1;
constexpr int kReplicatedFormat = 2;
constexpr std::string_view kPagePrefix = "_floodmark_page_";

}  // namespace

StateStore::StateStore(Session& session, TableName table, const Replication& replication)
    : session_(session),
      table_(std::move(table)),
      replication_(replication),
      shared_table_{table_.schema, std::string(kStateTable)},
      state_table_(shared_table_) {
  if (replication.copies_rows())
    state_table_.name += "_" + short_name({replication.keeper_path, table_.name});
}

std::vector<TableName> loaded_tables(const Settings& settings, const Context& context) {
  Session session(settings, context, Purpose::kInspect);
  std::set<std::pair<std::string, std::string>> found;
  for (const TableName& table : session.tables()) {
    if (!table.name.starts_with(kStateTable)) continue;
    for (const std::string& name :
         session.strings("SELECT DISTINCT table_name FROM " + dialect().table(table))) {
      if (!name.starts_with(kPagePrefix)) found.emplace(table.schema, name);
    }
  }
  std::vector<TableName> loaded;
  loaded.reserve(found.size());
  for (const auto& [schema, name] : found) loaded.push_back({schema, name});
  return loaded;
}

std::optional<Json> StateStore::read(Access access) {
  exists_ = !session_.engine_of(state_table_).empty();
  // This server needs its own replica of the state table to see what another has stored.
  if (access == Access::kWrite && replication_.kind == Replication::Kind::kTable) create();
  if (access == Access::kWrite && exists_) session_.await_replica_of(state_table_);
  auto state = exists_ ? read_from(state_table_, format()) : std::nullopt;
  if (state || !replication_.copies_rows()) return state;
  // The table may have been loaded before it had a state table of its own.
  return session_.engine_of(shared_table_).empty() ? state : read_from(shared_table_, kFormat);
}

std::optional<Json> StateStore::read_from(const TableName& state_table, int format) {
  const auto rows = session_.query(fmt::format(
      "SELECT format_version, version, state_json FROM {} WHERE table_name = {} ORDER BY "
      "version DESC LIMIT 1",
      dialect().table(state_table), text(table_.name)));
  if (rows.empty()) return std::nullopt;
  check_state_format(state_table, cell(rows[0], 0), format);
  version_ = parse_integer(cell(rows[0], 1));
  return std::make_optional(Json::parse(cell(rows[0], 2)));
}

void StateStore::create() {
  if (std::exchange(exists_, true)) return;
  const std::string keeper =
      replication_.kind == Replication::Kind::kTable
          ? fmt::format("{}, {}, ", text(replication_.keeper_path + "_floodmark"),
                        text(replication_.replica))
          : "";
  session_.execute(fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (table_name String, version UInt64, format_version UInt32, "
      "state_json String) ENGINE = {}ReplacingMergeTree({}version) ORDER BY table_name",
      dialect().table(state_table_), replication_.copies_rows() ? "Replicated" : "", keeper));
}

int StateStore::format() const { return replication_.copies_rows() ? kReplicatedFormat : kFormat; }

void StateStore::insert(const std::string& rows) {
  session_.execute("INSERT INTO " + dialect().table(state_table_) + " FORMAT JSONCompactEachRow",
                   rows);
}

void StateStore::store(const Json& state) {
  create();
  insert(Json{table_.name, ++version_, format(), state.dump()}.dump());
}

// A page is a row whose table_name has this prefix.
std::string StateStore::page_prefix() const {
  return fmt::format("{}{}_", kPagePrefix, short_name(table_));
}

std::optional<std::string> StateStore::read_page(const std::string& name) {
  const Names found = session_.strings(
      fmt::format("SELECT state_json FROM {} WHERE table_name = {} AND version = 1",
                  dialect().table(state_table_), text(page_prefix() + name)));
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

// An unused page is superseded by an empty row of version 2, which needs no right to delete.
void StateStore::write_pages(const StatePages& added, const std::set<std::string>& kept) {
  create();
  const std::string prefix = page_prefix();
  std::string rows;
  for (const std::string& name : session_.strings(fmt::format(
           "SELECT table_name FROM {} WHERE startsWith(table_name, {}) GROUP BY table_name HAVING "
           "max(version) = 1",
           dialect().table(state_table_), text(prefix)))) {
    if (!kept.contains(name.substr(prefix.size()))) rows += Json{name, 2, format(), ""}.dump();
  }
  for (const auto& [name, text] : added) rows += Json{prefix + name, 1, format(), text}.dump();
  if (!rows.empty()) insert(rows);
}

void StateStore::erase_older_versions() {
  const std::string name = text(table_.name);
  session_.execute(fmt::format("ALTER TABLE {} DELETE WHERE table_name = {} AND version < {}",
                               dialect().table(state_table_), name, version_));
  // The table may have been loaded before it had a state table of its own.
  if (replication_.copies_rows() && !session_.engine_of(shared_table_).empty())
    session_.execute(fmt::format("ALTER TABLE {} DELETE WHERE table_name = {}",
                                 dialect().table(shared_table_), name));
}

}  // namespace floodmark::clickhouse
