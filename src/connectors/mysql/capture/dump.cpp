#include "connectors/mysql/capture/dump.h"

#include <mysqld_error.h>
#include <random>

namespace floodmark::mysql {
namespace {

constexpr std::chrono::nanoseconds kHeartbeatEvery = std::chrono::milliseconds(50);

// The protocol has 32 bits for an offset. One large transaction can take a file past that.
binlog::Coordinates reachable(binlog::Coordinates start) {
  return std::in_range<std::uint32_t>(start.offset)
             ? start
             : binlog::Coordinates{start.file, binlog::kFirstOffset};
}

}  // namespace

Dump::Dump(const DumpTerms& terms, binlog::Coordinates start,
           std::optional<std::uint32_t> replica_id)
    : session_(terms.settings, terms.context, Purpose::kSource), reader_(reachable(start)) {
  // The first events have no checksum then, and each file says whether its own have. The server
  // must wait while the destination is busy.
  session_.execute(
      fmt::format("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', "
                  "@master_heartbeat_period = {0}, @source_heartbeat_period = {0}, "
                  "@mariadb_slave_capability = 4, net_write_timeout = 86400",
                  kHeartbeatEvery.count()));
  session_.request_binlog(terms.name_of(start.file), reachable(start).offset,
                          replica_id.value_or(std::random_device()() | 1U << 31),
                          terms.lacks_offsets);
}

EarlierDumps::EarlierDumps(DumpTerms terms) : terms_(std::move(terms)) {
  terms_.context.on_statement = nullptr;  // It runs in the stream's thread.
}

bool EarlierDumps::read(binlog::Coordinates start,
                        const std::function<bool(const binlog::Event&)>& visit) {
  try {
    Dump dump(terms_, start);
    binlog::Event event = dump.next();
    while (event.type != binlog::EventType::kHeartbeat && visit(event)) event = dump.next();
    return true;
  } catch (const ServerError& error) {
    if (error.code() != ER_MASTER_FATAL_ERROR_READING_BINLOG) throw;
    return false;
  }
}

}  // namespace floodmark::mysql
