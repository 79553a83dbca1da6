#include "connectors/cratedb/connector.h"

#include "connectors/cratedb/destination.h"
#include "connectors/cratedb/source.h"
#include "connectors/cratedb/state_store.h"

namespace floodmark::cratedb {
namespace {

class CrateConnector : public Connector, TableCatalog {
 public:
  CrateConnector(const Uri& uri, const Context& context)
      : Connector(context), settings_(Settings::parse(uri)) {}

  std::unique_ptr<Source> open_source(const Relation& relation) override {
    return cratedb::open_source(settings_, context(), relation);
  }
  std::unique_ptr<Destination> open_destination(const TableName& table) override {
    return cratedb::open_destination(settings_, context(), table);
  }
  std::vector<TableName> loaded_tables() override {
    Session session(settings_, context(), ErrorKind::kDestination);
    return cratedb::loaded_tables(session);
  }
  TableCatalog* catalog() override { return this; }
  std::vector<ListedTable> list_tables() override {
    return Session(settings_, context(), ErrorKind::kSource).list_tables();
  }

 private:
  Settings settings_;
};

}  // namespace

ConnectorKind kind() {
  return {{"CrateDB",
           {"cratedb", "crate"},
           Wholeness::kAlways,
           every_strategy(),
           Atomicity::kConverges},
          connector_of<CrateConnector>,
          ConnectorKind::Holds::kDatabases};
}

}  // namespace floodmark::cratedb
