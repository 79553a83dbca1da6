#include "connectors/delta/connector.h"

#include "connectors/delta/log.h"
#include "connectors/delta/table.h"
#include "connectors/lake/lake_destination.h"
#include "connectors/lake/parts_source.h"
#include "connectors/lake/path_connector.h"

namespace floodmark::delta {
namespace {

class DeltaConnector : public lake::PathConnector {
 public:
  DeltaConnector(const Uri& uri, const Context& context)
      : PathConnector(uri, context, std::string(kLogFolder)) {}

  std::unique_ptr<Source> open_source(const Relation& relation) override {
    return lake::open_lake_source(table_at(locate(relation.table, ErrorKind::kSource)));
  }

  std::unique_ptr<Destination> open_destination(const TableName& table) override {
    const Site site = locate(table, ErrorKind::kDestination);
    return lake::open_lake_destination(table_at(site), site.name);
  }

 private:
  static std::shared_ptr<lake::Lake> table_at(const Site& site) {
    site.address.options.refuse_unknown();
    return open_table(site.place, site.address.path);
  }
};

}  // namespace

System system() { return {"Delta Lake", {"delta"}, Wholeness::kIfVouched, every_strategy()}; }

std::shared_ptr<Connector> make_connector(const Uri& uri, const Context& context) {
  return std::make_shared<DeltaConnector>(uri, context);
}

}  // namespace floodmark::delta
