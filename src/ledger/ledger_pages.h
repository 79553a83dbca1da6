// Stores records by key with a table's state. A few fit in the checkpoint itself. More are spread
// over pages by their keys' hashes, so that a run reads and writes only the pages that it needs.
#pragma once

#include <functional>

#include "contract/destination.h"

namespace floodmark::files {

// The checkpoint holds this part of a ledger. docs/incremental.md describes the format.
struct LedgerRoot {
  struct Page {
    std::string id;             // Empty if it has no records.
    std::uint64_t listing = 0;  // Sums the hashes of this page's files that a run found loaded.

    bool operator==(const Page&) const = default;
  };

  std::int64_t files = 0;
  bool is_partial = false;    // The table may have rows from files that are not on record.
  bool has_format_1 = false;  // Some files are known only by ObjectStore::content_id().
  std::string records;        // Holds the records while there are no pages.
  std::vector<Page> pages;

  bool empty() const { return files == 0; }
  std::set<std::string> page_names() const;
  bool operator==(const LedgerRoot&) const = default;
};

using ReadPage = std::function<std::optional<std::string>(const std::string& name)>;

// A key is a letter and at least eight hex digits of a hash. A value has no line break.
class LedgerPages {
 public:
  LedgerPages(LedgerRoot root, ReadPage read);

  LedgerRoot& root() { return root_; }
  // Returns the key's position in root().pages, which must not be empty.
  std::size_t page_of(std::string_view key) const;

  // Returns the key's values in the order in which they were put.
  Names find(const std::string& key);
  void put(const std::string& key, const Names& values);
  // Brings root() up to date, and returns the new pages that it names.
  StatePages save();

 private:
  using Records = std::map<std::string, Names>;

  Records& records_of(std::size_t page);
  void spread_over(std::size_t count);

  LedgerRoot root_;
  ReadPage read_;
  std::map<std::size_t, Records> loaded_;
  std::set<std::size_t> changed_;
};

}  // namespace floodmark::files
