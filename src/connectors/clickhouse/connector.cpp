#include "connectors/clickhouse/connector.h"

#include "connectors/clickhouse/destination.h"
#include "connectors/clickhouse/source.h"
#include "connectors/clickhouse/state_store.h"

namespace floodmark::clickhouse {
namespace {

class ClickHouseConnector : public Connector, TableCatalog {
 public:
  ClickHouseConnector(const Uri& uri, const Context& context)
      : Connector(context), settings_(Settings::parse(uri)) {}

  std::unique_ptr<Source> open_source(const Relation& relation) override {
    return clickhouse::open_source(settings_, context(), relation);
  }
  std::unique_ptr<Destination> open_destination(const TableName& table) override {
    return clickhouse::open_destination(settings_, context(), table);
  }
  std::vector<TableName> loaded_tables() override {
    return clickhouse::loaded_tables(settings_, context());
  }
  TableCatalog* catalog() override { return this; }
  std::vector<ListedTable> list_tables() override {
    return Session(settings_, context(), Purpose::kSource).list_tables();
  }

 private:
  Settings settings_;
};

}  // namespace

ConnectorKind kind() {
  return {{"ClickHouse",
           {"clickhouse"},
           Wholeness::kAlways,
           {kReplace, kAppend, kMerge, kUpsert, kDeleteInsert, kCdc},
           Atomicity::kConverges},
          connector_of<ClickHouseConnector>,
          ConnectorKind::Holds::kDatabases};
}

}  // namespace floodmark::clickhouse
