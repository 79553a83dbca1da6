// This is table_notes() of table_list.h.
#include <set>

#include "base/failure.h"
#include "connectors/registry.h"
#include "plan/tables/table_list.h"
#include "plan/tables/table_pattern.h"

namespace floodmark {
namespace {

constexpr std::size_t kListedBytes = 1000;

bool is_left_out(const TablesRequest& request, const TableName& table) {
  return std::ranges::any_of(request.exclude, [&table](const std::string& text) {
    return TablePattern(text).matches({.name = table, .in_default_schema = true});
  });
}

Names unlisted_tables(const TablesRequest& request, const std::vector<NamedRequest>& tables,
                      const std::vector<ListedTable>& catalog) {
  std::set<std::string> schemas;
  std::set<std::string> chosen;
  for (const NamedRequest& table : tables) {
    if (!table.listed) continue;
    schemas.insert(table.listed->schema);
    chosen.insert(to_string(*table.listed));
  }
  Names unlisted;
  for (const ListedTable& table : catalog) {
    if (table.kind == ListedTable::Kind::kTable && schemas.contains(table.name.schema) &&
        !chosen.contains(to_string(table.name)) && !is_left_out(request, table.name))
      unlisted.push_back(to_string(table.name));
  }
  return unlisted;
}

// A lake lists its tables by their folders.
std::string as_folder(const std::string& table) {
  std::string folder = lower(replace_all(replace_all(table, "\"", ""), ".", "/"));
  return folder.ends_with('/') ? folder.substr(0, folder.size() - 1) : folder;
}

// Returns the states of the other tables that floodmark loads in the run's schemas.
std::vector<TableState> other_states(Connector& destination, const Names& loaded) {
  std::set<std::string> folders;
  std::set<std::string> schemas = {""};
  for (const std::string& name : loaded) {
    folders.insert(as_folder(name));
    if (destination.catalog() != nullptr) schemas.insert(TableName::parse(name).schema);
  }
  std::vector<TableName> others = destination.loaded_tables();
  std::erase_if(others, [&](const TableName& table) {
    return folders.contains(as_folder(to_string(table))) ||
           (destination.catalog() != nullptr && !schemas.contains(table.schema));
  });
  if (others.empty()) return {};
  if (BulkStates* bulk = destination.bulk_states()) return bulk->read(others);
  std::vector<TableState> states;
  states.reserve(others.size());
  for (const TableName& table : others)
    states.push_back(destination.open_destination(table)->load_state(Access::kRead));
  return states;
}

Names lost_tables(const TablesRequest& request, const std::vector<ListedTable>& catalog,
                  const std::vector<TableState>& others, const std::string& location,
                  Connector& destination) {
  // A read of many states overlooks the rows of a table that has no identity yet.
  const auto has_rows = [&destination](const TableState& table) {
    return table.has_rows ||
           destination.open_destination(table.name)->load_state(Access::kRead).has_rows;
  };
  std::set<std::string> present;
  for (const ListedTable& table : catalog) present.insert(to_string(table.name));
  const auto would_match = [&](const TableName& table) {
    const bool is_default = std::ranges::any_of(catalog, [&table](const ListedTable& other) {
      return other.in_default_schema && other.name.schema == table.schema;
    });
    return std::ranges::any_of(request.tables, [&](const IngestRequest& entry) {
      return request.lists_every_table || entry.source_table.empty() ||
             (TablePattern::is_in(entry.source_table) &&
              TablePattern(entry.source_table)
                  .matches({.name = table, .in_default_schema = is_default}));
    });
  };
  Names lost;
  for (const TableState& table : others) {
    for (const StoredState& state : table.states) {
      if (!state.source.starts_with(location + "#")) continue;
      const std::string name = state.source.substr(location.size() + 1);
      if (name != "query" && !present.contains(name) && would_match(TableName::parse(name)) &&
          !is_left_out(request, TableName::parse(name)) && has_rows(table))
        lost.push_back(fmt::format("{} (in {})", name, to_string(table.name)));
    }
  }
  return lost;
}

}  // namespace

Names table_notes(const TablesRequest& request, const std::vector<NamedRequest>& tables,
                  Connector& source, Connector& destination, const std::string& location,
                  const Names& loaded) {
  if (source.catalog() == nullptr || !request.only.empty()) return {};
  std::vector<TableState> others;
  try {
    if (!destination.traits().lists_slowly) others = other_states(destination, loaded);
  } catch (const Error& error) {
    // The destination does not exist yet, or has states that this role may not read.
    if (error.kind() == ErrorKind::kCancelled) throw;
  }
  if (others.empty() && !request.lists_every_table) return {};
  const std::vector<ListedTable> catalog = catalog_of(source);
  Names notes;
  if (const Names unlisted =
          request.lists_every_table ? unlisted_tables(request, tables, catalog) : Names{};
      !unlisted.empty()) {
    notes.push_back(fmt::format(
        "the source has tables that the run file lacks: {}. Add them to its tables, or to its "
        "exclude.",
        excerpt(join(unlisted), kListedBytes)));
  }
  if (const Names lost = lost_tables(request, catalog, others, location, destination);
      !lost.empty()) {
    notes.push_back(fmt::format(
        "the source has lost tables whose rows the destination still holds: {}. Drop those, or "
        "exclude them.",
        excerpt(join(lost), kListedBytes)));
  }
  return notes;
}

}  // namespace floodmark
