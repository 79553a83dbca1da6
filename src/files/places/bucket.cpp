// S3, Google Cloud Storage and Azure Blob Storage, through Arrow's file systems.
#include <arrow/filesystem/azurefs.h>
#include <arrow/filesystem/gcsfs.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/util/key_value_metadata.h>

#include <cstdlib>

#include "core/file.h"
#include "core/server_options.h"
#include "files/places/address.h"
#include "files/places/agreement.h"
#include "files/places/curl.h"

namespace floodmark::files {
namespace {

namespace afs = arrow::fs;

using Opened = arrow::Result<std::shared_ptr<afs::FileSystem>>;

struct Endpoint {
  std::string scheme = "https";
  std::string host;  // Empty for the provider's own.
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

class Bucket : public Place {
 public:
  using Place::Place;

  std::optional<FileEntry> stat(const std::string& path) override {
    const afs::FileInfo info = must(system(path).GetFileInfo(path), "read", path);
    return info.type() == afs::FileType::NotFound ? std::nullopt : std::optional(entry_of(info));
  }

  std::vector<FileEntry> list(const std::string& folder, Depth depth) override {
    afs::FileSelector selector;
    selector.base_dir = folder;
    selector.allow_not_found = true;
    selector.recursive = depth == Depth::kTree;
    std::vector<FileEntry> files;
    for (const afs::FileInfo& info : must(system(folder).GetFileInfo(selector), "list", folder)) {
      if (info.IsFile()) files.push_back(entry_of(info));
    }
    return files;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const FileEntry& file) override {
    return must(system(file.path).OpenInputFile(file.path), "read", file.path);
  }

  std::string content_id(const FileEntry& file) override {
    const auto metadata = must(open(file)->ReadMetadata(), "read", file.path);
    for (const char* name : {"md5Hash", "Content-Hash", "ETag", "etag"}) {
      if (metadata && !metadata->Get(name).ValueOr("").empty()) return *metadata->Get(name);
    }
    return Place::content_id(file);
  }

  std::unique_ptr<Upload> create(const std::string& path) override {
    return std::make_unique<Object>(*this, path);
  }
  bool put_if_absent(const std::string& path, std::string_view bytes) override {
    return put_by_agreement(*this, path, bytes);
  }

  void remove(const std::string& path) override {
    const arrow::Status status = system(path).DeleteFile(path);
    if (!status.ok() && stat(path)) must(status, "remove", path);
  }

 protected:
  virtual Opened connect(const std::string& bucket) = 0;
  // Whether an object keeps its old bytes, or stays absent, if its stream is aborted. If not, it is
  // written under another name and copied.
  virtual bool writes_unseen() const { return false; }

  afs::FileSystem& system(const std::string& path) {
    context().cancel.throw_if_cancelled();
    if (!system_) system_ = must(connect(path.substr(0, path.find('/'))), "reach", path);
    return *system_;
  }

 private:
  class Object : public Upload {
   public:
    Object(Bucket& bucket, std::string path)
        : bucket_(bucket),
          path_(std::move(path)),
          written_(bucket.writes_unseen()
                       ? path_
                       : fmt::format("{}/.floodmark-{}.{}", path_.substr(0, path_.rfind('/')),
                                     random_id(), file_name(path_))),
          stream_(bucket.must(bucket.system(path_).OpenOutputStream(written_), "write", path_)) {}
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;
    // Left to itself, the stream would publish what it has.
    ~Object() override {
      if (!stream_->closed()) std::ignore = stream_->Abort();
      if (written_ != path_) std::ignore = bucket_.system_->DeleteFile(written_);
    }

    std::shared_ptr<arrow::io::OutputStream> stream() override { return stream_; }

    void finish() override {
      bucket_.must(stream_->Close(), "write", path_);
      if (written_ != path_)
        bucket_.must(bucket_.system_->CopyFile(written_, path_), "write", path_);
    }

   private:
    Bucket& bucket_;
    std::string path_;
    std::string written_;
    std::shared_ptr<arrow::io::OutputStream> stream_;
  };

  std::shared_ptr<afs::FileSystem> system_;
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
    const auto url = options.take("endpoint_url");
    endpoint_ = endpoint_of(url ? url : variable("AWS_ENDPOINT_URL"));
    if (key_.has_value() != secret_.has_value())
      refuse("give both access_key_id and secret_access_key, or neither.");
    for (const char* name : {"AWS_REGION", "AWS_DEFAULT_REGION"})
      region_ = region_ ? region_ : variable(name);
  }

  // Arrow's file system drops the condition, so this request is made by hand.
  bool put_if_absent(const std::string& path, std::string_view bytes) override {
    const afs::S3Options options = static_cast<afs::S3FileSystem&>(system(path)).options();
    const std::string host = endpoint_.host.empty()
                                 ? fmt::format("s3.{}.amazonaws.com", options.region)
                                 : endpoint_.host;
    Curl curl(context());
    curl.begin(fmt::format("{}://{}/{}", endpoint_.scheme, host, percent_encode(path, "/")));
    curl.set(CURLOPT_CUSTOMREQUEST, "PUT");
    curl.set(CURLOPT_POSTFIELDS, bytes.data());
    curl.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(bytes.size()));
    if (!anonymous_) {
      curl.set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", options.region).c_str());
      curl.set(CURLOPT_USERNAME, options.GetAccessKey().c_str());
      curl.set(CURLOPT_PASSWORD, options.GetSecretKey().c_str());
      if (!options.GetSessionToken().empty())
        curl.add_header("x-amz-security-token: " + options.GetSessionToken());
    }
    curl.add_header("Content-Type: application/json");
    curl.add_header("If-None-Match: *");
    const CURLcode code = curl.perform([](std::string_view) {});
    const auto status = curl.info<long>(CURLINFO_RESPONSE_CODE);
    if (code != CURLE_OK) fail_to("write", path, curl_easy_strerror(code), Persistence::kTransient);
    if (status == 200 || status == 409 || status == 412) return status == 200;
    fail_to("write", path, fmt::format("the store answered {} to a conditional PUT", status),
            status >= 500 && status != 501 ? Persistence::kTransient : Persistence::kPermanent);
  }

 private:
  bool writes_unseen() const override { return true; }

  Opened connect(const std::string& bucket) override {
    static const arrow::Status trusts =
        afs::Initialize({.tls_ca_file_path = trusted_authorities()});
    ARROW_RETURN_NOT_OK(trusts);
    ARROW_RETURN_NOT_OK(afs::EnsureS3Initialized());
    Opened system = make_system(bucket);
    // Only now, so that it runs before the statics that Arrow has just made are destroyed.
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
    options.request_timeout = 120;
    options.allow_delayed_open = true;
    // Or parts would pile up in memory when the network is the slower side.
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

std::shared_ptr<Place> open_bucket(Address& address, const Context& context, ErrorKind kind) {
  if (address.kind == Address::Kind::kS3)
    return std::make_shared<S3>(address.options, context, kind);
  if (address.kind == Address::Kind::kGcs)
    return std::make_shared<Gcs>(address.options, context, kind);
  return std::make_shared<Azure>(address.options, context, kind);
}

}  // namespace floodmark::files
