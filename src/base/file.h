// Operations on the few files that floodmark writes itself. Failures throw Error (kDestination).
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
  // `flags` are as for open(2).
  File(std::filesystem::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // These take an exclusive flock(2) and fcntl(2) lock, which do not exclude each other. A process
  // loses an fcntl lock when it closes any descriptor of the file.
  bool try_lock() const;
  bool try_record_lock() const;

  // Returns fewer bytes at the end of the file.
  std::string read(std::int64_t offset, std::size_t size) const;
  void write(std::int64_t offset, std::string_view bytes) const;
  void sync() const;
  // Hints that the disk may start the writes that sync() will wait for.
  void start_sync() const;
  int descriptor() const { return descriptor_; }

 private:
  std::filesystem::path path_;
  int descriptor_;
};

[[noreturn]] void fail_errno(std::string_view action, const std::filesystem::path& path);

// The folder is removed when the result is destroyed. Only its owner may read it, since it holds
// the user's data.
std::shared_ptr<const std::filesystem::path> temporary_folder();

// Returns nullopt only if the file does not exist.
std::optional<std::string> read_file(const std::filesystem::path& path);

// Writes atomically and durably, through PATH.new. The caller must keep other writers out.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace floodmark
