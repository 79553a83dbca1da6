#include "floodmark/maintain.h"

#include "base/failure.h"
#include "connectors/registry.h"

namespace floodmark {

std::vector<MaintainedTable> maintain(const MaintainRequest& request, const Context& context) {
  if (request.dest_uri.empty()) refuse("say which tables to maintain, with --dest-uri.");
  const auto connector = make_connector(request.dest_uri, context, "--dest-uri");
  Maintenance* lake = connector->maintenance();
  if (lake == nullptr)
    refuse("only Delta Lake and Iceberg tables need maintaining, and --dest-uri names neither.");
  std::vector<MaintainedTable> reports;
  for (const TableName& table :
       request.dest_table.empty()
           ? connector->loaded_tables()
           : std::vector{TableName::parse(connector->table_for(request.dest_table, ""))})
    reports.push_back(lake->maintain(table, request.dry_run));
  return reports;
}

}  // namespace floodmark
