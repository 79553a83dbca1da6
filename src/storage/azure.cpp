#include <arrow/filesystem/azurefs.h>

#include <azure/storage/blobs/blob_service_client.hpp>
#include <azure/storage/blobs/block_blob_client.hpp>

#include "storage/bucket.h"

namespace floodmark::files {
namespace {

class AzureBlobs : public Bucket {
 public:
  AzureBlobs(Options& options, const Context& context, ErrorKind kind)
      : Bucket(context, kind, "az://"),
        account_(options.take("account_name").value_or("")),
        key_(options.take("account_key")),
        token_(options.take("sas_token")),
        endpoint_(BucketEndpoint::of(options.take("endpoint_url"))) {
    if (account_.empty()) refuse("an az URI needs the option account_name.");
  }

  // Arrow passes no precondition to the SDK, so this asks the SDK itself.
  bool put_if_absent(const std::string& path, std::string_view bytes) override {
    return put_conditionally(path, bytes, [&](afs::FileSystem& system) {
      ARROW_ASSIGN_OR_RAISE(
          const auto service,
          static_cast<afs::AzureFileSystem&>(system).options().MakeBlobServiceClient());
      Azure::Core::IO::MemoryBodyStream body(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                             bytes.size());
      Azure::Storage::Blobs::UploadBlockBlobOptions options;
      options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
      const auto slash = path.find('/');
      try {
        service->GetBlobContainerClient(path.substr(0, slash))
            .GetBlockBlobClient(path.substr(slash + 1))
            .Upload(body, options);
      } catch (const std::runtime_error& error) {
        return arrow::Status::IOError(excerpt(error.what(), 300));
      }
      return arrow::Status::OK();
    });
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
  BucketEndpoint endpoint_;
};

}  // namespace

std::shared_ptr<ObjectStore> open_azure(Options& options, const Context& context, ErrorKind kind) {
  return std::make_shared<AzureBlobs>(options, context, kind);
}

}  // namespace floodmark::files
