#include "connectors/drivers/connector.h"

#include "base/failure.h"
#include "base/secrets.h"
#include "base/server_options.h"
#include "connectors/drivers/connection.h"
#include "connectors/drivers/watched_driver.h"

namespace floodmark::drivers {
namespace {

bool is_secret(const std::string& name) {
  return std::ranges::any_of(Names{"pass", "pwd", "token", "secret", "key", "credential"},
                             [&](const std::string& part) { return contains(lower(name), part); });
}

// Returns the value only if the option is known to name the database. Any other may be a secret.
std::string location_part(const std::string& name, const std::string& value) {
  const std::string last = lower(name.substr(name.rfind('.') + 1));
  if (last != "uri")
    return contains(Names{"dsn", "server", "servername", "host", "port", "database", "db", "dbq",
                          "path", "account", "project_id", "dataset_id"},
                    last)
               ? value
               : "";
  const std::string address = value.substr(0, options_start(value));
  return contains(address, "=") ? "" : address.substr(address.rfind('@') + 1);
}

Settings settings_of(const Uri& uri) {
  const ServerAddress address = ServerAddress::parse(uri);
  UriOptions options(address);
  const bool is_odbc = uri.scheme == "odbc";
  Settings settings{.dialect = options.take("dialect").value_or(""), .options = options.take_all()};
  if (!settings.dialect.empty()) check_dialect(settings.dialect);
  if (!address.database.empty() || address.hosts.size() > 1 ||
      (!address.hosts.empty() && !address.ports[0].empty()))
    refuse("write {}, with the driver's own options.",
           is_odbc ? "odbc://DSN, or odbc://?Driver=...&Server=..." : "adbc://?driver=...&uri=...");
  if (!address.hosts.empty() && !address.hosts[0].empty())
    settings.options.emplace_back(is_odbc ? "DSN" : "driver", address.hosts[0]);
  if (address.user) settings.options.emplace_back(is_odbc ? "UID" : "username", *address.user);
  if (address.password)
    settings.options.emplace_back(is_odbc ? "PWD" : "password", *address.password);
  Names parts;
  for (const auto& [name, value] : settings.options) {
    if (is_secret(name) && !value.empty()) settings.secrets.push_back(value);
    if (const std::string part = is_secret(name) ? "" : location_part(name, value); !part.empty())
      parts.push_back(part);
  }
  settings.location = redact(uri.scheme + "://" + join(parts, "/"));
  return settings;
}

class DriverConnector : public SqlConnector {
 public:
  DriverConnector(const Uri& uri, const Context& context)
      : SqlConnector(context),
        settings_(settings_of(uri)),
        open_(uri.scheme == "odbc" ? open_odbc : open_adbc) {}

  std::unique_ptr<SqlConnection> connect(Purpose purpose) override {
    auto driver = open_watched(open_, settings_, context(), purpose);
    const std::string dialect =
        lower(settings_.dialect.empty() ? driver->vendor() : settings_.dialect);
    if (dialect == "postgresql") return postgres_connection(std::move(driver), purpose);
    return standard_connection(std::move(driver), dialect);
  }

  // This is the strictest common limit.
  NameRules name_rules() const override { return {.max_bytes = 63}; }

 private:
  Settings settings_;
  OpenDriver open_;
};

}  // namespace

ConnectorKind postgres_kind() {
  return {{"ADBC or ODBC to PostgreSQL", {"adbc", "odbc"}, Wholeness::kAlways, every_strategy()},
          connector_of<DriverConnector>};
}

ConnectorKind other_kind() {
  return {{"ADBC or ODBC to others",
           {"adbc", "odbc"},
           Wholeness::kAlways,
           {kReplace, kAppend},
           Atomicity::kRows},
          connector_of<DriverConnector>};
}

}  // namespace floodmark::drivers
