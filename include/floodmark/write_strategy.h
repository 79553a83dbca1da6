// How rows that were read are applied to a destination table. docs/strategies.md has the rules.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace floodmark {

enum class WriteStrategy : std::uint8_t {
  kReplace,
  kAppend,
  kMerge,
  kUpsert,
  kDeleteInsert,
  kScd2,
  kCdc,
};

// Returns the value of --incremental-strategy, such as "delete+insert".
std::string_view to_string(WriteStrategy strategy);
WriteStrategy parse_write_strategy(std::string_view name);

// What a load did. Under scd2, a changed row is updated and a vanished one is deleted.
struct RowCounts {
  std::int64_t read = 0;
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  std::int64_t rejected = 0;  // These went to the table of rejects. They count as read.

  RowCounts& operator+=(const RowCounts& more) {
    read += more.read;
    inserted += more.inserted;
    updated += more.updated;
    deleted += more.deleted;
    rejected += more.rejected;
    return *this;
  }
};

// One difference between the columns read and the destination's.
struct SchemaChange {
  enum class Kind : std::uint8_t { kAdded, kWidened, kVanished, kRenamed };

  Kind kind = Kind::kAdded;
  std::string column;
  std::string from;  // The destination's type before; empty if added. If renamed, its old name.
  std::string to;    // Its type after; empty if vanished. If renamed, its new name.
};

std::string_view to_string(SchemaChange::Kind kind);
std::string to_string(const SchemaChange& change);

}  // namespace floodmark
