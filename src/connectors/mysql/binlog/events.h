// Splits a binlog into its events, checks them, and unpacks those that are compressed.
#pragma once

#include "connectors/mysql/binlog/place.h"

namespace floodmark::mysql::binlog {

// Those from 160 on are MariaDB's.
enum class EventType : std::uint8_t {
  kQuery = 2,
  kStop = 3,
  kRotate = 4,
  kIntegerVariable = 5,
  kRandomSeed = 13,
  kUserVariable = 14,
  kFormat = 15,
  kCommit = 16,
  kTableMap = 19,
  kOldInsert = 23,
  kOldUpdate = 24,
  kOldDelete = 25,
  kHeartbeat = 27,
  kRowsQuery = 29,
  kInsert = 30,
  kUpdate = 31,
  kDelete = 32,
  kGtid = 33,
  kAnonymousGtid = 34,
  kPreviousGtids = 35,
  kTransactionContext = 36,
  kViewChange = 37,
  kPrepare = 38,
  kPartialUpdate = 39,
  kPayload = 40,
  kTaggedGtid = 42,
  kAnnotation = 160,
  kCheckpoint = 161,
  kMariadbGtid = 162,
  kGtidList = 163,
  kEncryption = 164,
  kCompressedQuery = 165,
  kCompressedInsert = 166,
  kCompressedUpdate = 167,
  kCompressedDelete = 168,
};

struct Event {
  static constexpr std::uint16_t kUsesTemporaryTable = 0x04;
  static constexpr std::uint16_t kArtificial = 0x20;  // It is sent, but is not in the file.
  static constexpr std::uint16_t kIgnorable = 0x80;

  EventType type = EventType::kHeartbeat;
  std::uint16_t flags = 0;
  std::uint32_t seconds = 0;
  std::uint32_t server = 0;
  std::string_view body;
  Coordinates start;
  Coordinates end;

  // Whether it says nothing that the events around it do not.
  bool is_incidental() const;
};

inline constexpr std::uint64_t kFirstOffset = 4;

class EventReader {
 public:
  explicit EventReader(Coordinates start) : at_(start) {}

  // Takes each event that the server sends, in turn. The result points into `bytes`.
  Event read(std::string_view bytes);

 private:
  Coordinates at_;
  bool has_format_ = false;
  bool has_checksums_ = false;
};

// Returns Bookmark::stamp, given a file's kFormat event.
std::string stamp_of(const Event& format);

// Visits the event, or those that it holds if it is a compressed transaction.
void unpack(const Event& event, const std::function<void(const Event&)>& visit);
// Unpacks the compressed part of one of MariaDB's events.
std::string inflated(std::string_view bytes);

// What the event that opens a transaction says.
struct Opening {
  std::optional<Gtid> gtid;
  std::int64_t micros = 0;
  bool is_group = false;  // It lasts until a commit. Otherwise it may be one statement.
  bool is_prepared = false;
};

// Returns nothing for any other event.
std::optional<Opening> opening_in(const Event& event);

}  // namespace floodmark::mysql::binlog
