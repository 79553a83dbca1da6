#include "connectors/cratedb/session.h"

#include "connectors/cratedb/types.h"
#include "data/json_value.h"
#include "data/number_text.h"

namespace floodmark::cratedb {
namespace {

constexpr std::int64_t kStatementBytes = 4 << 20;
constexpr std::int64_t kStatementRows = 20'000;

// PostgreSQL's protocol gives these in a text that does not escape quotes.
bool needs_wrapping(const Type& type) {
  return type.native.name.ends_with("_array") || type.native.name == "geo_point" ||
         type.native.name == "float_vector";
}

// A new table's shards take a moment to start, and so do those of a node that has left.
bool is_about_a_moving_shard(std::string_view message) {
  static const Names signs = {"no such shard",           " is not available",
                              "CurrentState[",           "shard is not active",
                              "No shard available",      "shards not available",
                              "shards are not available"};
  return std::ranges::any_of(
      signs, [message](const std::string& sign) { return contains(message, sign); });
}

int size_in(const Row& row, std::size_t index) {
  return static_cast<int>(try_parse_integer(cell(row, index)).value_or(0));
}

}  // namespace

std::string array_parameter(std::size_t number) {
  return fmt::format("CAST((CAST(CAST(${} AS text) AS OBJECT(IGNORED)))['v'] AS ARRAY(text))",
                     number);
}

std::string is_table(const TableName& table) {
  return fmt::format("table_schema = {} AND table_name = {}", text(table.schema), text(table.name));
}

// Fetches a few megabytes at a time from a cursor.
class Session::Rows : public BatchStream {
 public:
  Rows(Session& session, const std::string& sql, WireSchema columns, const Names& parameters)
      : session_(session), columns_(std::move(columns)), batch_(columns_) {
    Names names;
    Names values;
    for (const WireColumn& column : columns_) {
      names.push_back(fmt::format("c{}", names.size()));
      values.push_back(needs_wrapping(column.type) ? "{v = " + names.back() + "}" : names.back());
    }
    session.run(
        fmt::format("DECLARE {} NO SCROLL CURSOR WITH HOLD FOR {}", name_,
                    names == values ? sql
                                    : fmt::format("SELECT {} FROM ({}) AS floodmark_rows ({})",
                                                  join(values), sql, join(names))),
        parameters);
    link_ = session.link_;
  }
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  // A cursor that is left open ends with its connection.
  ~Rows() override {
    if (!has_ended_) session_.link_.reset();
  }

  Batch next() override {
    if (has_ended_) return nullptr;
    const Answer answer = session_.run(fmt::format("FETCH {} FROM {}", wanted_, name_));
    std::int64_t bytes = 1;
    for (const Row& row : answer.rows) {
      if (row.size() != columns_.size()) fail_changed_columns();
      for (std::size_t i = 0; i < row.size(); ++i) bytes += append(i, row[i]);
      batch_.end_row();
    }
    if (answer.rows.empty()) session_.run("CLOSE " + name_);
    has_ended_ = answer.rows.empty();
    wanted_ = std::clamp<std::int64_t>(wanted_ * kStatementBytes / bytes, 1,
                                       std::min(wanted_ * 10, kStatementRows));
    return batch_.finish();
  }

  void interrupt() override { link_->interrupt(); }

 private:
  std::int64_t append(std::size_t i, const std::optional<std::string>& given) {
    constexpr std::size_t kWrapperBytes = 5;  // They are {"v": and then comes the value.
    const bool is_wrapped = given && needs_wrapping(columns_[i].type);
    try {
      if (!given || (is_wrapped && *given == R"({"v":null})")) {
        batch_.column(i).append_null();
      } else {
        append_received(
            batch_.column(i),
            is_wrapped ? given->substr(kWrapperBytes, given->size() - kWrapperBytes - 1) : *given);
      }
    } catch (const BadValue& cause) {
      batch_.reject(i, cause);
    }
    return given ? std::ssize(*given) : 0;
  }

