// The record of the files that a table was loaded from, by their paths, contents and inodes.
// docs/incremental.md describes the format.
#pragma once

#include "ledger/ledger_pages.h"
#include "ledger/line_sketch.h"

namespace floodmark::files {

// The first character of a filter that may choose other rows in each run, and so equals no other.
constexpr char kVolatileFilter = '~';

// What was last seen at a path. All but the tag are digests.
struct SeenFile {
  std::string version;  // Empty if it may serve a second write.
  std::string content;
  std::string tag;       // Its ObjectStore::content_id(), where the version is not enough.
  std::string filter;    // What chose among its rows. Empty if all were loaded.
  std::string settings;  // What else shaped them.
};

// A file that has held a loaded content.
struct LoadedFile {
  std::string name;  // Its URL. If its folders hold values, which may be masked, # and a digest.
  std::string sheet;
  std::string partition;  // A digest of those values.
  std::string inode;
  std::string modified;
  std::int64_t bytes = 0;
  LineSketch lines;        // Empty unless it is made of lines, and no value in them was hidden.
  std::int64_t rows = -1;  // -1 if they were not counted.
  std::string filter;      // As in SeenFile.
  std::string options;     // A digest of those by which it was read.
  bool has_moved = false;  // A later record has its new name.

  bool is_from_format_1() const { return bytes < 0; }
};

// The files of one content, found by name or inode without a search.
class Holders {
 public:
  std::vector<LoadedFile>& all() { return files_; }
  // Positions in all() of those with this name, whatever their compression, or inode's number.
  std::vector<std::size_t> like(const LoadedFile& file) const;
  // It takes the place of one with the same name, sheet and filter.
  void put(const LoadedFile& file);
  // For a file that was put, and is not loaded after all.
  void forget(LoadedFile file) {
    file.rows = 0;
    put(file);
  }

 private:
  std::vector<LoadedFile> files_;
  std::set<std::pair<std::string, std::size_t>> index_;
};

class Ledger {
 public:
  Ledger(LedgerRoot root, ReadPage read) : pages_(std::move(root), std::move(read)) {}

  static std::string key_of(const std::string& url, const std::string& sheet);
  static std::string version_of(std::int64_t size, const std::string& version,
                                const std::string& inode);
  static std::string content_of_tag(const std::string& tag);
  // Adds an entry of a checkpoint of format 1.
  static void add_format_1(LedgerRoot& root, const std::string& url, std::int64_t size,
                           const std::string& version, const std::string& tag);

  LedgerRoot& root() { return pages_.root(); }
  std::optional<SeenFile> seen_at(const std::string& key);
  void see(const std::string& key, const SeenFile& file);
  // Changes to the result are saved.
  Holders& holders_of(const std::string& content);
  // The content that was last loaded from a file with this inode's number, or "".
  std::string content_at(const std::string& inode);
  void note_inode(const std::string& inode, const std::string& content);

  // The latest contents whose last Lines::starts is this one, and that have not grown since.
  Names contents_with_start(std::uint64_t start);
  void note_start(std::uint64_t start, const std::string& content);
  void forget_start(std::uint64_t start, const std::string& content);

  // Files by their keys, each with all but its content and tag.
  using Listing = std::vector<std::pair<std::string, SeenFile>>;
  // Whether each is known to be on record just so, without a page being read.
  std::vector<bool> listed_before(const Listing& listing);
  // Every file of `listing` must be on record just so. Returns the new pages that root() names.
  StatePages save(const Listing& listing);

 private:
  std::map<std::size_t, std::uint64_t> sums_of(const Listing& listing);

  LedgerPages pages_;
  std::map<std::string, Holders> holders_;
};

// The name without an ending such as .gz.
std::string plain_name(const std::string& name);

}  // namespace floodmark::files
