#include <arrow/io/file.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lock_wait.h"
#include "base/private_files.h"
#include "storage/address.h"

namespace floodmark::files {
namespace {

namespace fs = std::filesystem;

std::string last_cause() { return std::generic_category().message(errno); }

// Returns the permission bits of the group and of others, if they cannot enter the folder.
mode_t closed_by(const fs::path& folder) {
  struct stat found{};
  if (::stat(folder.c_str(), &found) != 0) return 0;
  return ((found.st_mode & S_IXGRP) == 0 ? S_IRWXG : 0) |
         ((found.st_mode & S_IXOTH) == 0 ? S_IRWXO : 0);
}

// Returns nullopt, and sets errno, on failure. It is several times as fast as a directory_iterator.
std::optional<Names> names_in(const fs::path& folder) {
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return std::nullopt;
  Names names;
  errno = 0;
  while (const dirent* entry = readdir(listing)) names.emplace_back(&entry->d_name[0]);
  const int failure = errno;
  closedir(listing);
  errno = failure;
  return failure == 0 ? std::optional(std::move(names)) : std::nullopt;
}

bool is_partition(const fs::path& folder) { return contains(folder.filename().string(), "="); }

// Creates a folder and its parents, and syncs them so that they survive a crash.
void make_folder(const fs::path& folder, mode_t closed) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return;
  if (folder.has_relative_path()) make_folder(folder.parent_path(), closed);
  if (mkdir(folder.c_str(), 0777 & ~closed) != 0 && errno != EEXIST)
    fail(ErrorKind::kDestination, "cannot create the folder {}: {}.", folder.string(),
         last_cause());
  File(folder.parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

// A draft is written under a hidden name and then renamed. It is locked, so that a later run can
// tell whether its writer is dead.
class Draft : public Upload {
 public:
  // A new file gets none of the `closed` permissions. One that is replaced keeps its own.
  Draft(const fs::path& path, mode_t closed)
      : path_(fs::weakly_canonical(path)),
        prefix_(fmt::format(".{}.floodmark-", utf8_prefix(path_.filename().string(), 200))),
        draft_(path_.parent_path() / (prefix_ + random_id())) {
    make_folder(path_.parent_path(), closed);
    remove_abandoned();
    std::error_code error;
    const bool replaces = fs::exists(path_, error);
    if (replaces) create_like(draft_, path_);
    file_.emplace(draft_, O_WRONLY | O_CREAT).try_lock();
    if (!replaces && closed != 0)
      fs::permissions(draft_, static_cast<fs::perms>(closed), fs::perm_options::remove, error);
    auto stream = arrow::io::FileOutputStream::Open(draft_);
    if (!stream.ok()) fail_with(stream.status().message());
    stream_ = *std::move(stream);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() override { unlink(draft_.c_str()); }

  std::shared_ptr<arrow::io::OutputStream> stream() override { return stream_; }

  void finish() override {
    file_.value().sync();
    if (rename(draft_.c_str(), path_.c_str()) != 0) {
      // Where no lock keeps it out, another run may have cleared the draft away.
      const Persistence persistence =
          errno == ENOENT ? Persistence::kTransient : Persistence::kPermanent;
      fail_with(last_cause(), persistence);
    }
    sync_folder();
  }

  bool finish_if_absent() {
    file_.value().sync();
    if (link(draft_.c_str(), path_.c_str()) != 0) {
      if (errno == EEXIST) return false;
      fail_with(last_cause());
    }
    sync_folder();
    return true;
  }

 private:
  [[noreturn]] void fail_with(const std::string& cause,
                              Persistence persistence = Persistence::kPermanent) const {
    throw Error(ErrorKind::kDestination, fmt::format("cannot write {}: {}.", path_.string(), cause),
                persistence);
  }
  void sync_folder() const { File(path_.parent_path(), O_RDONLY | O_DIRECTORY).sync(); }

  void remove_abandoned() const {
    std::error_code error;
    for (const std::string& name : names_in(path_.parent_path()).value_or(Names{})) {
      try {
        if (name.starts_with(prefix_) && File(path_.parent_path() / name, O_RDONLY).try_lock())
          fs::remove(path_.parent_path() / name, error);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
        // Its writer has just finished.
      }
    }
  }

  fs::path path_;
  std::string prefix_;
  fs::path draft_;
  std::optional<File> file_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
};

class Disk : public ObjectStore {
 public:
  Disk(bool mapped, const Context& context, ErrorKind kind)
      : ObjectStore(context, kind, ""), mapped_(mapped) {}

  std::optional<FileEntry> stat(const std::string& path) override {
    struct statx found{};
    if (statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS | STATX_BTIME, &found) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      fail_to("read", path, last_cause());
    }
    if (!S_ISREG(found.stx_mode) && !S_ISDIR(found.stx_mode))
      fail_to("use", path, "it is a pipe or a device, not a file");
    const auto text = [](const statx_timestamp& time) {
      return fmt::format("{}.{}", time.tv_sec, time.tv_nsec);
    };
    const bool has_birth = (found.stx_mask & STATX_BTIME) != 0;
    // A program can set the time of modification back, but not that of the last change.
    return FileEntry{.path = path,
                     .size = static_cast<std::int64_t>(found.stx_size),
                     .version = text(found.stx_ctime),
                     .is_folder = S_ISDIR(found.stx_mode),
                     .inode = fmt::format("{}.{}", found.stx_ino,
                                          text(has_birth ? found.stx_btime : found.stx_mtime)),
                     .modified = text(found.stx_mtime)};
  }

  std::vector<FileEntry> list(const std::string& folder, Depth depth) override {
    std::vector<FileEntry> files;
    std::error_code error;
    for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator();
         at.increment(error)) {
      std::error_code vanished;
      if (at->is_directory(vanished)) {
        if (depth == Depth::kTree)
          std::ranges::move(list(at->path(), depth), std::back_inserter(files));
      } else if (auto file = at->is_other(vanished) ? std::nullopt : stat(at->path())) {
        files.push_back(*std::move(file));
      }
    }
    if (error && error != std::errc::no_such_file_or_directory &&
        error != std::errc::not_a_directory)
      fail_to("list", folder, error.message());
    return files;
  }

  std::vector<FileEntry> list_from(const std::string& folder, const std::string& first) override {
    std::vector<FileEntry> files;
    const auto names = names_in(folder);
    if (!names && errno != ENOENT && errno != ENOTDIR) fail_to("list", folder, last_cause());
    for (const std::string& name : names.value_or(Names{})) {
      auto file = name < first ? std::nullopt : stat(join_path(folder, name));
      if (file && !file->is_folder) files.push_back(*std::move(file));
    }
    return files;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const FileEntry& file) override {
    if (mapped_)
      return must(arrow::io::MemoryMappedFile::Open(file.path, arrow::io::FileMode::READ), "read",
                  file.path);
    return must(arrow::io::ReadableFile::Open(file.path, arrow::system_memory_pool()), "read",
                file.path);
  }

  std::unique_ptr<Upload> create(const std::string& path) override {
    try {
      return std::make_unique<Draft>(path, closed_);
    } catch (const fs::filesystem_error& error) {
      fail_to("write", path, error.code().message());
    }
  }

  bool put_if_absent(const std::string& path, std::string_view bytes) override {
    Draft draft(path, closed_);
    must(draft.stream()->Write(bytes), "write", path);
    return draft.finish_if_absent();
  }

  void remove(const std::string& path) override {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_to("remove", path, last_cause());
    // Partition folders that this leaves empty are removed too.
    fs::path folder = fs::path(path).parent_path();
    while (is_partition(folder) && rmdir(folder.c_str()) == 0) folder = folder.parent_path();
  }

  void remove_empty_partitions(const std::string& folder) override {
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(folder, error)) {
      if (!is_partition(entry) || !entry.is_directory(error)) continue;
      remove_empty_partitions(entry.path());
      if (rmdir(entry.path().c_str()) != 0 && errno != ENOTEMPTY && errno != ENOTDIR)
        fail_to("remove a folder in", folder, last_cause());
    }
  }

  std::shared_ptr<void> lock(const std::string& folder) override {
    std::vector<fs::path> made;
    std::error_code error;
    for (fs::path each = folder; !fs::exists(each, error) && !error; each = each.parent_path())
      made.push_back(each);
    make_folder(folder, 0);
    closed_ = closed_by(folder);
    // New folders that stay empty are removed again, so that a refused run creates nothing.
    std::shared_ptr<File> file(new File(folder, O_RDONLY | O_DIRECTORY),
                               [made](const File* locked) {
                                 for (const fs::path& each : made) rmdir(each.c_str());
                                 delete locked;
                               });
    for (LockWait wait(context()); !file->try_lock();)
      wait.pause([&] { return folder + " is being loaded by another run"; });
    return file;
  }

 private:
  bool mapped_;
  mode_t closed_ = 0;  // lock() sets this from the table's folder.
};

}  // namespace

std::shared_ptr<ObjectStore> open_disk(bool mapped, const Context& context, ErrorKind kind) {
  return std::make_shared<Disk>(mapped, context, kind);
}

}  // namespace floodmark::files
