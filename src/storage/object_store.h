// An ObjectStore is a disk, a bucket or a server. Paths have slashes, and no scheme. A disk or a
// bucket serves several threads. A server serves one, but another may read a file that it opened.
#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/failure.h"
#include "floodmark/context.h"

namespace floodmark::files {

struct FileEntry {
  std::string path;
  std::int64_t size = 0;
  std::string version;  // Changes when the file does, and perhaps at other times.
  bool is_folder = false;
  // This is set if the version is only the second of the write, which a later write may share.
  std::optional<std::int64_t> second;
  // The next two survive a rename. They are empty if the store has no such thing.
  std::string inode;     // This is NUMBER.TIME, where the time tells a reused number apart.
  std::string modified;  // This is the time of the last write.

  // Returns the time of the last write, in seconds since 1970, if the store tells it.
  std::optional<std::int64_t> written_at() const;
  bool operator==(const FileEntry&) const = default;
};

// An upload's file appears whole at finish(), and never if the upload is destroyed first.
class Upload {
 public:
  virtual ~Upload() = default;

  virtual std::shared_ptr<arrow::io::OutputStream> stream() = 0;
  virtual void finish() = 0;
};

// A later page of a web reply is named by the first page's path, this mark and a number.
inline constexpr std::string_view kPageMark = "#page ";

enum class Depth : std::uint8_t { kFolder, kTree };

class ObjectStore {
 public:
  // Failures are of `kind`. `root` is the prefix that turns a path into a URL.
  ObjectStore(Context context, ErrorKind kind, std::string root)
      : context_(std::move(context)), kind_(kind), root_(std::move(root)) {}
  virtual ~ObjectStore() = default;

  const Context& context() const { return context_; }
  // The URL has no credentials.
  std::string url(const std::string& path) const { return root_ + path; }

  virtual std::optional<FileEntry> stat(const std::string& path) = 0;
  // Lists files, not folders. A missing folder has none.
  virtual std::vector<FileEntry> list(const std::string& folder, Depth depth) = 0;
  // Lists those of a folder's own files whose names do not sort before `first`.
  virtual std::vector<FileEntry> list_from(const std::string& folder, const std::string& first);
  virtual std::shared_ptr<arrow::io::RandomAccessFile> open(const FileEntry& file) = 0;
  // Returns the pages after the first, if a server paginates its reply.
  virtual std::vector<FileEntry> later_pages(const FileEntry& /*first*/) { return {}; }
  // Two versions of a file have the same id only if they have the same bytes.
  virtual std::string content_id(const FileEntry& file);
  std::string read(const FileEntry& file);
  std::optional<std::string> read_if_present(const std::string& path);

  // A read-only store refuses these.
  virtual std::unique_ptr<Upload> create(const std::string& path);
  virtual bool put_if_absent(const std::string& path, std::string_view bytes);
  virtual void remove(const std::string& path);
  void put(const std::string& path, std::string_view bytes);
  // Removes the empty partition folders below this one, since their names hold values.
  virtual void remove_empty_partitions(const std::string& /*folder*/) {}
  // Keeps other runs out of the folder while the result lives. Where that cannot be done, they race
  // to put_if_absent() instead.
  virtual std::shared_ptr<void> lock(const std::string& /*folder*/) { return nullptr; }

 protected:
  ErrorKind error_kind() const { return kind_; }
  [[noreturn]] void fail_to(std::string_view action, const std::string& path,
                            std::string_view cause,
                            Persistence persistence = Persistence::kPermanent) const;
  void must(const arrow::Status& status, std::string_view action, const std::string& path) const;
  template <typename T>
  T must(arrow::Result<T> result, std::string_view action, const std::string& path) const {
    must(result.status(), action, path);
    return std::move(result).ValueUnsafe();
  }

 private:
  Context context_;
  ErrorKind kind_;
  std::string root_;
};

std::string join_path(const std::string& folder, std::string_view name);
std::string file_name(const std::string& path);
// Escapes all but letters, digits, "-._~" and the characters in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");
std::string sha256(std::string_view bytes);
// Hashes the pieces that `read` returns, up to the first empty one.
std::string sha256(const std::function<std::shared_ptr<arrow::Buffer>()>& read);

}  // namespace floodmark::files
