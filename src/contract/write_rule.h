// A write strategy as data: what matches, and what is updated and removed. Rows that match nothing
// are always inserted. Each kind of destination renders these rules in its own way.
#pragma once

#include <array>
#include <cstdint>

#include "floodmark/write_strategy.h"

namespace floodmark {

using enum WriteStrategy;

struct WriteRule {
  // What becomes of a stored row whose key was read.
  enum class OnMatch : std::uint8_t {
    kNothing,  // Rows are not matched.
    kUpdate,   // If changed, it takes the columns read.
    kRewrite,  // If changed, it takes the columns read, and the others take their defaults.
    kDelete,   // It is deleted, and the row read is inserted.
    kRetire,   // If changed, its version is closed, and the row read opens a new one.
  };
  // Which other stored rows are removed.
  enum class Remove : std::uint8_t { kNothing, kEverything, kUnmatched, kCursorValues };

  OnMatch on_match = OnMatch::kNothing;
  Remove remove = Remove::kNothing;

  bool keeps_history() const { return on_match == OnMatch::kRetire; }
  bool updates() const { return on_match == OnMatch::kUpdate || on_match == OnMatch::kRewrite; }
  bool deletes() const { return remove != Remove::kNothing && !keeps_history(); }
  bool needs_whole_read() const { return remove == Remove::kUnmatched; }
  // Whether a read may hold one key only once. This is true for all but append.
  bool one_row_per_key() const {
    return on_match != OnMatch::kNothing || remove != Remove::kNothing;
  }
};

WriteRule rule_of(WriteStrategy strategy);

inline constexpr std::array kWriteStrategies = {kReplace,      kAppend, kMerge, kUpsert,
                                                kDeleteInsert, kScd2,   kCdc};

}  // namespace floodmark
