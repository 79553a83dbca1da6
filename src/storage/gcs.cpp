#include <arrow/filesystem/gcsfs.h>

#include "base/file.h"
#include "storage/bucket.h"

namespace floodmark::files {
namespace {

class Gcs : public Bucket {
 public:
  Gcs(Options& options, const Context& context, ErrorKind kind)
      : Bucket(context, kind, "gs://"),
        credentials_(options.take("credentials_path")),
        token_(options.take("access_token")),
        anonymous_(options.take("anonymous") == "true"),
        endpoint_(BucketEndpoint::of(options.take("endpoint_url"))) {}

  // Arrow passes no precondition to the SDK, so it is added to the request that starts the upload.
  bool put_if_absent(const std::string& path, std::string_view bytes) override {
    return put_conditionally(path, bytes, [&](afs::FileSystem& system) {
      SdkCall& call = *SdkCall::current();
      ARROW_RETURN_NOT_OK(system.GetFileInfo(path));
      if (!call.has_seen_requests())
        return arrow::Status::IOError(
            "this program loaded libcurl before floodmark, so the write cannot be made "
            "conditional");
      call.add_to_upload("ifGenerationMatch=0");
      ARROW_ASSIGN_OR_RAISE(const auto stream, system.OpenOutputStream(path));
      ARROW_RETURN_NOT_OK(stream->Write(bytes));
      return stream->Close();
    });
  }

 private:
  Opened connect(const std::string& /*bucket*/) override {
    const auto account = credentials_ ? read_file(*credentials_) : std::nullopt;
    if (credentials_ && !account)
      refuse("credentials_path names {}, which does not exist.", *credentials_);
    afs::GcsOptions options =
        account ? afs::GcsOptions::FromServiceAccountCredentials(*account)
                : (anonymous_ ? afs::GcsOptions::Anonymous() : afs::GcsOptions::Defaults());
    if (token_) options = afs::GcsOptions::FromAccessToken(*token_, afs::TimePoint::max());
    options.scheme = endpoint_.scheme;
    options.endpoint_override = endpoint_.host;
    options.retry_limit_seconds = 15;
    return afs::GcsFileSystem::Make(options);
  }

  std::optional<std::string> credentials_;
  std::optional<std::string> token_;
  bool anonymous_;
  BucketEndpoint endpoint_;
};

}  // namespace

std::shared_ptr<ObjectStore> open_gcs(Options& options, const Context& context, ErrorKind kind) {
  return std::make_shared<Gcs>(options, context, kind);
}

}  // namespace floodmark::files
