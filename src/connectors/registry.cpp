#include "connectors/registry.h"

#include <array>

#include "connectors/clickhouse/connector.h"
#include "connectors/delta/connector.h"
#include "connectors/drivers/connector.h"
#include "connectors/duckdb/connector.h"
#include "connectors/files/connector.h"
#include "connectors/influxdb/connector.h"
#include "connectors/kafka/connector.h"
#include "connectors/libsql/connector.h"
#include "connectors/mongodb/connector.h"
#include "connectors/mysql/connector.h"
#include "connectors/postgres/connector.h"
#include "connectors/sqlite/connector.h"
#include "core/failure.h"
#include "floodmark/connection.h"

namespace floodmark {
namespace {

struct Entry {
  System (*system)();
  std::shared_ptr<Connector> (*make)(const Uri&, const Context&);
};

constexpr std::array kEntries = {
    Entry{postgres::system, postgres::make_connector},
    Entry{mysql::system, mysql::make_connector},
    Entry{sqlite::system, sqlite::make_connector},
    Entry{duckdb::system, duckdb::make_connector},
    Entry{libsql::system, libsql::make_connector},
    Entry{clickhouse::system, clickhouse::make_connector},
    Entry{mongodb::system, mongodb::make_connector},
    Entry{kafka::system, kafka::make_connector},
    Entry{influxdb::system, influxdb::make_connector},
    Entry{drivers::postgres_system, drivers::make_connector},
    Entry{drivers::other_system, drivers::make_connector},
    Entry{files::system, files::make_connector},
    Entry{delta::system, delta::make_connector},
};

const Entry& entry_for_scheme(const std::string& scheme) {
  Names schemes;
  std::vector<const Entry*> entries;
  for (const Entry& entry : kEntries) {
    std::ranges::copy(entry.system().schemes, std::back_inserter(schemes));
    entries.resize(schemes.size(), &entry);
  }
  return *entries.at(
      choose("scheme", scheme, std::vector<std::string_view>(schemes.begin(), schemes.end())));
}

// In s3+delta, the first part says where the table is, and the second what it is.
const Entry& entry_for(const Uri& uri) {
  const Entry& entry = entry_for_scheme(uri.scheme);
  if (entry.make != files::make_connector || uri.driver.empty()) return entry;
  choose("table format", uri.driver, std::array<std::string_view, 1>{"delta"});
  return entry_for_scheme("delta");
}

}  // namespace

System system_of(std::string_view uri) { return entry_for(Uri::parse(uri)).system(); }

std::vector<System> systems() {
  std::vector<System> all(kEntries.size());
  std::ranges::transform(kEntries, all.begin(), [](const Entry& entry) { return entry.system(); });
  return all;
}

std::shared_ptr<Connector> make_connector(std::string_view uri, const Context& context,
                                          std::string_view what) {
  try {
    const Uri parsed = Uri::parse(uri);
    return entry_for(parsed).make(parsed, context);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", what, error.what());
  }
}

Connection::Connection(std::string_view uri, const Context& context, Mode mode)
    : connector_(make_connector(uri, context, "Connection")), mode_(mode) {
  if (mode == Mode::kReadWrite) connector_->expect_writes(*connector_);
}

}  // namespace floodmark
