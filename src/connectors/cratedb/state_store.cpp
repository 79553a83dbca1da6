#include "connectors/cratedb/state_store.h"

#include "base/failure.h"
#include "base/lock_wait.h"
#include "data/number_text.h"

namespace floodmark::cratedb {
namespace {

std::string key_of(const TableName& table, const std::string& part) {
  return fmt::format("table_name = {} AND part = {}", text(table.name), text(part));
}

}  // namespace

TableName state_table_of(const TableName& table) { return {table.schema, "_floodmark_state"}; }

std::string StateRow::is_as_seen() const {
  return fmt::format("{} AND _seq_no = {} AND _primary_term = {}", key_of(table_, part_),
                     cell(version_.value(), 0), cell(version_.value(), 1));
}

std::optional<std::string> StateRow::read() {
  const auto rows =
      session_.query(fmt::format("SELECT _seq_no, _primary_term, CAST(now() AS bigint) - "
                                 "CAST(updated_at AS bigint), body FROM {} WHERE {}",
                                 dialect().table(state_table_of(table_)), key_of(table_, part_)));
  version_.reset();
  if (rows.empty()) return std::nullopt;
  version_ = rows[0];
  age_ = std::chrono::milliseconds(parse_integer(cell(rows[0], 2)));
  return rows[0][3];
}

bool StateRow::write(const std::string& body) {
  const std::string table = dialect().table(state_table_of(table_));
  const std::string sql =
      version_
          ? fmt::format("UPDATE {} SET body = $1, updated_at = now() WHERE {}", table, is_as_seen())
          : fmt::format(
                "INSERT INTO {} (table_name, part, body, updated_at) VALUES ({}, {}, $1, now()) ON "
                "CONFLICT DO NOTHING",
                table, text(table_.name), text(part_));
  return session_.run(sql, {body}).count == 1 && read() == body;
}

bool StateRow::remove() {
  return session_
             .run(fmt::format("DELETE FROM {} WHERE {}", dialect().table(state_table_of(table_)),
                              is_as_seen()))
             .count == 1;
}

void ensure_state_table(Session& session, const TableName& table) {
  if (!session.identity_of(state_table_of(table)).empty()) return;
  session.run(
      fmt::format("CREATE TABLE IF NOT EXISTS {} (table_name text, part text, body text INDEX OFF "
                  "STORAGE WITH (columnstore = false), "
                  "updated_at timestamptz, PRIMARY KEY (table_name, part)) CLUSTERED INTO 1 SHARDS",
                  dialect().table(state_table_of(table))));
}

std::string page_part(const std::string& name) { return "page " + name; }

void write_pages(Session& session, const TableName& table, const PageUpdate& pages) {
  session.refresh(state_table_of(table));
  const std::string rows = fmt::format("{} WHERE table_name = {}",
                                       dialect().table(state_table_of(table)), text(table.name));
  for (const std::string& part :
       session.strings("SELECT part FROM " + rows + " AND part LIKE 'page %'")) {
    if (!pages.kept.contains(part.substr(page_part("").size())))
      session.run(fmt::format("DELETE FROM {} AND part = {}", rows, text(part)));
  }
  for (const auto& [name, body] : pages.added) {
    StateRow row(session, table, page_part(name));
    if (!row.write(body) && row.read() != body)
      fail(ErrorKind::kDestination, "CrateDB did not store a page of {}'s state.",
           to_string(table));
  }
}

std::vector<TableName> loaded_tables(Session& session) {
  std::vector<TableName> found;
  for (const TableName& table : session.tables()) {
    if (table != state_table_of(table) ||
        (session.settings().names_schema && table.schema != session.settings().schema))
      continue;
    session.refresh(table);
    for (const std::string& name :
         session.strings("SELECT table_name FROM " + dialect().table(table) +
                         " WHERE part = 'state' ORDER BY 1"))
      found.push_back({table.schema, name});
  }
  return found;
}

TableLease::TableLease(const Settings& settings, const Context& context, const TableName& table)
    : session_(settings, lease_context(context), ErrorKind::kDestination),
      row_(session_, table, "lock") {
  const auto& [id, space, process] = keeper_.holder();
  own_ = Json{{"owner", id}, {"space", space}, {"process", process}}.dump();
  LeaseHolder other;
  const auto take = [&] {
    if (const auto held = row_.read()) {
      const Json json = Json::parse(*held);
      other = {json.at("owner"), json.at("space"), json.at("process")};
      if (!other.has_lost_it(row_.age())) return false;
    }
    return row_.write(own_);
  };
  for (LockWait wait(context); !keeper_.attempt(take);)
    wait.pause([&] {
      return fmt::format("table {} is being loaded by another run (process {})", to_string(table),
                         other.process);
    });
  keeper_.keep([this] { return is_mine() && row_.write(own_); });
}

TableLease::~TableLease() {
  keeper_.stop();
  try {
    if (is_mine()) row_.remove();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it will grow stale.
  }
}

}  // namespace floodmark::cratedb