  Session& session_;
  WireSchema columns_;
  BatchBuilder batch_;
  std::string name_ = "floodmark_" + random_id();
  std::shared_ptr<Link> link_;
  std::int64_t wanted_ = 50;
  bool has_ended_ = false;
};

Answer Session::run(const std::string& sql, const Names& parameters) {
  if (check_) check_();
  context_.trace(sql);
  try {
    if (!link_) {
      link_ = Link::open(settings_, context_, kind_);
      if (kind_ == ErrorKind::kDestination) link_->run("SET insert_select_fail_fast = true", {});
    }
    return link_->run(sql, parameters);
  } catch (const Error& error) {
    if (error.transient() || error.kind() == ErrorKind::kCancelled) link_.reset();
    if (!error.transient() && is_about_a_moving_shard(error.what()))
      throw Error(kind_, error.what(), Persistence::kTransient);
    throw;
  }
}

std::optional<Names> Session::running_jobs(const std::string& condition) {
  if (count("SELECT count(*) FROM information_schema.tables WHERE " + is_table({"sys", "jobs"})) ==
      0)
    return std::nullopt;
  return strings("SELECT id FROM sys.jobs WHERE stmt NOT LIKE 'SELECT%' AND " + condition);
}

Schema Session::describe(const Probe& probe) {
  const Answer answer = run(probe.without_rows);
  Schema columns;
  for (const std::string& name : answer.names)
    columns.push_back({name, type_named(answer.types.at(columns.size()))});
  return columns;
}

std::unique_ptr<BatchStream> Session::read(const std::string& sql, const WireSchema& columns,
                                           const Names& parameters) {
  return std::make_unique<Rows>(*this, sql, columns, parameters);
}

void Session::insert(const std::string& sql, std::int64_t rows, const Names& parameters) {
  if (const std::int64_t taken = run(sql, parameters).count; taken != rows)
    fail(ErrorKind::kData,
         "CrateDB took {} of {} rows. The others repeat a key, break a constraint, or have over "
         "32,766 bytes in an indexed text.",
         taken, rows);
}

// A statement may have only 256 KB, so the values go as parameters, one for each column.
std::int64_t Session::write(const TableName& table, const Schema& columns, BatchStream& rows,
                            const std::string& number, std::int64_t first) {
  Schema all = columns;
  if (!number.empty()) all.push_back({number, type_named("bigint")});
  Names names;
  Names values;
  Names arrays;
  for (const Column& column : all) {
    values.push_back(from_text(names.emplace_back(fmt::format("c{}", names.size())), column.type));
    arrays.push_back(array_parameter(names.size()));
  }
  const std::string sql = fmt::format("INSERT INTO {} ({}) SELECT {} FROM unnest({}) AS sent ({})",
                                      dialect().table(table), dialect().quote_all(names_of(all)),
                                      join(values), join(arrays), join(names));
  Names texts(all.size());
  std::int64_t count = 0;
  std::int64_t sent = 0;
  const auto send = [&] {
    for (std::string& each : texts) each.replace(0, 1, R"({"v":[)") += "]}";
    if (count > sent) insert(sql, count - sent, texts);
    sent = count;
    texts = Names(all.size());
  };
  while (const Batch batch = rows.next()) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      std::int64_t bytes = 0;
      for (std::size_t i = 0; i < columns.size(); ++i) {
        try {
          views[i].is_null(row)
              ? void(texts[i] += ",null")
              : append_json_string(texts[i] += ',', sent_text(views[i], columns[i].type, row));
        } catch (const BadValue& cause) {
          throw BadRow(columns[i].name, count, cause, cells_of(typed(columns), views, row));
        }
        bytes += std::ssize(texts[i]);
      }
      if (!number.empty()) texts.back() += fmt::format(R"(,"{}")", first + count);
      if (++count - sent == kStatementRows || bytes >= kStatementBytes) send();
    }
  }
  send();
  return count;
}

