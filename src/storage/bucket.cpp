// S3, Google Cloud Storage and Azure Blob Storage, through Arrow's file systems.
#include <arrow/filesystem/azurefs.h>
#include <arrow/filesystem/gcsfs.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/util/key_value_metadata.h>

#include <cstdlib>

#include "base/file.h"
#include "base/server_options.h"
#include "net/curl.h"
#include "storage/address.h"
#include "storage/put_if_absent.h"
#include "storage/sdk_call.h"
#include "storage/sdk_streams.h"

namespace floodmark::files {
namespace {

namespace afs = arrow::fs;

using Opened = arrow::Result<std::shared_ptr<afs::FileSystem>>;

struct Endpoint {
  std::string scheme = "https";
  std::string host;  // Empty means the provider's default.
};

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

Endpoint endpoint_of(const std::optional<std::string>& url) {
  if (!url) return {};
  const auto separator = url->find("://");
  if (separator == std::string::npos || !url->starts_with("http") || contains(*url, "@"))
    refuse("endpoint_url must be like https://host:port.");
  return {url->substr(0, separator),
          url->substr(separator + 3, url->find_last_not_of('/') - separator - 2)};
}

FileEntry entry_of(const afs::FileInfo& info) {
  // A listing may give the time more finely than a question about one file does.
  const auto second = std::chrono::floor<std::chrono::seconds>(info.mtime()).time_since_epoch();
  return {info.path(), info.size(), std::to_string(second.count()), info.IsDirectory(),
          second.count()};
}

bool is_timeout(std::string_view message) { return contains(message, "curlCode: 28"); }

class Bucket : public ObjectStore {
 public:
  using ObjectStore::ObjectStore;

  // Runs `request` on the file system, and unwraps the Arrow Result or Status that it returns.
  template <typename Request>
  auto ask(std::string_view action, const std::string& path, const Request& request) {
    context().cancel.throw_if_cancelled();
    SdkCall call(context(), 1);
    if (!system_) {
      Opened opened = connect(path.substr(0, path.find('/')));
      system_ = unless_stalled(call, opened, "reach", path);
    }
    auto outcome = request(*system_);
    has_answered_ = has_answered_ || outcome.ok();
    return unless_stalled(call, outcome, action, path);
  }

  std::optional<FileEntry> stat(const std::string& path) override {
    const afs::FileInfo info =
        ask("read", path, [&](afs::FileSystem& system) { return system.GetFileInfo(path); });
    return info.type() == afs::FileType::NotFound ? std::nullopt : std::optional(entry_of(info));
  }

  std::vector<FileEntry> list(const std::string& folder, Depth depth) override {
    std::vector<FileEntry> files;
    for (const afs::FileInfo& info : entries(folder, depth)) {
      if (info.IsFile()) files.push_back(entry_of(info));
    }
    return files;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const FileEntry& file) override {
    return watched(ask("read", file.path,
                       [&](afs::FileSystem& system) { return system.OpenInputFile(file.path); }),
                   context());
  }

  std::string content_id(const FileEntry& file) override {
    const auto metadata = must(open(file)->ReadMetadata(), "read", file.path);
    for (const char* name : {"md5Hash", "Content-Hash", "ETag", "etag"}) {
      if (metadata && !metadata->Get(name).ValueOr("").empty()) return *metadata->Get(name);
    }
    return ObjectStore::content_id(file);
  }

  std::unique_ptr<Upload> create(const std::string& path) override {
    return std::make_unique<Object>(*this, path);
  }
  bool put_if_absent(const std::string& path, std::string_view bytes) override {
    return put_if_absent_by_listing(*this, path, bytes);
  }

  void remove(const std::string& path) override {
    try {
      ask("remove", path, [&](afs::FileSystem& system) { return system.DeleteFile(path); });
    } catch (const Error& error) {
      if (error.transient() || stat(path)) throw;
    }
  }

