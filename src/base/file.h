// An open file, for the few that floodmark writes itself. Failures throw Error (kDestination).
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace floodmark {

class File {
 public:
  // `flags` are those of open(2).
  File(std::filesystem::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // Both kinds of exclusive lock, which do not see each other: flock(2)'s, and fcntl(2)'s. A
  // process loses the second when it closes any descriptor of the file.
  bool try_lock() const;
  bool try_record_lock() const;

  // Shorter at the end of the file.
  std::string read(std::int64_t offset, std::size_t size) const;
  void write(std::int64_t offset, std::string_view bytes) const;
  void sync() const;
  // A hint: the disk may begin now on what a later sync will wait for.
  void start_sync() const;
  int descriptor() const { return descriptor_; }

 private:
  std::filesystem::path path_;
  int descriptor_;
};

// Removed with the result. Only its owner may read it, since it holds the user's data.
std::shared_ptr<const std::filesystem::path> temporary_folder();

// Empty only if there is no such file.
std::optional<std::string> read_file(const std::filesystem::path& path);

// Atomically and durably, by way of PATH.new. The caller must keep other writers out.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace floodmark
