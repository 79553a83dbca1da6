#include "base/private_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>
#include <set>

#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"

namespace floodmark {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRandomEnding = "XXXXXX";

struct SpillFolders {
  std::mutex mutex;
  std::set<fs::path> paths;
};

SpillFolders& spill_folders() {
  static auto* const all = new SpillFolders;  // Never destroyed: a signal may come during exit.
  return *all;
}

// A run holds a lock on its folder, which a kill releases.
void remove_abandoned(const fs::path& parent, const std::string& prefix) {
  std::error_code error;
  for (fs::directory_iterator at(parent, error); !error && at != fs::directory_iterator();
       at.increment(error)) {
    const std::string name = at->path().filename();
    if (!name.starts_with(prefix) || name.size() != prefix.size() + kRandomEnding.size()) continue;
    try {
      const File folder(at->path(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
      std::error_code ignored;
      if (struct stat found{};
          fstat(folder.descriptor(), &found) == 0 && found.st_uid == geteuid() && folder.try_lock())
        fs::remove_all(at->path(), ignored);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The folder is another user's, or its run has just removed it.
    }
  }
}

// Returns null if another run took the new folder for an abandoned one before it was locked.
std::shared_ptr<File> lock_new_folder(const fs::path& path) {
  std::error_code error;
  try {
    auto folder = std::make_shared<File>(path, O_RDONLY | O_DIRECTORY);
    try {
      if (!folder->try_lock()) return nullptr;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The file system cannot lock a folder, so no other run can take this one either.
    }
    return fs::exists(path, error) ? folder : nullptr;
  } catch (const Error&) {
    if (fs::exists(path, error)) throw;
    return nullptr;
  }
}

}  // namespace

void create_like(const fs::path& path, const fs::path& model) {
  struct stat wanted{};
  if (stat(model.c_str(), &wanted) != 0) return;
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (file < 0) fail_errno("create", path);
  const bool has_group = fchown(file, wanted.st_uid, wanted.st_gid) == 0 ||
                         fchown(file, static_cast<uid_t>(-1), wanted.st_gid) == 0;
  // Another group gets only what everyone has. Some file systems have no permissions to set.
  const mode_t for_group = has_group ? S_IRWXG : (wanted.st_mode & S_IRWXO) << 3;
  fchmod(file, wanted.st_mode & (S_IRWXU | for_group | S_IRWXO));
  close(file);
}

std::shared_ptr<const fs::path> spill_folder(const fs::path& parent, const std::string& prefix) {
  remove_abandoned(parent, prefix);
  std::string path;
  std::shared_ptr<File> lock;
  while (!lock) {
    path = parent / (prefix + std::string(kRandomEnding));
    if (mkdtemp(path.data()) == nullptr) fail_errno("create", path);
    lock = lock_new_folder(path);
  }
  const std::scoped_lock adding(spill_folders().mutex);
  spill_folders().paths.insert(path);
  return {new fs::path(path), [lock](const fs::path* folder) {
            std::error_code ignored;
            fs::remove_all(*folder, ignored);
            const std::scoped_lock erasing(spill_folders().mutex);
            spill_folders().paths.erase(*folder);
            delete folder;
          }};
}

void remove_spill_folders() {
  const std::scoped_lock lock(spill_folders().mutex);
  for (const fs::path& folder : spill_folders().paths) {
    // Rename first, so that running threads can add nothing to the folder.
    std::string moved = folder;
    moved.replace(moved.size() - kRandomEnding.size(), kRandomEnding.size(), random_id(), 0,
                  kRandomEnding.size());
    std::error_code error;
    fs::rename(folder, moved, error);
    fs::remove_all(error ? folder : fs::path(moved), error);
  }
}

}  // namespace floodmark
