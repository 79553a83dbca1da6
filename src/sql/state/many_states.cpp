#include "sql/state/many_states.h"

#include "base/failure.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "sql/state/state_table.h"

namespace floodmark {
namespace {

// SQLite takes 500 terms in a compound SELECT.
constexpr std::size_t kTablesPerStatement = 250;

void find_rows(SqlConnection& connection, std::vector<TableState>& states) {
  Names selects;
  for (std::size_t i = 0; i < states.size(); ++i) {
    if (!states[i].states.empty() && states[i].columns)
      selects.push_back(fmt::format("SELECT {} WHERE EXISTS (SELECT 1 FROM {})", i,
                                    connection.dialect().table(states[i].name)));
    if (selects.empty() || (selects.size() < kTablesPerStatement && i + 1 < states.size()))
      continue;
    for (const std::string& number :
         connection.strings(join(std::exchange(selects, {}), " UNION ALL ")))
      states.at(parse_integer(number)).has_rows = true;
  }
}

// All the changes are in one schema.
void store_some(SqlConnection& connection, const std::vector<const BulkStates::Change*>& changes) {
  const WriteDialect& dialect = connection.dialect();
  Names rows;
  for (const BulkStates::Change* change : changes) {
    rows.push_back(fmt::format("({}, {}, {}, {})", dialect.text_literal(change->table.name),
                               dialect.text_literal(change->source),
                               dialect.text_literal(change->from),
                               dialect.text_literal(change->to)));
  }
  const std::int64_t stored = connection.execute(dialect.update(
      dialect.table({changes[0]->table.schema, std::string(kStateTable)}),
      {{"checkpoint_json", "s.later"},
       {"version", "t.version + 1"},
       {"updated_at", dialect.text_literal(Instant::now().text(true))}},
      fmt::format(
          "(WITH given(name, source, former, later) AS (VALUES {}) SELECT * FROM given) AS s",
          join(rows)),
      "t.table_name = s.name AND t.source = s.source AND t.checkpoint_json = s.former"));
  if (stored != std::ssize(changes))
    throw Error(ErrorKind::kBusy, "the state of a table changed during the run.",
                Persistence::kTransient);
}

}  // namespace

std::vector<TableState> read_states(SqlConnection& connection, std::vector<TableName> tables) {
  for (TableName& table : tables) table = connection.resolve(table);
  const Names identities = connection.identities(tables);
  std::map<std::string, StateTable::RowsByTable> schemas;
  std::vector<TableState> states;
  for (const TableName& table : tables) {
    if (!schemas.contains(table.schema))
      schemas[table.schema] = StateTable::rows_in(connection, table.schema);
    const std::string& identity = identities[states.size()];
    states.push_back({.location = connection.location(),
                      .name = table,
                      .columns = identity.empty() ? std::nullopt : std::optional(Schema{}),
                      .states = StateTable::states_in(schemas[table.schema][table.name], identity),
                      .capabilities = connection.traits().capabilities});
  }
  find_rows(connection, states);
  return states;
}

void store_checkpoints(SqlConnection& connection, const std::vector<BulkStates::Change>& changes) {
  connection.begin_load({});
  std::map<std::string, std::vector<const BulkStates::Change*>> schemas;
  for (const BulkStates::Change& change : changes) {
    auto& some = schemas[change.table.schema];
    if (some.size() == kTablesPerStatement) store_some(connection, std::exchange(some, {}));
    some.push_back(&change);
  }
  for (const auto& [schema, some] : schemas) store_some(connection, some);
  connection.commit();
}

}  // namespace floodmark
