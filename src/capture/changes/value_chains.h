#pragma once

#include <unordered_map>
#include <unordered_set>

#include "capture/changes/flush.h"

namespace floodmark {

// A change may lack a value that an earlier change in the same flush has, and that the table has
// not. This gives it that value. What it then still lacks is in a row that the table held before
// the flush. It needs memory only for the keys that have such a chain of changes.
class ValueChains {
 public:
  // The changes must outlive it.
  ValueChains(const TableChanges& changes, std::vector<std::size_t> key);

  // Takes each change in turn, as the reader gave it. Fills in what it can, and returns the key of
  // the table's row that has the rest. Both are valid until the next call.
  LogRow complete(SpooledChange& change, const ChangeSpool::Reader& reader);

 private:
  struct KnownCell {
    LogCell::State state = LogCell::State::kUnsent;
    ChangeSpool::Place place;
  };
  struct KnownRow {
    std::vector<KnownCell> cells;  // One for each column that some change lacks.
    Names base_key;
  };

  std::string key_of(const SpooledChange& change, bool former) const;
  bool is_partial(const SpooledChange& change) const;

  const ChangeSpool& spool_;
  std::vector<std::size_t> unsent_;
  std::vector<std::size_t> key_;
  std::unordered_set<std::size_t> chained_;  // The hashes of the keys that are worth remembering.
  std::unordered_map<std::string, KnownRow> rows_;
  KnownRow row_;
  Names values_;
  std::vector<LogCell> base_key_;
};

}  // namespace floodmark
