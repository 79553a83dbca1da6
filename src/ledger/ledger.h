// The ledger records the files that a table was loaded from, by path, content and inode.
// docs/incremental.md describes the format.
#pragma once

#include "ledger/ledger_pages.h"
#include "ledger/line_sketch.h"

namespace floodmark::files {

// This begins a filter that may choose other rows in each run, and so equals no other filter.
constexpr char kVolatileFilter = '~';

// Records what was last seen at a path. All fields but the tag are digests.
struct SeenFile {
  std::string version;  // Empty if a later write could have the same version.
  std::string content;
  std::string tag;       // This is ObjectStore::content_id(), if the version is not enough.
  std::string filter;    // Covers the row filter. It is empty if all rows were loaded.
  std::string settings;  // Covers the other settings that shaped the rows.
};

// Records a file that has held a loaded content.
struct LoadedFile {
  std::string name;  // This is its URL, or # and a digest if partition values may be masked.
  std::string sheet;
  std::string partition;  // This is a digest of its partition values.
  std::string inode;
  std::string modified;
  std::int64_t bytes = 0;
  LineSketch lines;        // Empty unless the file has lines, and no value was hidden.
  std::int64_t rows = -1;  // -1 if they were not counted.
  std::string filter;      // See SeenFile::filter.
  std::string options;     // This is a digest of the read options.
  bool has_moved = false;  // A later record has its new name.

  bool is_from_format_1() const { return bytes < 0; }
};

// Indexes the files that held one content by name and inode.
class Holders {
 public:
  std::vector<LoadedFile>& all() { return files_; }
  // Returns the positions in all() with the same name (compressed or not) or inode number.
  std::vector<std::size_t> like(const LoadedFile& file) const;
  // Replaces any file with the same name, sheet and filter.
  void put(const LoadedFile& file);
  // Takes back a file that was put, but is not loaded after all.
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
  // Returns the content that was last loaded from this inode number, or "".
  std::string content_at(const std::string& inode);
  void note_inode(const std::string& inode, const std::string& content);

  // Returns the latest contents whose last Lines::starts is this one, and that have not grown.
  Names contents_with_start(std::uint64_t start);
  void note_start(std::uint64_t start, const std::string& content);
  void forget_start(std::uint64_t start, const std::string& content);

  // Pairs each file's key with its record, in which content and tag are not needed.
  using Listing = std::vector<std::pair<std::string, SeenFile>>;
  // Says which files are known to be recorded exactly so, without reading a page.
  std::vector<bool> listed_before(const Listing& listing);
  // Every file of `listing` must be recorded exactly so. Returns the new pages that root() names.
  StatePages save(const Listing& listing);

 private:
  std::map<std::size_t, std::uint64_t> sums_of(const Listing& listing);

  LedgerPages pages_;
  std::map<std::string, Holders> holders_;
};

}  // namespace floodmark::files
