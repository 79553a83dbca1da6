#include "storage/address.h"

namespace floodmark::files {
namespace {

using Kind = Address::Kind;

constexpr auto kNowhere = std::string::npos;

Kind kind_of(const std::string& scheme) {
  static const std::map<std::string, Kind> kinds = {{"s3", Kind::kS3},     {"gs", Kind::kGcs},
                                                    {"az", Kind::kAzure},  {"http", Kind::kWeb},
                                                    {"https", Kind::kWeb}, {"sftp", Kind::kSftp}};
  const auto found = kinds.find(scheme);
  return found == kinds.end() ? Kind::kDisk : found->second;
}

void add_options(Options& options, const std::string& text) {
  for (const std::string& item : split(text, '&')) {
    const auto equals = item.find('=');
    if (equals != kNowhere) {
      options.set(item.substr(0, equals), decode_uri_part(item.substr(equals + 1)));
    } else if (!item.empty()) {
      options.set("format", item);
    }
  }
}

void take_server(Address& address, std::string& text) {
  // An SFTP password may hold a slash that was not escaped; a web path may hold an @.
  const auto at = text.rfind('@', address.kind == Kind::kWeb ? text.find('/') : kNowhere);
  if (at != kNowhere) {
    const auto colon = text.find(':');
    address.user = decode_uri_part(text.substr(0, std::min(colon, at)));
    if (colon < at) address.password = decode_uri_part(text.substr(colon + 1, at - colon - 1));
    text.erase(0, at + 1);
  }
  const auto slash = std::min(text.find('/'), text.size());
  address.server = expand_variables(text.substr(0, slash));
  text.erase(0, slash);
  const auto colon = address.server.rfind(':');
  if (address.server.empty() ||
      (colon != kNowhere && !address.server.ends_with(']') &&
       !std::ranges::all_of(address.server.substr(colon + 1), is_digit))) {
    refuse(
        "the URI has no host, or its port is not a number. Write "
        "{}://user:password@host:port/path, with special characters escaped.",
        address.scheme);
  }
}

}  // namespace

std::optional<std::string> Options::take(const std::string& name) {
  asked_.push_back(name);
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::string Options::taken() const {
  std::string text;
  for (const std::string& name : asked_) {
    if (values_.contains(name)) text += name + "=" + values_.at(name) + "&";
  }
  return text;
}

void Options::refuse_unknown() const {
  for (const auto& [name, value] : values_) {
    // The name is not repeated: in a mistyped URI it may be part of a secret.
    if (!contains(asked_, name))
      refuse("the URI has an option that does not apply here.{} It can take: {}.",
             suggestion(name, asked_), asked_.empty() ? "none" : join(asked_));
  }
}

std::string Address::take_fragment(const std::string& text) {
  const auto hash = text.rfind('#');
  if (hash == kNowhere) return text;
  // A # in a file's name is followed by its extension.
  const std::string fragment = text.substr(hash + 1);
  if (!std::ranges::all_of(fragment.substr(0, fragment.find_first_of("=&")), is_word_char))
    return text;
  add_options(options, fragment);
  return text.substr(0, hash);
}

Address Address::parse(const Uri& uri) {
  Address address{.kind = kind_of(uri.scheme), .scheme = uri.scheme};
  std::string text = address.take_fragment(uri.rest);
  if (const auto at = address.kind == Kind::kWeb ? text.find('?') : options_start(text);
      at != kNowhere) {
    if (address.kind == Kind::kWeb) {
      address.query = expand_variables(text.substr(at));
    } else {
      add_options(address.options, text.substr(at + 1));
    }
    text.erase(at);
  }
  if (!address.is_writable()) take_server(address, text);
  if (address.is_writable() && text.find('@') != kNowhere &&
      text.find(':') < std::min(text.find('@'), text.find('/')))
    refuse("a {} URI takes no user or password in front. Give credentials as options, after a ?.",
           uri.scheme);
  address.path = address.kind == Kind::kWeb ? expand_variables(text) : decode_uri_part(text);
  return address;
}

std::optional<Place> place_of(const std::string& url) {
  static const std::map<std::string, std::string> schemes = {
      {"s3", "s3"}, {"s3a", "s3"},  {"s3n", "s3"},   {"gs", "gs"},   {"gcs", "gs"},
      {"az", "az"}, {"abfs", "az"}, {"abfss", "az"}, {"wasb", "az"}, {"wasbs", "az"}};
  if (url.starts_with('/')) return Place{.path = url};
  const auto colon = url.find(":/");
  const auto start = colon == kNowhere ? kNowhere : url.find_first_not_of('/', colon + 1);
  if (start == kNowhere) return std::nullopt;
  const std::string scheme = lower(url.substr(0, colon));
  if (scheme == "file") return Place{.path = url.substr(start - 1)};
  if (!schemes.contains(scheme)) return std::nullopt;
  Place place{kind_of(schemes.at(scheme)), schemes.at(scheme) + "://", url.substr(start)};
  // Azure's are container@account.dfs.core.windows.net/path.
  const auto slash = std::min(place.path.find('/'), place.path.size());
  if (const auto at = place.path.find('@'); place.kind == Kind::kAzure && at < slash) {
    place.account = place.path.substr(at + 1, std::min(place.path.find('.', at), slash) - at - 1);
    place.path.erase(at, slash - at);
  }
  return place;
}

std::shared_ptr<ObjectStore> open_store(Address& address, const Context& context, ErrorKind kind) {
  if (address.kind == Kind::kDisk) return open_disk(address.scheme == "mmap", context, kind);
  return address.is_writable() ? open_bucket(address, context, kind)
                               : open_server(address, context, kind);
}

}  // namespace floodmark::files
