// Decodes version 1 of the pgoutput protocol, with values in binary. It needs no server.
#pragma once

#include <unordered_map>

#include "connectors/postgres/capture/definition.h"

namespace floodmark::postgres {

using Lsn = std::uint64_t;

// The text is padded, so that it sorts.
LogPosition position_of(Lsn lsn);
Lsn lsn_of(std::string_view text);

// Takes big-endian fields from the front of a message. Throws Error if it is too short.
class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : bytes_(bytes) {}

  std::string_view take_bytes(std::size_t count);
  std::string_view take_string();
  template <typename T>
  T take() {
    std::uint64_t value = 0;
    for (const char byte : take_bytes(sizeof(T)))
      value = value << 8 | static_cast<unsigned char>(byte);
    return static_cast<T>(value);
  }
  std::string_view rest() const { return bytes_; }

 private:
  std::string_view bytes_;
};

struct FollowedRelation {
  Definition former;
  Definition current;
  Names key;
};

struct SentColumn {
  std::string_view name;
  ObjectId type = 0;
  bool is_identity = false;
};

class PgOutput {
 public:
  explicit PgOutput(std::vector<FollowedRelation> tables) : tables_(std::move(tables)) {}

  // Throws Error for a malformed or unknown message.
  void decode(std::string_view message, ChangeSink& sink);
  bool is_in_transaction() const { return is_in_transaction_; }

 private:
  static constexpr int kDropped = -1;

  // How the rows of one relation are sent, as its latest Relation message said.
  struct Layout {
    std::size_t table = 0;
    std::vector<int> targets;  // Each sent column's place among the table's current ones.
    std::vector<std::size_t> key;
    std::string problem;  // Why its rows cannot be read.
    bool identifies_rows = false;
  };

  // The relations that were described just before a message. A partition's first change comes under
  // its parent's name, after the parent and then the partition.
  struct Described {
    ObjectId previous = 0;
    ObjectId last = 0;
  };

  void read_relation(MessageReader& message);
  void check_partition(ObjectId parent, ObjectId partition, ChangeSink& sink) const;
  void read_change(char type, MessageReader message, const Layout& layout, ChangeSink& sink);
  void read_truncate(MessageReader& message, ChangeSink& sink);
  const std::vector<Layout>& layouts_of(ObjectId relation) const;
  Layout layout_for(std::size_t table, const std::vector<SentColumn>& sent,
                    bool has_whole_rows) const;
  bool read_tuple(MessageReader& message, const Layout& layout, std::vector<LogCell>& cells) const;
  bool complete(Operation operation, const Layout& layout);

  std::vector<FollowedRelation> tables_;
  // A relation has a layout for each table that follows it.
  std::unordered_map<ObjectId, std::vector<Layout>> layouts_;
  Described described_;
  std::vector<LogCell> before_;
  std::vector<LogCell> after_;
  bool is_in_transaction_ = false;
};

}  // namespace floodmark::postgres