  void remove_empty_partitions(const std::string& folder) override {
    for (const afs::FileInfo& info : entries(folder, Depth::kFolder)) {
      if (!info.IsDirectory() || !contains(info.base_name(), "=")) continue;
      if (!list(info.path(), Depth::kTree).empty()) {
        remove_empty_partitions(info.path());
      } else if (stat(info.path())) {
        ask("remove a folder in", folder,
            [&](afs::FileSystem& system) { return system.DeleteDir(info.path()); });
      }
    }
  }

 protected:
  virtual Opened connect(const std::string& bucket) = 0;
  // Whether an aborted stream leaves the object as it was. If not, an object is written under
  // another name and then copied.
  virtual bool writes_atomically() const { return false; }

 private:
  class Object : public Upload {
   public:
    Object(Bucket& bucket, std::string path)
        : bucket_(bucket),
          path_(std::move(path)),
          written_(bucket.writes_atomically()
                       ? path_
                       : fmt::format("{}/.floodmark-{}.{}", path_.substr(0, path_.rfind('/')),
                                     random_id(), file_name(path_))),
          stream_(bucket.ask("write", path_, [this](afs::FileSystem& system) {
            return system.OpenOutputStream(written_);
          })) {}
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;
    // Unless aborted, the stream would publish a partial object. A cancelled run cleans up too.
    ~Object() override {
      const Context uncancelled{.stall_timeout = bucket_.context().stall_timeout};
      const SdkCall call(uncancelled, 1);
      if (!stream_->closed()) std::ignore = stream_->Abort();
      if (written_ != path_) std::ignore = bucket_.system_->DeleteFile(written_);
    }

    std::shared_ptr<arrow::io::OutputStream> stream() override {
      return watched(stream_, bucket_.context());
    }

    void finish() override {
      bucket_.ask("write", path_, [this](afs::FileSystem& system) {
        ARROW_RETURN_NOT_OK(stream_->Close());
        return written_ == path_ ? arrow::Status::OK() : system.CopyFile(written_, path_);
      });
    }

   private:
    Bucket& bucket_;
    std::string path_;
    std::string written_;
    std::shared_ptr<arrow::io::OutputStream> stream_;
  };

  afs::FileInfoVector entries(const std::string& folder, Depth depth) {
    afs::FileSelector selector;
    selector.base_dir = folder;
    selector.allow_not_found = true;
    selector.recursive = depth == Depth::kTree;
    return ask("list", folder,
               [&](afs::FileSystem& system) { return system.GetFileInfo(selector); });
  }

  template <typename Outcome>
  auto unless_stalled(SdkCall& call, Outcome& outcome, std::string_view action,
                      const std::string& path) -> decltype(must(std::move(outcome), action, path)) {
    const arrow::Status status = arrow::ToStatus(outcome);
    // S3 is listed on Arrow's own threads, where the SDK's timeout applies in place of the call's.
    if (!status.ok() && (call.stalls() > 0 || is_timeout(status.message())))
      fail_stalled(error_kind(), has_answered_,
                   fmt::format("cannot {} {}: {}.", action, url(path), call.silence().complaint()));
    return must(std::move(outcome), action, path);
  }

