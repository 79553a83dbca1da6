#include "storage/s3.h"

#include <arrow/filesystem/s3fs.h>

#include <cstdlib>

#include "base/server_options.h"
#include "storage/bucket.h"

namespace floodmark::files {
namespace {

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

arrow::Status start_aws_sdk() {
  static const arrow::Status trusts = afs::Initialize({.tls_ca_file_path = trusted_authorities()});
  ARROW_RETURN_NOT_OK(trusts);
  return afs::EnsureS3Initialized();
}

// Call this after the SDK's first use, so that it ends before Arrow's new statics are destroyed.
void end_aws_sdk_at_exit() {
  [[maybe_unused]] static const int registered =
      std::atexit([] { std::ignore = afs::EnsureS3Finalized(); });
}

AwsKeys keys_of(const afs::S3Options& options, const Context& context) {
  const SdkCall renewing_credentials(context, 1);
  return {options.GetAccessKey(), options.GetSecretKey(), options.GetSessionToken()};
}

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
        region_(aws_region(options.take("region"))),
        anonymous_(options.take("anonymous") == "true") {
    auto url = options.take("endpoint_url");
    for (const char* name : {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"})
      url = url ? url : variable(name);
    endpoint_ = BucketEndpoint::of(url);
    if (key_.has_value() != secret_.has_value())
      refuse("give both access_key_id and secret_access_key, or neither.");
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
    if (!anonymous_) sign(curl, keys_of(options, context()), options.region, "s3");
  }

  Opened connect(const std::string& bucket) override {
    ARROW_RETURN_NOT_OK(start_aws_sdk());
    Opened system = make_system(bucket);
    end_aws_sdk_at_exit();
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
  BucketEndpoint endpoint_;
};

}  // namespace

std::optional<std::string> aws_region(std::optional<std::string> given) {
  for (const char* name : {"AWS_REGION", "AWS_DEFAULT_REGION"})
    given = given ? given : variable(name);
  return given;
}

std::function<AwsKeys()> default_aws_keys(const Context& context) {
  if (const arrow::Status status = start_aws_sdk(); !status.ok())
    refuse("cannot look for AWS credentials: {}.", status.message());
  const SdkCall call(context, 1);
  const afs::S3Options options = afs::S3Options::Defaults();
  end_aws_sdk_at_exit();
  return [options, context] { return keys_of(options, context); };
}

void sign(Curl& curl, const AwsKeys& keys, const std::string& region, const std::string& service) {
  curl.set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:{}", region, service).c_str());
  curl.set(CURLOPT_USERNAME, keys.id.c_str());
  curl.set(CURLOPT_PASSWORD, keys.secret.c_str());
  if (!keys.token.empty()) curl.add_header("x-amz-security-token: " + keys.token);
}

std::shared_ptr<ObjectStore> open_s3(Options& options, const Context& context, ErrorKind kind) {
  return std::make_shared<S3>(options, context, kind);
}

}  // namespace floodmark::files
