#include "connectors/registry.h"

#include <array>

#include "base/failure.h"
#include "connectors/clickhouse/connector.h"
#include "connectors/cratedb/connector.h"
#include "connectors/delta/connector.h"
#include "connectors/drivers/connector.h"
#include "connectors/duckdb/connector.h"
#include "connectors/files/connector.h"
#include "connectors/iceberg/connector.h"
#include "connectors/influxdb/connector.h"
#include "connectors/kafka/connector.h"
#include "connectors/libsql/connector.h"
#include "connectors/mongodb/connector.h"
#include "connectors/mysql/connector.h"
#include "connectors/postgres/connector.h"
#include "connectors/rest/connector.h"
#include "connectors/services/connectors.h"
#include "connectors/sqlite/connector.h"
#include "floodmark/connection.h"

namespace floodmark {
namespace {

// Returns the first kind that passes the filter and has this scheme.
template <typename Filter>
const ConnectorKind& with_scheme(std::string_view what, const std::string& scheme, Filter filter) {
  std::vector<std::string_view> schemes;
  std::vector<const ConnectorKind*> kinds;
  for (const ConnectorKind& kind : connector_kinds()) {
    if (filter(kind)) std::ranges::copy(kind.system.schemes, std::back_inserter(schemes));
    kinds.resize(schemes.size(), &kind);
  }
  return *kinds.at(choose(what, scheme, schemes));
}

// In s3+delta, the first part says where the table is, and the second what it is.
const ConnectorKind& kind_for(const Uri& uri) {
  using Holds = ConnectorKind::Holds;
  const ConnectorKind& first = with_scheme("scheme", uri.scheme, [](const auto&) { return true; });
  if (first.holds != Holds::kFiles || uri.driver.empty()) return first;
  return with_scheme("table format", uri.driver,
                     [](const ConnectorKind& kind) { return kind.holds == Holds::kTableFormat; });
}

}  // namespace

const std::vector<ConnectorKind>& connector_kinds() {
  static const std::vector kinds = {postgres::kind(),
                                    mysql::kind(),
                                    sqlite::kind(),
                                    duckdb::kind(),
                                    libsql::kind(),
                                    clickhouse::kind(),
                                    mongodb::kind(),
                                    cratedb::kind(),
                                    kafka::kind(),
                                    influxdb::kind(),
                                    drivers::postgres_kind(),
                                    drivers::other_kind(),
                                    files::kind(),
                                    delta::kind(),
                                    iceberg::kind(),
                                    rest::kind(),
                                    services::google_ads_kind(),
                                    services::dune_kind(),
                                    services::allium_kind()};
  return kinds;
}

const ConnectorKind& kind_of(std::string_view uri) { return kind_for(Uri::parse(uri)); }

std::string every_table_at(std::string_view uri) {
  const bool names_one_database = kind_of(uri).holds == ConnectorKind::Holds::kDatabases &&
                                  !ServerAddress::parse(Uri::parse(uri)).database.empty();
  return names_one_database ? "*" : "*.*";
}

std::vector<System> systems() {
  std::vector<System> all(connector_kinds().size());
  std::ranges::transform(connector_kinds(), all.begin(), &ConnectorKind::system);
  return all;
}

std::shared_ptr<Connector> make_connector(std::string_view uri, const Context& context,
                                          std::string_view what) {
  try {
    const Uri parsed = Uri::parse(uri);
    return kind_for(parsed).make(parsed, context);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", what, error.what());
  }
}

Connection::Connection(std::string_view uri, const Context& context, Mode mode)
    : connector_(make_connector(uri, context, "Connection")), mode_(mode) {
  if (mode == Mode::kReadWrite) connector_->expect_writes(*connector_);
}

}  // namespace floodmark