  std::shared_ptr<afs::FileSystem> system_;
  bool has_answered_ = false;
};

// Retries for six seconds, unless the attempts themselves take the whole stall timeout.
class S3Retries : public afs::S3RetryStrategy {
 public:
  bool ShouldRetry(const AWSErrorDetail& error, std::int64_t retries) override {
    constexpr std::int64_t kMostRetries = 30;
    const SdkCall* call = SdkCall::current();
    const bool may_go_on = call != nullptr ? call->may_try_again() : !is_timeout(error.message);
    const bool is_starting = error.exception_name == "XMinioServerNotInitialized";
    return may_go_on && retries < kMostRetries && (error.should_retry || is_starting);
  }
  std::int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail& /*error*/,
                                             std::int64_t /*retries*/) override {
    constexpr std::int64_t kMilliseconds = 200;
    return kMilliseconds;
  }
};

class S3 : public Bucket {
 public:
  S3(Options& options, const Context& context, ErrorKind kind)
      : Bucket(context, kind, "s3://"),
        key_(options.take("access_key_id")),
        secret_(options.take("secret_access_key")),
        token_(options.take("session_token")),
        region_(options.take("region")),
        anonymous_(options.take("anonymous") == "true") {
    auto url = options.take("endpoint_url");
    for (const char* name : {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"})
      url = url ? url : variable(name);
    endpoint_ = endpoint_of(url);
    if (key_.has_value() != secret_.has_value())
      refuse("give both access_key_id and secret_access_key, or neither.");
    for (const char* name : {"AWS_REGION", "AWS_DEFAULT_REGION"})
      region_ = region_ ? region_ : variable(name);
  }

  // Arrow's file system drops the condition, so this request is made by hand.
  bool put_if_absent(const std::string& path, std::string_view bytes) override {
    Curl curl(context());
    begin_request(curl, path);
    curl.set(CURLOPT_CUSTOMREQUEST, "PUT");
    curl.set(CURLOPT_POSTFIELDS, bytes.data());
    curl.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(bytes.size()));
    curl.add_header("Content-Type: application/json");
    curl.add_header("If-None-Match: *");
    curl.expect_answer();
    const CURLcode code =
        curl.perform([](std::string_view) {}, error_kind(), "cannot write " + url(path));
    const auto status = curl.info<long>(CURLINFO_RESPONSE_CODE);
    if (code != CURLE_OK) fail_to("write", path, curl_easy_strerror(code), Persistence::kTransient);
    if (status == 200 || status == 409 || status == 412) return status == 200;
    fail_to("write", path, fmt::format("the store answered {} to a conditional PUT", status),
            status >= 500 && status != 501 ? Persistence::kTransient : Persistence::kPermanent);
  }

 private:
  bool writes_atomically() const override { return true; }

  std::string default_host(const afs::S3Options& options) const {
    if (!endpoint_.host.empty()) return endpoint_.host;
    return fmt::format("s3.{}.amazonaws.com{}", options.region,
                       options.region.starts_with("cn-") ? ".cn" : "");
  }

  // Starts a signed request for the object. It goes to the URL that the SDK uses, since the SDK
  // knows each AWS partition's domain and the user's configuration.
  void begin_request(Curl& curl, const std::string& path) {
    afs::S3Options options;
    std::string root;
    ask("write", path, [&](afs::FileSystem& system) {
      options = static_cast<afs::S3FileSystem&>(system).options();
      auto info = system.GetFileInfo(path);
      root = SdkCall::current()->head_url();
      return info;
    });
    const std::string key = path.substr(path.find('/'));
    // In a program that loaded libcurl before floodmark, the SDK's requests cannot be seen.
    if (root.empty())
      root = fmt::format("{}://{}/{}", endpoint_.scheme, default_host(options), path);
    for (auto left = std::ranges::count(key, '/'); left > 0; --left) root.erase(root.rfind('/'));
    curl.begin(root + percent_encode(key, "/"));
    if (anonymous_) return;
    const SdkCall renewing_credentials(context(), 1);
    curl.set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", options.region).c_str());
    curl.set(CURLOPT_USERNAME, options.GetAccessKey().c_str());
    curl.set(CURLOPT_PASSWORD, options.GetSecretKey().c_str());
    if (!options.GetSessionToken().empty())
      curl.add_header("x-amz-security-token: " + options.GetSessionToken());
  }

  Opened connect(const std::string& bucket) override {
    static const arrow::Status trusts =
        afs::Initialize({.tls_ca_file_path = trusted_authorities()});
    ARROW_RETURN_NOT_OK(trusts);
    ARROW_RETURN_NOT_OK(afs::EnsureS3Initialized());
    Opened system = make_system(bucket);
    // This is registered last, so that it runs before Arrow's new statics are destroyed.
    [[maybe_unused]] static const int registered =
        std::atexit([] { std::ignore = afs::EnsureS3Finalized(); });
    return system;
  }

  Opened make_system(const std::string& bucket) const {
    afs::S3Options options =
        key_ ? afs::S3Options::FromAccessKey(*key_, secret_.value(), token_.value_or(""))
             : (anonymous_ ? afs::S3Options::Anonymous() : afs::S3Options::Defaults());
    options.scheme = endpoint_.scheme;
    options.endpoint_override = endpoint_.host;
    options.connect_timeout = 10;
    options.request_timeout = std::chrono::duration<double>(context().stall_timeout).count();
    options.retry_strategy = std::make_shared<S3Retries>();
    options.allow_delayed_open = true;
    // Background writes would pile up in memory when the network is the slower side.
    options.background_writes = false;
    options.region = region_.value_or("us-east-1");
    if (!region_ && endpoint_.host.empty()) {
      ARROW_ASSIGN_OR_RAISE(options.region, afs::ResolveS3BucketRegion(bucket));
    }
    return afs::S3FileSystem::Make(options);
  }

  std::optional<std::string> key_;
  std::optional<std::string> secret_;
  std::optional<std::string> token_;
  std::optional<std::string> region_;
  bool anonymous_;
  Endpoint endpoint_;
};

class Gcs : public Bucket {
 public:
  Gcs(Options& options, const Context& context, ErrorKind kind)
      : Bucket(context, kind, "gs://"),
        credentials_(options.take("credentials_path")),
        anonymous_(options.take("anonymous") == "true"),
        endpoint_(endpoint_of(options.take("endpoint_url"))) {}

