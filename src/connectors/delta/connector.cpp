#include "connectors/delta/connector.h"

#include "connectors/delta/log.h"
#include "connectors/delta/table.h"
#include "lake/data_files_source.h"
#include "lake/lake_destination.h"
#include "lake/path_connector.h"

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
    const TablePath target = locate(table, ErrorKind::kDestination);
    return lake::open_lake_destination(table_at(target), target.name);
  }

 private:
  static std::shared_ptr<lake::TableFormat> table_at(const TablePath& target) {
    target.address.options.refuse_unknown();
    return open_table(target.store, target.address.path);
  }
};

}  // namespace

ConnectorKind kind() {
  return {{"Delta Lake", {"delta"}, Wholeness::kIfVouched, every_strategy()},
          connector_of<DeltaConnector>,
          ConnectorKind::Holds::kTableFormat,
          lake::without_forbidden_characters,
          nullptr,
          "",
          /*proves_unedited=*/true};
}

}  // namespace floodmark::delta
