#include "connectors/duckdb/checkpoint_guard.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "base/private_files.h"
#include "data/number_text.h"

// The undo file is kMagic and the database's headers, and then for each block its offset, its size
// and its bytes. Numbers are 8 bytes, in the machine's order.

namespace floodmark::duckdb {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "floodmark undo 1";
constexpr std::size_t kHeaderBytes = std::size_t{3} * 4096;
constexpr std::size_t kWord = sizeof(std::uint64_t);

fs::path undo_path_of(const fs::path& path) { return path.string() + ".floodmark-undo"; }

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data() + offset, kWord);
  return word;
}

void append_word(std::string& bytes, std::uint64_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), kWord);
}

// A block begins with DuckDB's checksum of the rest of it.
bool is_intact(std::string_view block) {
  if (block.size() < kWord) return false;
  std::uint64_t checksum = 5381;
  for (std::size_t at = kWord; at + kWord <= block.size(); at += kWord)
    checksum ^= word_at(block, at) * 0xbf58476d1ce4e5b9;
  return checksum == word_at(block, 0);
}

}  // namespace

void CheckpointGuard::restore_torn_blocks(const fs::path& path) {
  if (access(undo_path_of(path).c_str(), F_OK) != 0 || access(path.c_str(), W_OK) != 0) return;
  const File file(path, O_RDWR);
  if (!file.try_record_lock()) return;  // The file's writer is still running.
  const std::string undo = read_file(undo_path_of(path)).value_or("");
  const std::string expected = std::string(kMagic) + file.read(0, kHeaderBytes);
  if (!undo.starts_with(expected)) return;
  for (std::string_view rest = std::string_view(undo).substr(expected.size());
       rest.size() > 2 * kWord;) {
    const auto offset = static_cast<std::int64_t>(word_at(rest, 0));
    const std::string_view block = rest.substr(2 * kWord, word_at(rest, kWord));
    if (is_intact(block) && !is_intact(file.read(offset, block.size()))) {
      file.write(offset, block);
      file.sync();
    }
    rest.remove_prefix(2 * kWord + block.size());
  }
}

CheckpointGuard::CheckpointGuard(const fs::path& path)
    : undo_path_(undo_path_of(path)), file_(path, O_RDONLY) {
  create_like(undo_path_, path);
}

void CheckpointGuard::save(DuckSession& session) {
  std::string headers = file_.read(0, kHeaderBytes);
  if (headers == saved_headers_) return;
  std::string undo = std::string(kMagic) + headers;
  for (const Row& row : session.query(
           "SELECT block_id, block_size FROM pragma_metadata_info() m, pragma_database_size() "
           "WHERE m.free_blocks > 0 AND database_name = current_database()")) {
    const auto size = static_cast<std::size_t>(parse_integer(cell(row, 1)));
    const std::size_t offset =
        kHeaderBytes + static_cast<std::size_t>(parse_integer(cell(row, 0))) * size;
    const std::string block = file_.read(static_cast<std::int64_t>(offset), size);
    append_word(undo, offset);
    append_word(undo, block.size());
    undo += block;
  }
  replace_file(undo_path_, undo);
  saved_headers_ = std::move(headers);
}

void CheckpointGuard::finish(DuckSession& session) {
  save(session);
  session.execute("CHECKPOINT");
  fs::remove(undo_path_);
}

}  // namespace floodmark::duckdb
