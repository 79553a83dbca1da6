#pragma once

#include "connectors/mysql/binlog/transactions.h"
#include "connectors/mysql/client/session.h"

namespace floodmark::mysql {

struct DumpTerms {
  Settings settings;
  Context context;
  std::string base_name;       // Of the binlog's files.
  bool lacks_offsets = false;  // Only the sizes of all its events add up to a position.

  std::string name_of(std::uint32_t file) const { return fmt::format("{}.{:06}", base_name, file); }
};

// A connection on which the server sends its binlog, as to a replica.
class Dump {
 public:
  // Two with one id would end each other, so by default each takes one at random.
  Dump(const DumpTerms& terms, binlog::Coordinates start,
       std::optional<std::uint32_t> replica_id = {});

  // The event is valid until the next call. At the log's end, heartbeats come many times a second.
  binlog::Event next() { return reader_.read(session_.next_event()); }

 private:
  Session session_;
  binlog::EventReader reader_;
};

class EarlierDumps : public binlog::EarlierLog {
 public:
  explicit EarlierDumps(DumpTerms terms);

  bool read(binlog::Coordinates start,
            const std::function<bool(const binlog::Event&)>& visit) override;

 private:
  DumpTerms terms_;
};

}  // namespace floodmark::mysql