std::string Session::identity_of(const TableName& table) {
  return join(strings(
      fmt::format("SELECT c.oid FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid "
                  "= c.relnamespace WHERE nspname = {} AND relname = {} AND relkind != 'i'",
                  text(table.schema), text(table.name))));
}

std::optional<TableInfo> Session::inspect(const TableName& table) {
  const Names kinds =
      strings("SELECT table_type FROM information_schema.tables WHERE " + is_table(table));
  if (kinds.empty()) return std::nullopt;
  TableInfo info{.is_view = kinds[0] != "BASE TABLE"};
  info.key = strings("SELECT column_name FROM information_schema.key_column_usage WHERE " +
                     is_table(table) + " ORDER BY ordinal_position");
  for (const Row& row :
       query("SELECT column_name, data_type, character_maximum_length, is_nullable, is_generated, "
             "column_default FROM information_schema.columns WHERE " +
             is_table(table) + " AND column_name NOT LIKE '%[%' ORDER BY ordinal_position")) {
    const bool is_generated = cell(row, 4) == "ALWAYS";
    info.columns.push_back({.name = cell(row, 0),
                            .type = type_named(cell(row, 1), size_in(row, 2)),
                            .required = cell(row, 3) == "NO" && !row[5] && !is_generated,
                            .generated = is_generated,
                            .default_sql = cell(row, 5)});
  }
  // A field of an object may be a part of the key.
  if (std::ranges::any_of(info.key, [](const std::string& name) { return contains(name, "["); }))
    info.key.clear();
  return info;
}

bool Definition::is_referred_to(const std::string& column) const {
  const std::string name = dialect().quote(column);
  const std::size_t body = sql.find('\n');
  return sql.find(name, body) != sql.rfind(name);
}

// information_schema has neither a numeric's scale nor a text's index.
std::optional<Definition> Session::define(const TableName& table) {
  const auto info = inspect(table);
  if (!info) return std::nullopt;
  Definition definition{
      .info = *info,
      .sql = info->is_view ? "" : strings("SHOW CREATE TABLE " + dialect().table(table)).at(0)};
  for (const std::string& line : split(definition.sql, '\n')) {
    if (line.starts_with("   CONSTRAINT ") && contains(line, " CHECK("))
      definition.checks.push_back(
          line.substr(line.find(" CHECK("), line.find_last_not_of(',') + 1 - line.find(" CHECK(")));
    for (StoredColumn& column : definition.info.columns) {
      const std::string start = "   " + dialect().quote(column.name) + " ";
      if (!line.starts_with(start)) continue;
      const std::string rest = line.substr(start.size());
      if (column.generated)
        definition.generated[column.name] = rest.substr(0, rest.find_last_not_of(',') + 1);
      column.is_fixed = column.type.kind == kText && column.type.size > 0;
      column.required =
          column.required ||
          (column.default_sql.empty() && !column.generated &&
           contains(definition.sql, "CLUSTERED BY (" + dialect().quote(column.name) + ")"));
      if (contains(rest, " INDEX OFF") || contains(rest, " FULLTEXT"))
        definition.long_texts.push_back(column.name);
      if (!rest.starts_with("NUMERIC(")) continue;
      const std::vector<int> sizes = type_arguments(rest.substr(0, rest.find(')') + 1));
      column.type = type_named("numeric", sizes.at(0), sizes.size() > 1 ? sizes[1] : 0);
    }
  }
  return definition;
}

std::vector<ListedTable> Session::list_tables() {
  return listed_tables(
      query(fmt::format("SELECT table_schema, table_name, CASE WHEN table_type = 'BASE TABLE' THEN "
                        "0 ELSE 1 END, CASE WHEN table_schema = {} THEN 1 ELSE 0 END "
                        "FROM information_schema.tables WHERE table_schema NOT IN ('sys', "
                        "'information_schema', 'pg_catalog', 'blob') ORDER BY 1, 2",
                        text(settings_.schema))));
}

}  // namespace floodmark::cratedb
