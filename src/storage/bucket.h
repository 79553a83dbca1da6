// What S3, Google Cloud Storage and Azure Blob Storage share, through Arrow's file systems.
#pragma once

#include <arrow/filesystem/filesystem.h>

#include <atomic>

#include "storage/address.h"
#include "storage/sdk_call.h"

namespace floodmark::files {

namespace afs = arrow::fs;

using Opened = arrow::Result<std::shared_ptr<afs::FileSystem>>;

struct BucketEndpoint {
  std::string scheme = "https";
  std::string host;  // Empty means the provider's default.

  static BucketEndpoint of(const std::optional<std::string>& url);
};

// Whether a message from the AWS SDK reports a timeout.
inline bool is_timeout(std::string_view message) { return contains(message, "curlCode: 28"); }

class Bucket : public ObjectStore {
 public:
  using ObjectStore::ObjectStore;

  // Runs `request` on the file system, and unwraps the Arrow Result or Status that it returns.
  template <typename Request>
  auto ask(std::string_view action, const std::string& path, const Request& request) {
    context().cancel.throw_if_cancelled();
    SdkCall call(context(), 1);
    auto outcome = request(system(call, path));
    check_call(call, arrow::ToStatus(outcome), action, path);
    has_answered_ = true;
    return must(std::move(outcome), action, path);
  }

  std::optional<FileEntry> stat(const std::string& path) override;
  std::vector<FileEntry> list(const std::string& folder, Depth depth) override;
  std::shared_ptr<arrow::io::RandomAccessFile> open(const FileEntry& file) override;
  std::string content_id(const FileEntry& file) override;
  std::unique_ptr<Upload> create(const std::string& path) override;
  void remove(const std::string& path) override;
  void remove_empty_partitions(const std::string& folder) override;

 protected:
  virtual Opened connect(const std::string& bucket) = 0;
  // Whether an aborted stream leaves the object as it was. If not, an object is written under
  // another name and then copied.
  virtual bool writes_atomically() const { return false; }
  // Implements put_if_absent() with an SDK's conditional write. The SDK repeats a request whose
  // reply is lost, so a write that it reports as refused may be its own.
  bool put_conditionally(const std::string& path, std::string_view bytes,
                         const std::function<arrow::Status(afs::FileSystem&)>& write);

 private:
  class Object;

  afs::FileSystem& system(SdkCall& call, const std::string& path);
  afs::FileInfoVector entries(const std::string& folder, Depth depth);
  void check_call(SdkCall& call, const arrow::Status& status, std::string_view action,
                  const std::string& path) const;

  std::mutex connecting_;
  std::shared_ptr<afs::FileSystem> system_;
  std::atomic<bool> has_answered_ = false;
};

std::shared_ptr<ObjectStore> open_s3(Options& options, const Context& context, ErrorKind kind);
std::shared_ptr<ObjectStore> open_gcs(Options& options, const Context& context, ErrorKind kind);
std::shared_ptr<ObjectStore> open_azure(Options& options, const Context& context, ErrorKind kind);

}  // namespace floodmark::files
