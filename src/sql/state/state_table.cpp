#include "sql/state/state_table.h"

#include "base/failure.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark {
namespace {

constexpr int kFormat = 1;
constexpr std::string_view kRuns = "runs_json";

bool keeps_runs(const std::optional<TableInfo>& table) {
  return table && std::ranges::any_of(table->columns, [](const StoredColumn& column) {
           return equal_ignoring_case(column.name, kRuns);
         });
}

StateTable::RowsByTable read_rows(SqlConnection& connection, const TableName& table, bool has_runs,
                                  const std::string& condition) {
  StateTable::RowsByTable rows;
  for (const Row& row :
       connection.query(fmt::format("SELECT format_version, source, checkpoint_json, load_ids, "
                                    "updated_at, table_identity, version, {}, "
                                    "table_name FROM {} WHERE {}",
                                    has_runs ? kRuns : "''", connection.dialect().table(table),
                                    all_of({condition, "version > 0"})))) {
    check_state_format(table, cell(row, 0), kFormat);
    Names load_ids = split(cell(row, 3), ' ');
    std::erase(load_ids, "");
    rows[cell(row, 8)].push_back(
        {{cell(row, 1), cell(row, 2), load_ids, cell(row, 4), cell(row, 7)},
         cell(row, 5),
         parse_integer(cell(row, 6))});
  }
  for (auto& [name, some] : rows)
    std::ranges::sort(some, {}, [](const StateTable::StoredRow& row) { return row.state.source; });
  return rows;
}

}  // namespace

void check_state_format(const TableName& table, const std::string& found, int known) {
  if (found == std::to_string(known)) return;
  fail(ErrorKind::kDestination,
       "{} holds state of format {}, and this floodmark reads format {}. Upgrade it.",
       to_string(table), found, known);
}

StateTable::StateTable(SqlConnection& connection, TableName table)
    : connection_(connection),
      dialect_(connection.dialect()),
      table_(std::move(table)),
      state_table_{table_.schema, std::string(kStateTable)} {
  const auto found = connection.inspect(state_table_);
  keeps_runs_ = keeps_runs(found);
  if (!found) return;
  for (const auto& [name, rows] :
       read_rows(connection, state_table_, keeps_runs_, "table_name = " + text(table_.name)))
    rows_.insert(rows_.end(), rows.begin(), rows.end());
}

StateTable::RowsByTable StateTable::rows_in(SqlConnection& connection, const std::string& schema) {
  const TableName table{schema, std::string(kStateTable)};
  const auto found = connection.inspect(table);
  return found ? read_rows(connection, table, keeps_runs(found), "") : RowsByTable{};
}

void StateTable::create(SqlConnection& connection, const std::string& schema) {
  const WriteDialect& dialect = connection.dialect();
  const TableName table{schema, std::string(kStateTable)};
  connection.ensure_shared_table(
      table,
      fmt::format(
          "table_name {0} NOT NULL, source {1} NOT NULL, format_version INTEGER NOT NULL, version "
          "{3} NOT NULL, table_identity {2} NOT NULL, load_ids {2} NOT NULL, checkpoint_json {2} "
          "NOT NULL, updated_at {2} NOT NULL, {4} {2}, PRIMARY KEY (table_name, source)",
          dialect.own_text(128), dialect.own_text(640), dialect.own_text(std::nullopt),
          dialect.stored_type(Type::integer(64)).native.name, kRuns));
  if (!keeps_runs(connection.inspect(table)))
    connection.execute(fmt::format("ALTER TABLE {} ADD {} {}", dialect.table(table), kRuns,
                                   dialect.own_text(std::nullopt)));
}

std::vector<TableName> StateTable::loaded_tables(SqlReader& connection) {
  std::vector<TableName> loaded;
  for (const TableName& table : connection.tables()) {
    if (table.name != kStateTable) continue;
    for (const std::string& name : connection.strings(fmt::format(
             "SELECT DISTINCT table_name FROM {} ORDER BY 1", connection.dialect().table(table)))) {
      loaded.push_back({table.schema, name});
    }
  }
  return loaded;
}

std::vector<StoredState> StateTable::states_in(const std::vector<StoredRow>& rows,
                                               const std::string& identity) {
  std::vector<StoredState> states;
  for (const StoredRow& row : rows) {
    states.push_back(row.state);
    if (identity.empty() || row.identity != identity) states.back().checkpoint.clear();
  }
  return states;
}

void StateTable::store(const std::vector<StoredState>& states, const std::string& identity) {
  if (!keeps_runs_ && !states.empty()) create(connection_, table_.schema);
  for (const StoredState& state : states) {
    const auto old = std::ranges::find(rows_, state.source,
                                       [](const StoredRow& row) { return row.state.source; });
    if (old == rows_.end()) {
      write(state, identity, 0);
    } else if (old->state != state || (old->identity != identity && !state.checkpoint.empty())) {
      write(state, identity, old->version);
    }
  }
}

// A page is a row of version 0, with its name as the source.
std::string StateTable::page_rows() const {
  return fmt::format("FROM {} WHERE table_name = {} AND version = 0", dialect_.table(state_table_),
                     text(table_.name));
}

std::optional<std::string> StateTable::read_page(const std::string& name) const {
  const Names found = connection_.strings(
      fmt::format("SELECT checkpoint_json {} AND source = {}", page_rows(), text(name)));
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

void StateTable::write_pages(const PageUpdate& pages) {
  const auto& [added, kept] = pages;
  if (!keeps_runs_ && added.empty()) return;
  if (!std::exchange(keeps_runs_, true)) create(connection_, table_.schema);
  Names unused;
  for (const std::string& name : connection_.strings("SELECT source " + page_rows())) {
    if (!kept.contains(name)) unused.push_back(text(name));
  }
  if (!unused.empty())
    connection_.execute(fmt::format("DELETE {} AND source IN ({})", page_rows(), join(unused)));
  for (const auto& [name, page] : added) {
    connection_.execute(fmt::format(
        "INSERT INTO {} (table_name, source, format_version, version, table_identity, load_ids, "
        "checkpoint_json, updated_at) VALUES ({}, {}, {}, 0, '', '', {}, '')",
        dialect_.table(state_table_), text(table_.name), text(name), kFormat, text(page)));
  }
}

void StateTable::write(const StoredState& state, const std::string& identity,
                       std::int64_t version) {
  const std::string table = dialect_.table(state_table_);
  const Names columns = {"format_version",  "version",    "table_identity",  "load_ids",
                         "checkpoint_json", "updated_at", std::string(kRuns)};
  const Names values = {std::to_string(kFormat), std::to_string(version + 1),
                        text(identity),          text(join(state.load_ids, " ")),
                        text(state.checkpoint),  text(Instant::now().text(true)),
                        text(state.runs)};
  Names assignments;
  for (std::size_t i = 0; i < columns.size(); ++i)
    assignments.push_back(columns[i] + " = " + values[i]);
  const std::string sql =
      version == 0
          ? fmt::format("INSERT INTO {} (table_name, source, {}) VALUES ({}, {}, {}){}", table,
                        join(columns), text(table_.name), text(state.source), join(values),
                        connection_.traits().has_on_conflict ? " ON CONFLICT DO NOTHING" : "")
          : fmt::format("UPDATE {} SET {} WHERE table_name = {} AND source = {} AND version = {}",
                        table, join(assignments), text(table_.name), text(state.source), version);
  if (!connection_.changes_one_row(sql)) {
    throw Error(ErrorKind::kBusy,
                fmt::format("the state of {} changed during the run.", to_string(table_)),
                Persistence::kTransient);
  }
}

}  // namespace floodmark
