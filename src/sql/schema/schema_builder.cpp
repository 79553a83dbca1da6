#include "sql/schema/schema_builder.h"

#include <atomic>
#include <mutex>
#include <thread>

#include "base/failure.h"
#include "sql/schema/schema_dialect.h"

namespace floodmark {
namespace {

struct TableStep {
  OwedSchema* table;
  BuildStep step;
};

// Finds what the tables lack, and names it.
class StepPlanner {
 public:
  StepPlanner(SqlConnection& connection, const std::vector<OwedSchema>& tables)
      : connection_(connection), dialect_(*connection.schema_dialect()), tables_(tables) {}

  BuildSteps plan(OwedSchema& owed) {
    const TableDesign& found = design_of(owed.table);
    Schema columns;
    const TableInfo table = connection_.inspect(owed.table).value();
    for (const StoredColumn& column : table.columns) columns.push_back({column.name, column.type});
    BuildSteps steps = dialect_.complete(owed.table, owed.design, found);
    if (const auto indexes = missing_indexes(owed, columns); !indexes.empty())
      std::ranges::copy(dialect_.add_indexes(owed.table, columns, indexes), back_inserter(steps));
    if (const auto keys = missing_keys(owed); !keys.empty())
      std::ranges::copy(dialect_.add_foreign_keys(owed.table, keys), back_inserter(steps));
    return steps;
  }

 private:
  const TableDesign& design_of(const TableName& table) {
    const auto [entry, is_new] = designs_.try_emplace(to_string(table));
    if (is_new) entry->second = connection_.design(table).value_or(TableDesign{});
    return entry->second;
  }

  // The source's name is kept, unless another table's index or constraint has it.
  std::string free_name(const TableName& table, const std::string& wanted) {
    constexpr std::size_t kLongest = 63;
    const auto [entry, is_new] = taken_.try_emplace(table.schema);
    if (is_new) entry->second = dialect_.taken_names(connection_, table.schema);
    std::string name(utf8_prefix(wanted, kLongest));
    for (int number = 1; contains(entry->second, lower(name)); ++number) {
      const std::string ending = number > 1 ? fmt::format("_{}", number) : "";
      name = utf8_prefix(fmt::format("{}_{}", table.name, wanted), kLongest - ending.size());
      name += ending;
    }
    entry->second.push_back(lower(name));
    return name;
  }

  std::vector<IndexDesign> missing_indexes(const OwedSchema& owed, const Schema& columns) {
    const std::vector<IndexDesign>& found = design_of(owed.table).indexes;
    std::vector<IndexDesign> missing;
    for (IndexDesign index : owed.design.indexes) {
      if (!dialect_.has_descending_indexes()) index.descending.clear();
      const auto is_there = [&index](const IndexDesign& other) {
        return covers(other, index) && other.is_unique() == index.is_unique();
      };
      if (std::ranges::any_of(found, is_there) || std::ranges::any_of(missing, is_there) ||
          !dialect_.obstacle(index, columns).empty())
        continue;
      if (!dialect_.names_indexes_by_table()) index.name = free_name(owed.table, index.name);
      missing.push_back(std::move(index));
    }
    return missing;
  }

  bool refers_to_unique(const ForeignKeyDesign& key) {
    const auto serves = [&key](const IndexDesign& index) {
      return index.is_unique() && is_within(index.columns, key.parent_columns) &&
             is_within(key.parent_columns, index.columns);
    };
    const auto owed = std::ranges::find(tables_, key.parent, &OwedSchema::table);
    return std::ranges::any_of(design_of(key.parent).indexes, serves) ||
           (owed != tables_.end() && std::ranges::any_of(owed->design.indexes, serves));
  }

  std::vector<ForeignKeyDesign> missing_keys(OwedSchema& owed) {
    std::vector<ForeignKeyDesign> missing;
    for (ForeignKeyDesign key : owed.design.foreign_keys) {
      if (!dialect_.obstacle(key).empty() ||
          std::ranges::any_of(design_of(owed.table).foreign_keys,
                              std::bind_front(is_same_link, key)))
        continue;
      if (!refers_to_unique(key)) {
        owed.design.left_out.push_back(fmt::format(
            "foreign key {} (no unique index has the columns that it refers to)", key.name));
        continue;
      }
      key.name = free_name(owed.table, key.name);
      missing.push_back(std::move(key));
    }
    return missing;
  }

  SqlConnection& connection_;
  const SchemaDialect& dialect_;
  const std::vector<OwedSchema>& tables_;
  std::map<std::string, TableDesign> designs_;
  std::map<std::string, Names> taken_;
};

void run_steps(const Connect& connect, const std::vector<TableStep>& steps, std::size_t jobs) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  const auto serve = [&] {
    std::unique_ptr<SqlConnection> connection;
    for (std::size_t i = next++; i < steps.size(); i = next++) {
      const auto note = [&](const Error& error) {
        connection.reset();
        const std::scoped_lock lock(mutex);
        if (!steps[i].table->error) steps[i].table->error = error;
      };
      try {
        if (!connection) connection = connect();
        connection->begin_load({});
        steps[i].step.run(*connection);
        connection->commit();
      } catch (const Error& error) {
        note(error);
      } catch (const std::exception& error) {
        note(Error(ErrorKind::kDestination, error.what()));
      }
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(jobs, steps.size())) threads.emplace_back(serve);
}

}  // namespace

void build_schemas(const Connect& connect, std::vector<OwedSchema>& tables, std::size_t jobs) {
  using enum BuildStep::Stage;
  std::map<BuildStep::Stage, std::vector<TableStep>> stages;
  // The steps may refer to this connection's dialect.
  const std::unique_ptr<SqlConnection> connection = connect();
  StepPlanner planner(*connection, tables);
  for (OwedSchema& table : tables) {
    for (BuildStep& step : planner.plan(table))
      stages[step.stage].push_back({&table, std::move(step)});
  }
  for (const auto& [stage, steps] : stages)
    run_steps(connect, steps, stage == kConstraints ? 1 : jobs);
}

}  // namespace floodmark
