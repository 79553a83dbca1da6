// Decides which message of each key wins, for a strategy that keeps one row per key.
//
// In a partition, the later offset is newer. Only timestamps compare across partitions, so the
// winner is the last message in the partition that has the key's latest timestamp.
#pragma once

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "connectors/kafka/message.h"
#include "records/json_fields.h"

namespace floodmark::kafka {

struct KeyColumn {
  std::string name;
  Type type;
  Part part;
};

// Whether each message key that parses as the primary key has equalled its message's primary key.
// If so, a tombstone's key identifies its row, even if the row's own message is gone.
enum class KeyMatch : std::uint8_t { kUnseen, kAgrees, kDiffers };

class KeyedMessages {
 public:
  enum class Action : std::uint8_t { kSkip, kWrite, kDelete };

  // `key_match` is updated, and must outlive this. If it is empty, the messages before the window
  // are read to find it. Earlier messages that may be newer than one in the window are read too.
  KeyedMessages(Consumer& consumer, std::vector<KeyColumn> key, const OffsetRanges& retained,
                const OffsetRanges& window, std::optional<KeyMatch>& key_match);

  // Call for each message of the window. A later action on a key overrides an earlier one.
  Action decide(const rd_kafka_message_t& message);
  // After kDelete, moves to the next row that the same tombstone deletes, if any.
  bool next_deleted_row();
  // After decide() on a tombstone, returns this key field's value, or null for other fields.
  const std::string* tombstone_field(const std::string& name) const;
  // Call at the end of the window. Fails if it is unknown which message of some key is the newest.
  void finish(const Context& context) const;

 private:
  // Each key column has a text, or nothing for NULL.
  using Values = std::vector<std::optional<std::string>>;

  struct Newest {
    std::int64_t timestamp;
    std::int32_t partition;
    std::int32_t tied_with = -1;  // This partition has the key with the same timestamp.
  };

  // A message that wrote a row.
  struct Write {
    std::int32_t partition;
    std::int64_t offset;
    std::int64_t timestamp;
    std::optional<std::string> message_key;

    static Write of(const rd_kafka_message_t& message);
    bool precedes(const Write& other) const {
      return partition == other.partition ? offset < other.offset : timestamp <= other.timestamp;
    }
  };

  using MessageKeys = std::unordered_set<std::string>;

  void compare_keys(const rd_kafka_message_t& message);
  void trace_rows(Consumer& consumer, const OffsetRanges& ranges, const MessageKeys& keys);
  // Fills values_. Returns false if the message alone does not give its primary key.
  bool find_key(const rd_kafka_message_t& message);
  // Returns the keys of the rows that a message writes or deletes, if they are known.
  std::optional<std::vector<Values>> rows_of(const rd_kafka_message_t& message);
  bool deletes(const rd_kafka_message_t& tombstone, const Values& row);
  bool fields_fit(const Values& values) const;
  bool parse_fields(std::string_view json, Values& values);
  bool parse_message_key(const rd_kafka_message_t& message, Values& values, bool is_trusted);
  bool is_newest(const rd_kafka_message_t& message, const Values& row, bool is_in_window);

  std::vector<KeyColumn> key_;
  std::optional<KeyMatch>& key_match_;
  std::int64_t field_count_;
  bool spans_partitions_;
  bool can_delete_;  // With an offset or a time in the key, a tombstone is a row of its own.
  records::JsonFields parser_;
  Values values_;
  std::vector<Values> rows_left_;  // These belong to the last message given to decide().
  // When a tombstone's key does not identify a row, these hold the rows that were written under
  // that key, and every write of those rows.
  std::unordered_map<std::string, std::set<Values>> rows_by_message_key_;
  std::map<Values, std::vector<Write>> writes_;
  std::unordered_map<std::string, Newest> newest_;
  std::int64_t unknown_tombstones_ = 0;
};

}  // namespace floodmark::kafka