 private:
  Opened connect(const std::string& /*bucket*/) override {
    const auto account = credentials_ ? read_file(*credentials_) : std::nullopt;
    if (credentials_ && !account)
      refuse("credentials_path names {}, which does not exist.", *credentials_);
    afs::GcsOptions options =
        account ? afs::GcsOptions::FromServiceAccountCredentials(*account)
                : (anonymous_ ? afs::GcsOptions::Anonymous() : afs::GcsOptions::Defaults());
    options.scheme = endpoint_.scheme;
    options.endpoint_override = endpoint_.host;
    options.retry_limit_seconds = 15;
    return afs::GcsFileSystem::Make(options);
  }

  std::optional<std::string> credentials_;
  bool anonymous_;
  Endpoint endpoint_;
};

class Azure : public Bucket {
 public:
  Azure(Options& options, const Context& context, ErrorKind kind)
      : Bucket(context, kind, "az://"),
        account_(options.take("account_name").value_or("")),
        key_(options.take("account_key")),
        token_(options.take("sas_token")),
        endpoint_(endpoint_of(options.take("endpoint_url"))) {
    if (account_.empty()) refuse("an az URI needs the option account_name.");
  }

 private:
  Opened connect(const std::string& /*bucket*/) override {
    afs::AzureOptions options;
    options.account_name = account_;
    options.background_writes = false;
    if (!endpoint_.host.empty()) {
      options.blob_storage_scheme = options.dfs_storage_scheme = endpoint_.scheme;
      options.blob_storage_authority = options.dfs_storage_authority = endpoint_.host;
    }
    if (key_) ARROW_RETURN_NOT_OK(options.ConfigureAccountKeyCredential(*key_));
    if (token_)
      ARROW_RETURN_NOT_OK(
          options.ConfigureSASCredential(token_->starts_with('?') ? *token_ : "?" + *token_));
    return afs::AzureFileSystem::Make(options);
  }

  std::string account_;
  std::optional<std::string> key_;
  std::optional<std::string> token_;
  Endpoint endpoint_;
};

}  // namespace

std::shared_ptr<ObjectStore> open_bucket(Address& address, const Context& context, ErrorKind kind) {
  if (address.kind == Address::Kind::kS3)
    return std::make_shared<S3>(address.options, context, kind);
  if (address.kind == Address::Kind::kGcs)
    return std::make_shared<Gcs>(address.options, context, kind);
  return std::make_shared<Azure>(address.options, context, kind);
}

}  // namespace floodmark::files
