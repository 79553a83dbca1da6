#include "connectors/mysql/client/settings.h"

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark::mysql {
namespace {

void take_tls(Settings& settings, UriOptions& options) {
  constexpr std::array<std::string_view, 5> kModes = {"disabled", "preferred", "required",
                                                      "verify_ca", "verify_identity"};
  settings.authority = options.take("ssl_ca").value_or("");
  settings.certificate = options.take("ssl_cert").value_or("");
  settings.key = options.take("ssl_key").value_or("");
  const std::string fallback = settings.authority.empty() ? "preferred" : "verify_identity";
  const std::size_t mode =
      choose("ssl_mode", lower(options.take("ssl_mode").value_or(fallback)), kModes);
  settings.tls = static_cast<TlsMode>(std::min(mode, static_cast<std::size_t>(TlsMode::kVerified)));
  if (settings.tls != TlsMode::kVerified) {
    if (!settings.authority.empty())
      refuse("ssl_ca is only used by ssl_mode=verify_identity. Drop one of them.");
    return;
  }
  // With no file of authorities, the client library trusts any certificate on a loopback address.
  if (settings.authority.empty()) settings.authority = trusted_authorities();
  if (settings.authority.empty())
    refuse("this machine has no file of trusted authorities. Give ssl_ca.");
}

}  // namespace

Settings Settings::parse(const ServerAddress& address) {
  UriOptions options(address);
  Settings settings{.endpoint = Endpoint::of(address),
                    .socket = options.take("unix_socket").value_or(""),
                    .user = address.user,
                    .password = address.password.value_or(""),
                    .database = address.database};
  if (settings.endpoint.port.empty()) settings.endpoint.port = "3306";
  take_tls(settings, options);
  constexpr std::array<std::string_view, 2> kZeroDates = {"error", "null"};
  settings.read.zero_dates_are_null =
      choose("zero_dates", options.take("zero_dates").value_or("error"), kZeroDates) == 1;
  constexpr std::array<std::string_view, 2> kWarnings = {"error", "allow"};
  settings.read.allows_warnings =
      choose("read_warnings", options.take("read_warnings").value_or("error"), kWarnings) == 1;
  const auto seconds = try_parse_integer(options.take("connect_timeout").value_or("0"));
  if (!seconds || !std::in_range<std::uint16_t>(*seconds))
    refuse("connect_timeout takes whole seconds.");
  settings.connect_seconds = static_cast<unsigned>(*seconds);
  options.take("charset");  // SQLAlchemy URIs have it. The connection always uses utf8mb4.
  options.finish("MySQL");
  return settings;
}

}  // namespace floodmark::mysql
