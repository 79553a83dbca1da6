#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

// Remembers keys by their hashes, to find the stored rows that may have one of them. It errs only
// by finding too many.
class KeyFilter {
 public:
  // Of the key's columns, it uses those whose equal values have equal bytes.
  explicit KeyFilter(const Schema& key);

  const Schema& columns() const { return columns_; }
  // It cannot rule out any row if it has no columns, or has been given too many keys.
  bool passes_all() const { return columns_.empty() || count_ > kMostKeys; }
  // The views are those of columns().
  void add(const std::vector<ColumnView>& views, std::int64_t rows);
  // Returns the file's live rows that pass.
  Positions find(const TableFormat& format, const DataFile& file) const;

 private:
  static constexpr std::size_t kMostKeys = std::size_t{1} << 22;

  std::size_t slot_of(std::size_t hash) const;

  Schema columns_;
  std::vector<std::size_t> slots_ = std::vector<std::size_t>(64);  // An empty one holds 0.
  std::size_t count_ = 0;
};

}  // namespace floodmark::lake
