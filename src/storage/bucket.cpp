#include "storage/bucket.h"

#include <arrow/util/key_value_metadata.h>

#include "storage/sdk_streams.h"

namespace floodmark::files {
namespace {

FileEntry entry_of(const afs::FileInfo& info) {
  // A listing may give the time more finely than a question about one file does.
  const auto second = std::chrono::floor<std::chrono::seconds>(info.mtime()).time_since_epoch();
  return {info.path(), info.size(), std::to_string(second.count()), info.IsDirectory(),
          second.count()};
}

}  // namespace

BucketEndpoint BucketEndpoint::of(const std::optional<std::string>& url) {
  if (!url) return {};
  const auto separator = url->find("://");
  if (separator == std::string::npos || !url->starts_with("http") || contains(*url, "@"))
    refuse("endpoint_url must be like https://host:port.");
  return {url->substr(0, separator),
          url->substr(separator + 3, url->find_last_not_of('/') - separator - 2)};
}

class Bucket::Object : public Upload {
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
    try {
      bucket_.ask("write", path_, [this](afs::FileSystem& system) {
        ARROW_RETURN_NOT_OK(stream_->Close());
        return written_ == path_ ? arrow::Status::OK() : system.CopyFile(written_, path_);
      });
    } catch (const Error& error) {
      // Another run may have cleared the draft away. In Azure that also fails the upload itself.
      if (written_ == path_ || error.transient() || error.kind() == ErrorKind::kCancelled ||
          bucket_.stat(written_))
        throw;
      throw Error(error.kind(), error.what(), Persistence::kTransient);
    }
  }

 private:
  Bucket& bucket_;
  std::string path_;
  std::string written_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
};

afs::FileSystem& Bucket::system(SdkCall& call, const std::string& path) {
  const std::scoped_lock lock(connecting_);
  if (!system_) {
    Opened opened = connect(path.substr(0, path.find('/')));
    check_call(call, opened.status(), "reach", path);
    system_ = *std::move(opened);
  }
  return *system_;
}

void Bucket::check_call(SdkCall& call, const arrow::Status& status, std::string_view action,
                        const std::string& path) const {
  // S3 is listed on Arrow's own threads, where the SDK's timeout applies in place of the call's.
  if (!status.ok() && (call.stalls() > 0 || is_timeout(status.message())))
    fail_stalled(error_kind(), has_answered_,
                 fmt::format("cannot {} {}: {}.", action, url(path), call.silence().complaint()));
  must(status, action, path);
}

afs::FileInfoVector Bucket::entries(const std::string& folder, Depth depth) {
  afs::FileSelector selector;
  selector.base_dir = folder;
  selector.allow_not_found = true;
  selector.recursive = depth == Depth::kTree;
  return ask("list", folder, [&](afs::FileSystem& system) { return system.GetFileInfo(selector); });
}

std::optional<FileEntry> Bucket::stat(const std::string& path) {
  const afs::FileInfo info =
      ask("read", path, [&](afs::FileSystem& system) { return system.GetFileInfo(path); });
  return info.type() == afs::FileType::NotFound ? std::nullopt : std::optional(entry_of(info));
}

std::vector<FileEntry> Bucket::list(const std::string& folder, Depth depth) {
  std::vector<FileEntry> files;
  for (const afs::FileInfo& info : entries(folder, depth)) {
    if (info.IsFile()) files.push_back(entry_of(info));
  }
  return files;
}

std::shared_ptr<arrow::io::RandomAccessFile> Bucket::open(const FileEntry& file) {
  return watched(ask("read", file.path,
                     [&](afs::FileSystem& system) { return system.OpenInputFile(file.path); }),
                 context());
}

std::string Bucket::content_id(const FileEntry& file) {
  const auto metadata = must(open(file)->ReadMetadata(), "read", file.path);
  for (const char* name : {"md5Hash", "Content-Hash", "ETag", "etag"}) {
    if (metadata && !metadata->Get(name).ValueOr("").empty()) return *metadata->Get(name);
  }
  return ObjectStore::content_id(file);
}

std::unique_ptr<Upload> Bucket::create(const std::string& path) {
  return std::make_unique<Object>(*this, path);
}

bool Bucket::put_conditionally(const std::string& path, std::string_view bytes,
                               const std::function<arrow::Status(afs::FileSystem&)>& write) {
  try {
    ask("write", path, write);
    return true;
  } catch (const Error& error) {
    const auto found = error.transient() ? std::nullopt : stat(path);
    if (!found) throw;
    return read(*found) == bytes;
  }
}

void Bucket::remove(const std::string& path) {
  try {
    ask("remove", path, [&](afs::FileSystem& system) { return system.DeleteFile(path); });
  } catch (const Error& error) {
    if (error.transient() || stat(path)) throw;
  }
}

void Bucket::remove_empty_partitions(const std::string& folder) {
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

std::shared_ptr<ObjectStore> open_bucket(Address& address, const Context& context, ErrorKind kind) {
  if (address.kind == Address::Kind::kS3) return open_s3(address.options, context, kind);
  return (address.kind == Address::Kind::kGcs ? open_gcs : open_azure)(address.options, context,
                                                                       kind);
}

}  // namespace floodmark::files
