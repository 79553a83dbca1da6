#include "connectors/delta/connector.h"

#include "connectors/delta/log.h"
#include "connectors/delta/partition_values.h"
#include "connectors/delta/table.h"
#include "lake/data_files_source.h"
#include "lake/path_connector.h"
#include "lake/write/lake_destination.h"
#include "lake/write/maintenance.h"

namespace floodmark::delta {
namespace {

class DeltaConnector : public lake::PathConnector, Maintenance {
 public:
  DeltaConnector(const Uri& uri, const Context& context)
      : PathConnector(uri, context, std::string(kLogFolder)) {
    if (is_standard()) refuse("a Delta table is a folder, so its path cannot be -.");
  }

  std::unique_ptr<Source> open_source(const Relation& relation) override {
    return lake::open_lake_source(table_at(locate(relation.table, ErrorKind::kSource)));
  }

  std::unique_ptr<Destination> open_destination(const TableName& table) override {
    const TablePath target = locate(table, ErrorKind::kDestination);
    return lake::open_lake_destination(table_at(target), target.name);
  }

  Maintenance* maintenance() override { return this; }
  MaintainedTable maintain(const TableName& table, bool is_dry_run) override {
    return lake::maintain(*table_at(locate(table, ErrorKind::kDestination)), is_dry_run);
  }

 private:
  static std::shared_ptr<lake::TableFormat> table_at(TablePath target) {
    constexpr std::array<std::string_view, 2> kChoices = {"true", "false"};
    files::Options& given = target.address.options;
    const TableOptions options{
        .zone = given.take("timezone").value_or(""),
        .enables_vectors = choose("deletion_vectors",
                                  given.take("deletion_vectors").value_or("false"), kChoices) == 0};
    given.refuse_unknown();
    if (!options.zone.empty()) check_zone(options.zone);
    return open_table(target.store, target.address.path, options);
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
