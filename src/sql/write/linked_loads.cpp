#include "sql/write/linked_loads.h"

#include <ranges>

#include "sql/write/table_order.h"

namespace floodmark {
namespace {

using Loads = std::vector<RuleSteps*>;

std::vector<Loads> circles_of(const Loads& loads) {
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < loads.size(); ++i) positions[to_string(loads[i]->name())] = i;
  Parents parents(loads.size());
  for (std::size_t i = 0; i < loads.size(); ++i) {
    for (const Reference& reference : loads[i]->table().references) {
      if (const auto child = positions.find(to_string(reference.from)); child != positions.end())
        parents[child->second].push_back(i);
    }
  }
  std::vector<Loads> circles;
  for (const auto& members : parents_first(parents)) {
    Loads& circle = circles.emplace_back();
    for (const std::size_t i : members) circle.push_back(loads[i]);
  }
  return circles;
}

bool is_circle(const Loads& loads) {
  return loads.size() > 1 ||
         std::ranges::count(loads[0]->table().references, loads[0]->name(), &Reference::from) > 0;
}

std::vector<TableName> tables_of(const Loads& loads) {
  std::vector<TableName> tables;
  for (const RuleSteps* load : loads) tables.push_back(load->name());
  return tables;
}

void write_circle(SqlConnection& connection, const Loads& circle) {
  Names statements;
  std::vector<std::size_t> sizes;
  for (RuleSteps* load : circle) {
    const Names own = load->write_statements();
    statements.insert(statements.end(), own.begin(), own.end());
    sizes.push_back(own.size());
  }
  std::vector<std::int64_t> rows;
  if (!statements.empty()) rows = connection.execute_in_circle(statements, tables_of(circle));
  for (std::size_t i = 0, at = 0; i < circle.size(); at += sizes[i++])
    sizes[i] == 0 ? circle[i]->write() : circle[i]->note_written({&rows[at], sizes[i]});
}

bool has_rows_to_delete(RuleSteps* load) {
  return load->gone() != nullptr && !load->gone()->is_empty();
}

void delete_the_rest(SqlConnection& connection, const Loads& circle) {
  const auto gone_from = [&circle](const TableName& table) -> const GoneRows* {
    const auto found = std::ranges::find(circle, table, &RuleSteps::name);
    return found != circle.end() ? (*found)->gone() : nullptr;
  };
  Names statements;
  for (RuleSteps* load : circle | std::views::filter(has_rows_to_delete)) {
    load->gone()->check_nothing_follows(load->name(), gone_from);
    statements.push_back(load->gone()->delete_statement());
  }
  if (statements.empty()) return;
  is_circle(circle) ? void(connection.execute_in_circle(statements, tables_of(circle)))
                    : void(connection.execute(statements[0]));
}

// This is for an engine that lets a row go only after the deletes of its children have committed.
// The state is stored last, so the next run completes a load that ends between two commits.
void delete_in_commits(SqlConnection& connection, const Loads& in_order) {
  if (!std::ranges::all_of(in_order, &RuleSteps::is_repeatable)) return;
  for (const RuleSteps* load : in_order) load->counts(load->name());
  for (bool goes_on = true; goes_on && std::ranges::any_of(in_order, has_rows_to_delete);) {
    connection.execute("COMMIT");
    connection.execute("BEGIN");
    goes_on = false;
    for (RuleSteps* load : in_order | std::views::filter(has_rows_to_delete))
      goes_on = load->gone()->delete_unreferenced() || goes_on;
  }
}

}  // namespace

void LinkedLoads::apply(SqlConnection& connection) {
  const std::vector<Loads> circles = circles_of(std::exchange(enlisted_, {}));
  const bool is_usual = connection.traits().checks_keys_as_it_goes;
  Loads in_order;
  for (const Loads& circle : circles) in_order.insert(in_order.end(), circle.begin(), circle.end());
  for (const RuleSteps* load : in_order) {
    if (load->spec().before_changes) load->spec().before_changes();
  }
  for (RuleSteps* load : is_usual ? Loads(in_order.rbegin(), in_order.rend()) : in_order) {
    load->remove();
    if (load->gone() != nullptr) load->gone()->delete_unreferenced();
  }
  for (const Loads& circle : circles) {
    is_usual&& is_circle(circle) ? write_circle(connection, circle)
                                 : void(std::ranges::for_each(circle, &RuleSteps::write));
  }
  if (!is_usual) delete_in_commits(connection, in_order);
  for (const Loads& circle : circles | std::views::reverse) delete_the_rest(connection, circle);
}

}  // namespace floodmark
