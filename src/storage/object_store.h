// Where files live: a disk, a bucket or a server. Paths have slashes, and no scheme. An ObjectStore
// serves one thread at a time; what it opens may be read by another.
#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>

#include <map>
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
  // Set if the version is only the second in which it was written, and so may serve a second write.
  std::optional<std::int64_t> second;
  // These two outlast a rename. They are empty where the place has none.
  std::string inode;  // Its number, a point, and what tells it from an earlier file of that number.
  std::string modified;  // The time of its last write.

  bool operator==(const FileEntry&) const = default;
};

// A file being written. It appears whole at finish(), and never if it is destroyed before.
class Upload {
 public:
  virtual ~Upload() = default;

  virtual std::shared_ptr<arrow::io::OutputStream> stream() = 0;
  virtual void finish() = 0;
};

// What follows the path of a reply's first page in that of a later one, before its number.
inline constexpr std::string_view kPageMark = "#page ";

enum class Depth : std::uint8_t { kFolder, kTree };

class ObjectStore {
 public:
  // Its failures are of `kind`. `root` is what a path needs in front to be a URL.
  ObjectStore(Context context, ErrorKind kind, std::string root)
      : context_(std::move(context)), kind_(kind), root_(std::move(root)) {}
  virtual ~ObjectStore() = default;

  const Context& context() const { return context_; }
  // Without credentials.
  std::string url(const std::string& path) const { return root_ + path; }

  virtual std::optional<FileEntry> stat(const std::string& path) = 0;
  // Files only. A missing folder has none.
  virtual std::vector<FileEntry> list(const std::string& folder, Depth depth) = 0;
  virtual std::shared_ptr<arrow::io::RandomAccessFile> open(const FileEntry& file) = 0;
  // The files that continue this one, where a server gives its reply in pages.
  virtual std::vector<FileEntry> later_pages(const FileEntry& /*first*/) { return {}; }
  // The same for two versions of a file only if their bytes are.
  virtual std::string content_id(const FileEntry& file);
  std::string read(const FileEntry& file);

  // A place that is only a source refuses these.
  virtual std::unique_ptr<Upload> create(const std::string& path);
  virtual bool put_if_absent(const std::string& path, std::string_view bytes);
  virtual void remove(const std::string& path);
  void put(const std::string& path, std::string_view bytes);
  // Removes the partitions' folders below this one that hold no file, since their names hold
  // values.
  virtual void remove_empty_partitions(const std::string& /*folder*/) {}
  // Keeps other runs out of the folder while the result lives. Where that cannot be done, they race
  // to put_if_absent() instead.
  virtual std::shared_ptr<void> lock(const std::string& /*folder*/) { return nullptr; }

 protected:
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
// Of the pieces that `read` gives, up to an empty one.
std::string sha256(const std::function<std::shared_ptr<arrow::Buffer>()>& read);

}  // namespace floodmark::files
