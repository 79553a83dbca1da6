#include "connectors/clickhouse/session.h"

#include "base/failure.h"
#include "connectors/clickhouse/arrow_reply.h"
#include "connectors/clickhouse/read_plan.h"
#include "connectors/clickhouse/types.h"

namespace floodmark::clickhouse {
namespace {

// These engines show another table's rows, or consume rows as they are read.
bool has_no_rows_of_its_own(const std::string& engine) {
  static const Names engines = {"Merge", "Buffer",  "Dictionary", "Alias",
                                "Null",  "Set",     "Kafka",      "RabbitMQ",
                                "NATS",  "FileLog", "AzureQueue", "S3Queue"};
  return engine.ends_with("View") || contains(engines, engine);
}

}  // namespace

void Session::await_replica_of(const TableName& table) {
  if (!replication().copies_rows() || !engine_of(table).starts_with("Replicated")) return;
  if (const auto lag = catch_up(connection_, table, Access::kWrite))
    fail(ErrorKind::kDestination,
         "{}. A load must see all earlier ones, so fix that, or connect to another replica.",
         lag->reason);
}

Schema Session::describe(const Probe& probe) {
  Schema columns;
  for (const Row& row : connection_.query("DESCRIBE (" + probe.select + ")"))
    columns.push_back({cell(row, 0), parse_type(cell(row, 1))});
  return columns;
}

std::unique_ptr<BatchStream> Session::read(const std::string& sql, const WireSchema& columns) {
  const Schema found = describe({sql});
  if (!std::ranges::equal(found, columns, {}, &Column::name, &WireColumn::name))
    fail_changed_columns();
  Names items;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!columns[i].type.native.engine.empty() && !same_native(found[i].type, columns[i].type))
      fail_changed_columns();
    items.push_back(fmt::format("{} AS floodmark_{}",
                                exported(dialect().quote(found[i].name), found[i].type), i));
  }
  const std::string select =
      fmt::format("SELECT {} FROM ({}) FORMAT ArrowStream", join(items), sql);
  return read_arrow_reply(connection_.stream(select), found, columns);
}

std::string Session::engine_of(const TableName& table) {
  return strings("SELECT any(engine)" + from_system("tables", table)).at(0);
}

TableName Session::resolve(const TableName& name) {
  return {name.schema.empty() ? connection_.settings().database : name.schema, name.name};
}

std::optional<TableInfo> Session::inspect(const TableName& table) {
  const auto rows = query("SELECT engine, toString(uuid)" + from_system("tables", table));
  if (rows.empty()) return std::nullopt;
  const std::string engine = cell(rows[0], 0);
  TableInfo info{.is_view = engine.ends_with("View"),
                 .problem = plain_engine(engine) == "MergeTree" ? "" : engine,
                 .identity = cell(rows[0], 1)};
  for (const Row& row : query("SELECT name, type, default_kind, is_in_sorting_key" +
                              from_system("columns", table) + " ORDER BY position")) {
    info.columns.push_back({.name = cell(row, 0),
                            .type = parse_type(cell(row, 1)),
                            .generated = !cell(row, 2).empty() && cell(row, 2) != "DEFAULT"});
    info.columns.back().is_fixed = info.columns.back().type.is_timestamp();
    if (cell(row, 3) == "1" && purpose_ != Purpose::kSource) info.key.push_back(cell(row, 0));
  }
  return info;
}

TableFacts Session::facts(const TableName& table) {
  return facts_in(query("SELECT total_rows, total_bytes" + from_system("tables", table)).at(0),
                  std::nullopt);
}

std::vector<TableName> Session::tables() {
  std::vector<TableName> names;
  for (const Row& row : query("SELECT database, name FROM system.tables WHERE lower(database) NOT "
                              "IN ('system', 'information_schema') ORDER BY 1, 2"))
    names.push_back({cell(row, 0), cell(row, 1)});
  return names;
}

// A Distributed table has the rows of all shards, so it stands for the local table under it.
std::vector<ListedTable> Session::list_tables() {
  using enum ListedTable::Kind;
  const auto rows = query(R"sql(
      SELECT database, name, engine, under[1], under[2]
      FROM (SELECT database, name, engine, arrayMap(name -> replaceRegexpAll(name, '\\\\(.)', '\\1'),
          extractGroups(engine_full, '^Distributed\\(.*?, \'((?:\\\\.|[^\'])*)\', \'((?:\\\\.|[^\'])*)\'')) AS under
        FROM system.tables WHERE lower(database) NOT IN ('system', 'information_schema'))
      ORDER BY 1, 2)sql");
  std::vector<ListedTable> listed;
  for (const Row& row : rows) {
    const bool is_view = has_no_rows_of_its_own(cell(row, 2)) || cell(row, 1).starts_with(".inner");
    listed.push_back({{cell(row, 0), cell(row, 1)},
                      is_view ? kView : kTable,
                      cell(row, 0) == connection_.settings().database});
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const TableName under{cell(rows[i], 3), cell(rows[i], 4)};
    const auto local = std::ranges::find(listed, under, &ListedTable::name);
    if (local == listed.end()) continue;
    local->parents.push_back(listed[i].name);
    if (local->kind == kTable && under.schema == listed[i].name.schema) {
      local->kind = kPartition;
    } else {
      listed[i].kind = kView;
    }
  }
  return listed;
}

}  // namespace floodmark::clickhouse
