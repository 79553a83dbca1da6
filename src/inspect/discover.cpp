#include "floodmark/discover.h"

#include "base/failure.h"
#include "base/unreachable.h"
#include "base/uri.h"
#include "connectors/registry.h"
#include "inspect/change_methods.h"
#include "inspect/distinct_names.h"
#include "inspect/likely_cursors.h"
#include "plan/tables/table_pattern.h"
#include "read/windows.h"

namespace floodmark {
namespace {

// SQLite lets a primary key hold NULL, and no strategy can match such a row by it.
bool key_holds_null(Source& source) {
  return std::ranges::any_of(source.info().key, [&source](const std::string& name) {
    return find_column(source.columns(), name)->type.loose && source.info().takes_sql &&
           has_row(source, {.where = source.info().quote(name) + " IS NULL"});
  });
}

// Returns a --select list, or none if the columns can be loaded as they are. The `not_keys` are put
// in parentheses, since a load never takes an expression as its key.
Names select_list(const Source& source, const Names& not_keys, const ConnectorKind* destination) {
  DistinctNames distinct(NameOf::kColumn, destination);
  for (const Column& column : source.columns()) distinct.reserve({"", column.name});
  Names items;
  bool is_needed = false;
  for (const Column& column : source.columns()) {
    const std::string name = distinct.take({"", column.name}).name;
    const std::string quoted = source.info().quote(column.name);
    const std::string value = contains(not_keys, column.name) ? "(" + quoted + ")" : quoted;
    const bool is_plain = name == column.name && value == quoted;
    items.push_back(is_plain ? value : value + " AS " + source.info().quote(name));
    is_needed = is_needed || !is_plain;
  }
  return is_needed ? items : Names{};
}

void examine(Connector& connector, const ConnectorKind* destination, ChangeMethods& methods,
             DiscoveredTable& table) {
  try {
    Relation relation = Relation::parse(connector.table_for(table.name, ""));
    relation.wants_sample = true;
    const auto source = connector.open_source(relation);
    source->schema({});
    if (!is_utf8(table.name + join(names_of(source->columns()))))
      refuse("its name or a column's is not UTF-8, which a run file cannot hold.");
    const TableFacts facts =
        source->statistics() != nullptr ? source->statistics()->facts() : TableFacts{};
    table.rows = facts.rows;
    table.bytes = facts.bytes;
    const bool drops_key = key_holds_null(*source);
    if (!drops_key) table.key = source->info().key;
    table.cursors = likely_cursors(*source, facts.indexed);
    table.select = select_list(*source, drops_key ? source->info().key : Names{}, destination);
    // A cursor would miss deletes, and updates that leave it alone.
    const bool can_mirror = !table.key.empty() && source->info().full_scan == Wholeness::kAlways;
    const bool takes_cdc =
        destination == nullptr || std::ranges::count(destination->system.strategies, kCdc) > 0;
    if (connector.traits().reads_log) {
      table.strategy = takes_cdc ? kCdc : kAppend;
    } else if (const TableDefaults own = connector.defaults_for(relation);
               source->fetching() != nullptr) {
      table.strategy = own.strategy;
    } else if (can_mirror && takes_cdc) {
      table.strategy = kCdc;
    }
    methods.advise(*source, table);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled || error.transient() || is_about_connecting(error))
      throw;
    table.problem = error.what();
  }
}

}  // namespace

std::vector<DiscoveredTable> discover(const DiscoverRequest& request, const Context& context) {
  const auto connector = make_connector(request.source_uri, context, "--source-uri");
  connector->reuse_connections();
  const TablePattern wanted(request.source_table.empty() ? every_table_at(request.source_uri)
                                                         : request.source_table);
  const TablePattern destination(request.dest_table);
  if (!TablePattern::is_in(request.dest_table))
    refuse("--dest-table needs a * for each table's name, as in 'raw.*'.");
  std::vector<ListedTable> catalog = catalog_of(*connector);
  std::erase_if(catalog, [&wanted](const ListedTable& table) {
    return table.kind == ListedTable::Kind::kPartition || !wanted.matches(table);
  });
  // A leading ${VARIABLE} hides the scheme, and may be set only when the run file is used.
  const bool knows_system = !request.dest_uri.empty() && !request.dest_uri.starts_with("${");
  const ConnectorKind* system = knows_system ? &kind_of(request.dest_uri) : nullptr;
  ChangeMethods methods(*connector, system);
  DistinctNames distinct(NameOf::kTable, system);
  for (const ListedTable& listed : catalog)
    distinct.reserve(destination.filled_with(listed.copy_name()));
  std::vector<DiscoveredTable> tables;
  for (const ListedTable& listed : catalog) {
    DiscoveredTable& table = tables.emplace_back(DiscoveredTable{
        TablePattern::literal(listed.name), listed.kind == ListedTable::Kind::kView});
    examine(*connector, system, methods, table);
    const TableName default_name = destination.filled_with(listed.copy_name());
    if (const TableName name = table.is_view ? default_name : distinct.take(default_name);
        name != default_name)
      table.dest_table = TablePattern::literal(name);
  }
  return tables;
}

}  // namespace floodmark
