#include "connectors/iceberg/catalog/storage.h"

#include "data/number_text.h"
#include "lake/table_format.h"

namespace floodmark::iceberg {
namespace {

using files::FileEntry;
using Store = std::shared_ptr<files::ObjectStore>;

// Returns the first value whose key begins so. Azure's keys end in the account.
std::optional<std::string> config_value(const Json& config, std::string_view start) {
  for (const auto& [key, value] : config.items()) {
    if (value.is_string() && key.starts_with(start) &&
        (key.size() == start.size() || start.ends_with('.')))
      return value;
  }
  return std::nullopt;
}

bool is_vended(const Json& config) {
  return config_value(config, "s3.access-key-id") || config_value(config, "gcs.oauth2.token") ||
         config_value(config, "adls.sas-token.");
}

// Moves on to a new store before the credentials that the catalog gave expire.
class RenewedStore : public files::ObjectStore {
 public:
  RenewedStore(const Store& first, ErrorKind kind, const Json& config, std::function<Json()> renew,
               std::function<Store(const Json&)> connect)
      : ObjectStore(first->context(), kind, first->url("")),
        renew_(std::move(renew)),
        connect_(std::move(connect)),
        stores_{first},
        renew_at_(halfway_to_expiry(config)) {}

  std::optional<FileEntry> stat(const std::string& path) override { return current().stat(path); }
  std::vector<FileEntry> list(const std::string& folder, files::Depth depth) override {
    return current().list(folder, depth);
  }
  std::shared_ptr<arrow::io::RandomAccessFile> open(const FileEntry& file) override {
    return current().open(file);
  }
  std::unique_ptr<files::Upload> create(const std::string& path) override {
    return current().create(path);
  }
  void remove(const std::string& path) override { current().remove(path); }
  void remove_empty_partitions(const std::string& folder) override {
    current().remove_empty_partitions(folder);
  }

 private:
  // That leaves time for a transfer that has begun. Credentials of no stated age get ten minutes.
  static std::int64_t halfway_to_expiry(const Json& config) {
    constexpr std::int64_t kAssumedMilliseconds = std::int64_t{20} * 60 * 1000;
    const std::int64_t now = lake::now_in_milliseconds();
    std::int64_t expiry = now + kAssumedMilliseconds;
    for (const char* key : {"s3.session-token-expires-at-ms", "gcs.oauth2.token-expires-at",
                            "adls.sas-token-expires-at-ms."})
      expiry = try_parse_integer(config_value(config, key).value_or("")).value_or(expiry);
    return now + std::max<std::int64_t>((std::max(expiry, now) - now) / 2, 1000);
  }

  ObjectStore& current() {
    const std::scoped_lock lock(mutex_);
    if (lake::now_in_milliseconds() >= renew_at_) {
      const Json config = renew_();
      stores_.push_back(connect_(config));
      renew_at_ = halfway_to_expiry(config);
    }
    return *stores_.back();
  }

  std::function<Json()> renew_;
  std::function<Store(const Json&)> connect_;
  std::mutex mutex_;
  std::vector<Store> stores_;  // An upload may still be using an earlier one.
  std::int64_t renew_at_;
};

}  // namespace

files::Place place_at(const std::string& url) {
  const auto place = files::place_of(url);
  if (!place)
    refuse(
        "an Iceberg table has files at {}, which is not a disk, S3, Google Cloud Storage or Azure.",
        excerpt(url, 200));
  return *place;
}

Storage::Storage(UriOptions& options, Context context) : context_(std::move(context)) {
  for (const char* name :
       {"access_key_id", "secret_access_key", "session_token", "region", "endpoint_url",
        "anonymous", "credentials_path", "account_name", "account_key", "sas_token"}) {
    if (auto value = options.take(name)) given_[name] = *std::move(value);
  }
  const bool is_secure = options.take_switch("use_ssl").value_or(true);
  if (const auto endpoint = options.take("endpoint"))
    given_["endpoint_url"] =
        contains(*endpoint, "://") ? *endpoint : (is_secure ? "https://" : "http://") + *endpoint;
}

std::optional<std::string> Storage::given(const std::string& name) const {
  return given_.contains(name) ? std::optional(given_.at(name)) : std::nullopt;
}

bool Storage::has_credentials() const {
  return given("access_key_id") || given("anonymous") || given("credentials_path") ||
         given("account_key") || given("sas_token");
}

Store Storage::connect(const files::Place& place, ErrorKind kind, const Json& config) const {
  using Kind = files::Address::Kind;
  files::Address address{.kind = place.kind};
  const auto adopt = [&](const std::string& option, const std::string& key) {
    if (const auto value = config_value(config, key)) address.options.set(option, *value);
  };
  if (place.kind == Kind::kS3) {
    adopt("region", "client.region");
    adopt("region", "s3.region");
    adopt("endpoint_url", "s3.endpoint");
  }
  if (!has_credentials()) {
    adopt("access_key_id", "s3.access-key-id");
    adopt("secret_access_key", "s3.secret-access-key");
    adopt("session_token", "s3.session-token");
    adopt("access_token", "gcs.oauth2.token");
    adopt("sas_token", "adls.sas-token.");
    // A token of the user's own is not sent where the catalog says.
    if (config_value(config, "gcs.oauth2.token")) adopt("endpoint_url", "gcs.service.host");
  }
  if (!place.account.empty()) address.options.set("account_name", place.account);
  for (const auto& [name, value] : given_) address.options.set(name, value);
  return open_store(address, context_, kind);
}

Store Storage::open(const std::string& url, ErrorKind kind, const Json& config,
                    std::function<Json()> renew) {
  const files::Place place = place_at(url);
  if (place.kind == files::Address::Kind::kDisk) return connect(place, kind, config);
  if (!has_credentials() && is_vended(config))
    return std::make_shared<RenewedStore>(connect(place, kind, config), kind, config,
                                          std::move(renew),
                                          [storage = *this, place, kind](const Json& fresh) {
                                            return storage.connect(place, kind, fresh);
                                          });
  Store& store = buckets_[fmt::format("{} {} {} {}", place.root, place.account,
                                      static_cast<int>(kind), config.dump())];
  if (!store) store = connect(place, kind, config);
  return store;
}

}  // namespace floodmark::iceberg
