// Decides which message of each key counts, for a strategy that keeps one row a key.
//
// In a partition, the later offset is newer. Only timestamps compare two partitions, so the message
// that counts is the last one in the partition that has the key's latest timestamp.
#pragma once

#include <map>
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

// Whether the message keys that could be a value of the key field have all been that value. If so,
// a tombstone's key tells which row it deletes, even if the row's own message is gone.
enum class KeyAgreement : std::uint8_t { kUnseen, kAgrees, kDiffers };

class KeyedMessages {
 public:
  enum class Verdict : std::uint8_t { kSkip, kWrite, kDelete };

  // `agreement` is kept up to date, and must outlive this. If it is empty, the messages before the
  // window are read to find it. Those that may be newer than one in the window are read too.
  KeyedMessages(Consumer& consumer, std::vector<KeyColumn> key, const OffsetRanges& held,
                const OffsetRanges& window, std::optional<KeyAgreement>& agreement);

  // Call for each message of the window. A later verdict on a key overrides an earlier one.
  Verdict judge(const rd_kafka_message_t& message);
  // After kDelete: moves on to another row that the same tombstone deletes, if there is one.
  bool next_deleted_row();
  // After the verdict on a tombstone: the value that it stands for, if this field is in the key.
  const std::string* tombstone_field(const std::string& name) const;
  // Call at the end of the window. Fails if it is unknown which message of some key is the newest.
  void finish(const Context& context) const;

 private:
  // A text for each column of the key, or none for NULL.
  using Values = std::vector<std::optional<std::string>>;

  struct Newest {
    std::int64_t timestamp;
    std::int32_t partition;
    std::int32_t tied_with = -1;  // Another partition that has the key with this timestamp.
  };

  // A message that wrote a row.
  struct Write {
    std::int32_t partition;
    std::int64_t offset;
    std::int64_t timestamp;
    std::optional<std::string> message_key;

    static Write of(const rd_kafka_message_t& message);
    bool precedes(const Write& other) const;
  };

  using MessageKeys = std::unordered_set<std::string>;

  void learn_agreement(const rd_kafka_message_t& message);
  void trace_rows(Consumer& consumer, const OffsetRanges& ranges, const MessageKeys& keys);
  // Fills values_. Returns false if the message by itself does not tell its key.
  bool find_key(const rd_kafka_message_t& message);
  // The keys of the rows that a message writes or deletes. Nothing if they are unknown.
  std::optional<std::vector<Values>> rows_of(const rd_kafka_message_t& message);
  bool deletes(const rd_kafka_message_t& tombstone, const Values& row);
  bool fields_fit(const Values& values) const;
  bool parse_fields(std::string_view json, Values& values);
  bool parse_message_key(const rd_kafka_message_t& message, Values& values, bool is_trusted);
  bool is_newest(const rd_kafka_message_t& message, const Values& row, bool is_in_window);

  std::vector<KeyColumn> key_;
  std::optional<KeyAgreement>& agreement_;
  std::int64_t field_count_;
  bool spans_partitions_;
  bool names_a_row_;  // With an offset or a time in the key, a tombstone is an event of its own.
  records::JsonFields parser_;
  Values values_;
  std::vector<Values> rows_left_;  // Of the message that was judged last.
  // For tombstones whose keys do not tell their rows: the rows that were written under each such
  // key, and every write of those rows.
  std::unordered_map<std::string, std::set<Values>> rows_by_message_key_;
  std::map<Values, std::vector<Write>> writes_;
  std::unordered_map<std::string, Newest> newest_;
  std::int64_t unknown_tombstones_ = 0;
};

}  // namespace floodmark::kafka
