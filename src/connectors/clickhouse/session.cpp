#include "connectors/clickhouse/session.h"

#include <nlohmann/json.hpp>

#include "connectors/clickhouse/arrow_reply.h"
#include "connectors/clickhouse/dialect.h"
#include "connectors/clickhouse/types.h"
#include "core/failure.h"
#include "core/lock_wait.h"

namespace floodmark::clickhouse {
namespace {

using Repeat = http::Client::Repeat;

constexpr std::string_view kIdTaken = "QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING";

std::string text(std::string_view value) { return dialect().text_literal(value); }

}  // namespace

Settings Settings::parse(const Uri& uri) {
  const ServerAddress address = ServerAddress::parse(uri);
  UriOptions options(address);
  Settings settings{http::Server::of(address, options.take_switch("secure")),
                    address.database.empty() ? "default" : address.database};
  // Other loaders' URIs have the port of the native protocol.
  std::string& port = settings.server.endpoint.port;
  if (port.empty() || port == "9000" || port == "9440")
    port = settings.server.is_secure ? "8443" : "8123";
  port = options.take("http_port").value_or(port);
  if (port.empty() || !std::ranges::all_of(port, is_digit)) refuse("http_port takes a number.");
  options.finish("ClickHouse");
  return settings;
}

std::string Settings::location() const {
  return fmt::format("clickhouse://{}/{}", server.endpoint.text(), database);
}

Session::Session(const Settings& settings, const Context& context, Purpose purpose)
    : settings_(settings),
      purpose_(purpose),
      client_(settings.server, context, error_kind(purpose), settings.location()) {}

const Dialect& Session::dialect() const { return clickhouse::dialect(); }

void Session::start(http::Client& client, const std::string& body, http::Parameters more,
                    Repeat repeat) const {
  // A limit in the user's profile must fail a read, and never cut it short.
  http::Parameters parameters = {{"default_format", "JSONCompactEachRow"},
                                 {"session_timezone", "UTC"},
                                 {"prefer_column_name_to_alias", "1"},
                                 {"output_format_json_quote_64bit_integers", "0"},
                                 {"output_format_json_quote_denormals", "1"},
                                 {"output_format_json_escape_forward_slashes", "0"},
                                 {"output_format_arrow_string_as_string", "0"},
                                 {"output_format_arrow_compression_method", "none"},
                                 {"output_format_decimal_trailing_zeros", "1"},
                                 {"cancel_http_readonly_queries_on_client_close", "1"},
                                 {"use_query_cache", "0"},
                                 {"date_time_output_format", "iso"},
                                 {"read_overflow_mode", "throw"},
                                 {"result_overflow_mode", "throw"},
                                 {"timeout_overflow_mode", "throw"},
                                 {"set_overflow_mode", "throw"}};
  if (purpose_ == Purpose::kSource) parameters.emplace_back("database", settings_.database);
  parameters.insert(parameters.end(), more.begin(), more.end());
  client.start("/", parameters, body, "application/octet-stream", repeat);
}

std::vector<Row> Session::rows_of_reply() {
  const std::string reply = client_.rest();
  std::vector<Row> rows;
  for (const std::string& line : split(reply, '\n')) {
    if (line.empty() && client_.status() == 200) continue;
    const auto cells = nlohmann::json::parse(line, nullptr, false);
    if (client_.status() != 200 || !cells.is_array()) fail_with_reply(client_, reply);
    Row& row = rows.emplace_back();
    for (const auto& cell : cells)
      row.push_back(cell.is_null()
                        ? std::nullopt
                        : std::optional(cell.is_string() ? cell.get<std::string>() : cell.dump()));
  }
  return rows;
}

std::vector<Row> Session::query(const std::string& sql) {
  client_.context().trace(sql);
  start(client_, sql, {{"readonly", "2"}, {"wait_end_of_query", "1"}}, Repeat::kSafe);
  return rows_of_reply();
}

std::vector<Row> Session::execute(const std::string& sql, const std::string& data) {
  if (!lock_.value().is_open())
    throw Error(ErrorKind::kBusy, "the lock on the table was lost.", Persistence::kTransient);
  client_.context().trace(sql);
  const std::string body = data.empty() ? sql : sql + "\n" + data;
  // The server finishes a statement whose client is killed, and its id keeps the next one waiting.
  for (LockWait wait(client_.context());;) {
    start(client_, body,
          {{"query_id", write_id_},
           {"wait_end_of_query", "1"},
           {"async_insert", "0"},
           {"insert_deduplicate", "0"},
           {"insert_null_as_default", "0"},
           {"mutations_sync", "2"},
           {"alter_sync", "2"},
           {"max_partitions_per_insert_block", "0"},
           {"max_table_size_to_drop", "0"}},
          Repeat::kNever);
    try {
      return rows_of_reply();
    } catch (const Error& error) {
      if (!contains(error.what(), kIdTaken)) throw;
      wait.pause([] { return "a statement of an earlier run is still at work on the table"; });
    }
  }
}

void Session::lock(const TableName& table) {
  write_id_ = "floodmark-write-" + short_name(table);
  // Its first rows fill the server's buffer, so that their arrival says that it runs.
  const std::string forever =
      "SELECT repeat('-', 600000) FROM system.numbers WHERE number < 2 OR sleepEachRow(0.02) = 1";
  lock_.emplace(settings_.server, client_.context(), ErrorKind::kDestination, location());
  for (LockWait wait(client_.context());;) {
    start(*lock_, forever,
          {{"query_id", "floodmark-lock-" + short_name(table)},
           {"readonly", "2"},
           {"max_block_size", "1"},
           {"max_execution_time", "0"},
           {"interactive_delay", "10000"},
           {"wait_end_of_query", "0"},
           {"buffer_size", "1024"},
           {"output_format_parallel_formatting", "0"}},
          Repeat::kNever);
    std::string reply = lock_->next();
    if (lock_->status() == 200) break;
    reply += lock_->rest();
    if (!contains(reply, kIdTaken)) fail_with_reply(*lock_, reply);
    wait.pause(
        [&] { return fmt::format("table {} is being loaded by another run", to_string(table)); });
  }
  execute("SELECT 1");
}

Schema Session::describe(const Probe& probe) {
  Schema columns;
  for (const Row& row : query("DESCRIBE (" + probe.select + ")"))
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
  client_.context().trace(select);
  start(client_, select,
        {{"readonly", "2"}, {"max_block_size", "16384"}, {"http_send_timeout", "86400"}},
        Repeat::kSafe);
  return read_arrow_reply(client_, found, columns);
}

TableName Session::resolve(const TableName& name) {
  return {name.schema.empty() ? settings_.database : name.schema, name.name};
}

std::optional<TableInfo> Session::inspect(const TableName& table) {
  const auto rows = query(fmt::format(
      "SELECT engine, toString(uuid) FROM system.tables WHERE database = {} AND name = {}",
      text(table.schema), text(table.name)));
  if (rows.empty()) return std::nullopt;
  const std::string engine = cell(rows[0], 0);
  TableInfo info{.is_view = engine.ends_with("View"),
                 .unfit = engine == "MergeTree" ? "" : engine,
                 .identity = cell(rows[0], 1)};
  for (const Row& row :
       query(fmt::format("SELECT name, type, default_kind, is_in_sorting_key FROM system.columns "
                         "WHERE database = {} AND table = {} ORDER BY position",
                         text(table.schema), text(table.name)))) {
    info.columns.push_back({.name = cell(row, 0),
                            .type = parse_type(cell(row, 1)),
                            .generated = !cell(row, 2).empty() && cell(row, 2) != "DEFAULT"});
    info.columns.back().is_fixed = info.columns.back().type.is_timestamp();
    if (cell(row, 3) == "1" && purpose_ != Purpose::kSource) info.key.push_back(cell(row, 0));
  }
  return info;
}

TableFacts Session::facts(const TableName& table) {
  return facts_in(
      query(
          fmt::format(
              "SELECT total_rows, total_bytes FROM system.tables WHERE database = {} AND name = {}",
              dialect().text_literal(table.schema), dialect().text_literal(table.name)))
          .at(0),
      std::nullopt);
}

std::vector<TableName> Session::tables() {
  std::vector<TableName> names;
  for (const Row& row : query("SELECT database, name FROM system.tables WHERE lower(database) NOT "
                              "IN ('system', 'information_schema') ORDER BY 1, 2"))
    names.push_back({cell(row, 0), cell(row, 1)});
  return names;
}

}  // namespace floodmark::clickhouse
