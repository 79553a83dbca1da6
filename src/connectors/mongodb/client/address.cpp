#include "connectors/mongodb/client/address.h"

#include <mutex>

#include "base/failure.h"
#include "base/server_options.h"
#include "connectors/mongodb/client/document.h"

namespace floodmark::mongodb {
namespace {

constexpr std::int32_t kWeekInMilliseconds = 604'800'000;
constexpr std::chrono::milliseconds kLongestConnect{10'000};

// These options of other tools come with a pasted URI, and change no document.
bool is_for_other_clients(const std::string& name) {
  static const Names names = {"maxconnecting", "maxlifetimems", "servermonitoringmode", "timeoutms",
                              "uuidrepresentation"};
  return contains(names, lower(name)) || name.starts_with("3t.");
}

// The library would ignore an unknown option.
void check_option(const std::string& name) {
  const char* text = name.c_str();
  static const Names others = {
      "authmechanism",     "authmechanismproperties", "authsource",         "compressors",
      "gssapiservicename", "readconcernlevel",        "readpreferencetags", "w"};
  if (!mongoc_uri_option_is_int32(text) && !mongoc_uri_option_is_bool(text) &&
      !mongoc_uri_option_is_utf8(text) && !contains(others, lower(name)))
    refuse("the URI has an option that MongoDB does not know.");
}

void set_timeouts(mongoc_uri_t* uri, std::chrono::milliseconds stall_timeout) {
  // StallWatch replaces this timeout, since an aggregation may be silent for long.
  if (!mongoc_uri_has_option(uri, MONGOC_URI_SOCKETTIMEOUTMS))
    mongoc_uri_set_option_as_int32(uri, MONGOC_URI_SOCKETTIMEOUTMS, kWeekInMilliseconds);
  if (!mongoc_uri_has_option(uri, MONGOC_URI_CONNECTTIMEOUTMS))
    mongoc_uri_set_option_as_int32(
        uri, MONGOC_URI_CONNECTTIMEOUTMS,
        static_cast<std::int32_t>(std::min(kLongestConnect, stall_timeout).count()));
  const Owned<mongoc_write_concern_t> concern(
      mongoc_write_concern_copy(mongoc_uri_get_write_concern(uri)), mongoc_write_concern_destroy);
  if (mongoc_write_concern_get_wtimeout_int64(concern.get()) == 0)
    mongoc_write_concern_set_wtimeout_int64(
        concern.get(), std::min<std::int64_t>(stall_timeout.count(), kWeekInMilliseconds));
  mongoc_uri_set_write_concern(uri, concern.get());
}

}  // namespace

Address Address::parse(const Uri& uri, const ServerAddress& parts, const Context& context) {
  static std::once_flag once;
  std::call_once(once, [] {
    // Otherwise each process leaves a file in /dev/shm, and warns if its pid already has one.
    setenv("MONGOC_DISABLE_SHM", "1", 0);
    mongoc_init();
    mongoc_log_set_handler(nullptr, nullptr);
  });

  Names hosts;
  for (std::size_t i = 0; i < parts.hosts.size(); ++i)
    hosts.push_back(Endpoint{parts.hosts[i], parts.ports[i]}.text());
  Names options;
  for (const auto& [name, value] : parts.options) {
    if (is_for_other_clients(name)) continue;
    check_option(name);
    options.push_back(name + "=" + percent_encode(value));
  }
  const std::string scheme =
      contains(split(uri.driver, '+'), "srv") ? "mongodb+srv://" : "mongodb://";
  const std::string login =
      parts.user ? percent_encode(*parts.user) +
                       (parts.password ? ":" + percent_encode(*parts.password) : "") + "@"
                 : "";
  const std::string servers = (hosts.empty() ? "localhost" : join(hosts, ",")) + "/";
  const std::string text = scheme + login + servers + percent_encode(parts.database) +
                           (options.empty() ? "" : "?" + join(options, "&"));
  Address address{{mongoc_uri_new_with_error(text.c_str(), nullptr), mongoc_uri_destroy},
                  scheme + servers + parts.database,
                  parts.database};
  mongoc_uri_t* parsed = address.uri.get();
  if (parsed == nullptr)
    refuse("the URI is not valid for MongoDB. Check its hosts and the values of its options.");
  if (!mongoc_write_concern_is_acknowledged(mongoc_uri_get_write_concern(parsed)))
    refuse("with w=0, a failed write would go unnoticed. Remove it from the URI.");
  set_timeouts(parsed, context.stall_timeout);
  if (mongoc_uri_get_tls(parsed) && !mongoc_uri_has_option(parsed, MONGOC_URI_TLSCAFILE) &&
      !trusted_authorities().empty())
    mongoc_uri_set_option_as_utf8(parsed, MONGOC_URI_TLSCAFILE, trusted_authorities().c_str());
  return address;
}

TableName Address::resolve(const TableName& collection) const {
  if (collection.schema.empty() && database.empty())
    refuse("collection {0} is in no database. Name one in the URI, or write database.{0}.",
           collection.name);
  return {collection.schema.empty() ? database : collection.schema, collection.name};
}

}  // namespace floodmark::mongodb
