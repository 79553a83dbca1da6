#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/private_files.h"

namespace floodmark {
namespace {

namespace fs = std::filesystem;

bool got_lock(int result, const fs::path& path) {
  if (result != 0 && errno != EAGAIN && errno != EACCES && errno != EINTR) fail_errno("lock", path);
  return result == 0;
}

}  // namespace

void fail_errno(std::string_view action, const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  fail(ErrorKind::kDestination, "cannot {} {}: {}.", action, path.string(), cause);
}

File::File(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_errno("open", path_);
}

File::~File() { close(descriptor_); }

bool File::try_lock() const { return got_lock(flock(descriptor_, LOCK_EX | LOCK_NB), path_); }

bool File::try_record_lock() const {
  struct flock whole_file{};
  whole_file.l_type = F_WRLCK;
  return got_lock(fcntl(descriptor_, F_SETLK, &whole_file), path_);
}

std::string File::read(std::int64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  while (filled < size) {
    const ssize_t count = pread(descriptor_, bytes.data() + filled, size - filled,
                                offset + static_cast<off_t>(filled));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_errno("read", path_);
    filled += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  bytes.resize(filled);
  return bytes;
}

void File::write(std::int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno != EINTR) fail_errno("write", path_);
    offset += std::max<ssize_t>(count, 0);
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
}

void File::start_sync() const { sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE); }

void File::sync() const {
  if (fsync(descriptor_) != 0) fail_errno("write", path_);
}

std::shared_ptr<const fs::path> temporary_folder() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error || access(parent.c_str(), W_OK | X_OK) != 0)
    fail(ErrorKind::kDestination,
         "cannot create a temporary folder. Set TMPDIR to one that can be written.");
  return spill_folder(parent, "floodmark-spill-");
}

std::optional<std::string> read_file(const fs::path& path) {
  constexpr std::size_t kChunk = std::size_t{1} << 16;
  std::error_code error;
  if (fs::symlink_status(path, error).type() == fs::file_type::not_found) return std::nullopt;
  const File file(path, O_RDONLY);
  std::string bytes;
  while (true) {
    const std::string chunk = file.read(std::ssize(bytes), kChunk);
    bytes += chunk;
    if (chunk.size() < kChunk) return bytes;
  }
}

void replace_file(const fs::path& path, std::string_view bytes) {
  const fs::path draft = path.string() + ".new";
  create_like(draft, path);
  const File file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  file.write(0, bytes);
  file.sync();
  if (std::rename(draft.c_str(), path.c_str()) != 0) fail_errno("replace", path);
  File(fs::absolute(path).parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

}  // namespace floodmark
