#include "run/schema_copy.h"

#include "base/redaction.h"
#include "plan/job/copied_design.h"

namespace floodmark {
namespace {

// What the destination has on record for a table.
struct Recorded {
  CopiedTable* copied;
  TableName name;
  RunLog log;
  TableName source;
  bool lacks_parent = false;
};

Recorded record_of(CopiedTable& table, Connector& destination) {
  const auto opened = destination.open_destination(table.request->table);
  const TableState& target = opened->load_state(Access::kRead);
  return {&table, target.name, target.columns ? latest_log(target) : RunLog{}};
}

bool is_owed(const Recorded& table) {
  return table.copied->request->copy_schema && table.log.schema_copy == SchemaCopy::kOwed;
}

// Gives the foreign keys their parents' names in the destination.
void link(Recorded& table, TableDesign& design, const std::vector<Recorded>& all) {
  for (ForeignKeyDesign key : std::exchange(design.foreign_keys, {})) {
    const auto parent = key.parent == table.source
                            ? all.begin() + (&table - all.data())
                            : std::ranges::find(all, key.parent, &Recorded::source);
    if (parent == all.end()) {
      table.lacks_parent = true;
      design.left_out.push_back(fmt::format("foreign key {} (this run has not loaded {})", key.name,
                                            to_string(key.parent)));
      continue;
    }
    key.parent_columns = loaded_names(key.parent_columns, parent->log);
    if (key.parent_columns.empty()) {
      design.left_out.push_back(fmt::format(
          "foreign key {} (a column that it refers to is masked or not loaded)", key.name));
    } else {
      key.parent = parent->name;
      design.foreign_keys.push_back(std::move(key));
    }
  }
}

void record_done(const Recorded& table, Connector& destination) {
  const auto opened = destination.open_destination(table.name);
  StateUpdate update{opened->load_state(Access::kWrite).states};
  for (StoredState& state : update.states) {
    RunLog log = RunLog::parse(state.runs);
    if (log.schema_copy != SchemaCopy::kOwed) continue;
    log.schema_copy = SchemaCopy::kDone;
    state.runs = log.json();
  }
  opened->commit(update);
}

void fail_build(CopiedTable& table, const Error& cause, bool masks) {
  table.error =
      Error(cause.kind() == ErrorKind::kRefused ? ErrorKind::kDestination : cause.kind(),
            fmt::format("its rows are loaded, but not all its indexes and foreign keys: {} "
                        "The next run with --copy-schema builds the rest.",
                        (masks ? without_values(cause) : cause).what()));
}

void build(std::vector<Recorded>& all, Connector& source, Connector& destination,
           std::size_t jobs) {
  std::vector<Recorded*> debtors;
  std::vector<OwedSchema> owed;
  for (Recorded& table : all) {
    const auto opened = source.open_source(table.copied->request->relation);
    table.source = opened->info().relation.table;
    if (!is_owed(table)) continue;
    debtors.push_back(&table);
    owed.push_back({table.name, as_loaded(opened->design().value_or(TableDesign{}), table.log)});
    owed.back().design.left_out.clear();  // The plan has listed those.
  }
  for (std::size_t i = 0; i < owed.size(); ++i) link(*debtors[i], owed[i].design, all);
  destination.schema_builder()->build(owed, jobs);
  for (std::size_t i = 0; i < owed.size(); ++i) {
    for (const std::string& part : owed[i].design.left_out)
      destination.context().warn(
          fmt::format("not copied to {}: {}.", to_string(owed[i].table), part));
    if (const auto& error = owed[i].error) {
      fail_build(*debtors[i]->copied, *error, hides_values(*debtors[i]->copied->request));
    } else if (!debtors[i]->lacks_parent) {
      record_done(*debtors[i], destination);
    }
  }
}

}  // namespace

bool finish_schema_copies(std::vector<CopiedTable>& tables, Connector& source,
                          Connector& destination, std::size_t jobs) {
  const auto asks = [](const CopiedTable& table) { return table.request->copy_schema; };
  if (std::ranges::none_of(tables, asks)) return false;
  try {
    std::vector<Recorded> all;
    for (CopiedTable& table : tables) {
      if (!table.request->relation.is_query()) all.push_back(record_of(table, destination));
    }
    if (std::ranges::none_of(all, is_owed)) return false;
    build(all, source, destination, jobs);
  } catch (const Error& error) {
    for (CopiedTable& table : tables) {
      if (asks(table) && !table.error) fail_build(table, error, hides_values(*table.request));
    }
  }
  return true;
}

void warn_of_other_objects(Connector& source, const std::vector<TableName>& tables) {
  Names schemas;
  for (const TableName& table : tables) {
    if (!contains(schemas, table.schema)) schemas.push_back(table.schema);
  }
  if (schemas.empty() || source.catalog() == nullptr) return;
  if (const Names others = source.catalog()->other_objects(schemas); !others.empty())
    source.context().warn(fmt::format("not copied: {}.", join(others)));
}

}  // namespace floodmark
