#include "connectors/mysql/client/errors.h"

#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>

#include "base/failure.h"

namespace floodmark::mysql {
namespace {

// MariaDB's headers lack these too.
constexpr unsigned kIdleTimeout = 4031;
constexpr unsigned kTemporaryTableUnderGtids = 3748;
constexpr unsigned kRangeOptimizerMemory = 3170;
constexpr unsigned kFirstHintWarning = 3123;
constexpr unsigned kLastHintWarning = 3128;

bool is_any(unsigned code, std::initializer_list<unsigned> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

std::string_view advice_for(unsigned code) {
  switch (code) {
    case ER_TOO_BIG_ROWSIZE:
      return "InnoDB keeps about 8,000 bytes of a row in its page, and each text column takes up "
             "to 41 of them. Leave columns out with --sql-exclude-columns.";
    case ER_TOO_MANY_FIELDS:
      return "An InnoDB table holds 1,017 columns, and staging needs one of them. Leave columns "
             "out with --sql-exclude-columns.";
    case ER_TOO_MANY_KEY_PARTS:
    case ER_TOO_LONG_KEY:
    case ER_INDEX_COLUMN_TOO_LONG: return "Name a shorter key with --primary-key.";
    case ER_NET_PACKET_TOO_LARGE: return "Raise max_allowed_packet on the server.";
    case ER_OUT_OF_SORTMEMORY: return "Raise sort_buffer_size on the server.";
    case ER_LOCK_TABLE_FULL: return "Raise innodb_buffer_pool_size, or load less with --step.";
    case ER_RECORD_FILE_FULL:
      return "Free disk space on the server, raise its limit on temporary tables, or load less "
             "with --step.";
    case ER_MASTER_FATAL_ERROR_READING_BINLOG:
      return "If the log is damaged, reload with --full-refresh.";
    case ER_TRANS_CACHE_FULL: return "Or load less at a time with --step.";
    case kTemporaryTableUnderGtids:
      return "Rows are staged in a temporary table, so set binlog_format to ROW on the server.";
    case kTableWithoutPrimaryKey:
    case ER_REQUIRES_PRIMARY_KEY:
      return "Give the table a primary key; an INVISIBLE AUTO_INCREMENT column will do (MySQL "
             "8.0.23 or later).";
    default: return "";
  }
}

ErrorKind kind_of(ErrorKind side, const Diagnostic& diagnostic) {
  if (diagnostic.code == ER_LOCK_WAIT_TIMEOUT) return ErrorKind::kBusy;
  const bool is_bad_data =
      diagnostic.state.starts_with("22") || diagnostic.state.starts_with("23") ||
      is_any(diagnostic.code, {WARN_DATA_TRUNCATED, ER_TRUNCATED_WRONG_VALUE_FOR_FIELD});
  return side == ErrorKind::kDestination && is_bad_data ? ErrorKind::kData : side;
}

std::string message_of(std::string_view location, const Diagnostic& diagnostic) {
  std::string message = fmt::format("{}: {}", location, diagnostic.message);
  const std::string_view advice = advice_for(diagnostic.code);
  if (advice.empty()) return message;
  return fmt::format("{}{} {}", message, message.ends_with('.') ? "" : ".", advice);
}

Persistence persistence_of(unsigned code) {
  // MariaDB reports a conflict with a snapshot as ER_CHECKREAD.
  return is_connection_lost(code) ||
                 is_any(code,
                        {ER_SERVER_SHUTDOWN, ER_CONNECTION_KILLED, kIdleTimeout, ER_LOCK_DEADLOCK,
                         ER_TABLE_DEF_CHANGED, ER_CHECKREAD, ER_MASTER_FATAL_ERROR_READING_BINLOG})
             ? Persistence::kTransient
             : Persistence::kPermanent;
}

}  // namespace

ServerError::ServerError(ErrorKind side, std::string_view location, const Diagnostic& diagnostic)
    : Error(kind_of(side, diagnostic), message_of(location, diagnostic),
            persistence_of(diagnostic.code)),
      code_(diagnostic.code) {}

bool is_connection_lost(unsigned code) {
  return is_any(code, {CR_SERVER_GONE_ERROR, CR_SERVER_LOST, CR_SERVER_LOST_EXTENDED,
                       CR_SSL_CONNECTION_ERROR, CR_ERR_NET_READ, CR_ERR_NET_WRITE});
}

bool is_unreachable(const Diagnostic& diagnostic) {
  // A certificate that is rejected has the same code as a handshake that is cut off.
  if (diagnostic.code == CR_SSL_CONNECTION_ERROR)
    return std::ranges::any_of(
        std::array{"reset by peer", "unexpected eof", "Broken pipe"},
        [&](const char* cause) { return contains(diagnostic.message, cause); });
  return is_connection_lost(diagnostic.code) ||
         is_any(diagnostic.code, {CR_CONNECTION_ERROR, CR_CONN_HOST_ERROR, CR_UNKNOWN_HOST,
                                  ER_CON_COUNT_ERROR, ER_SERVER_SHUTDOWN});
}

// A hint that cannot be parsed is a warning with the code of a syntax error.
bool is_harmless_warning(unsigned code) {
  return (code >= kFirstHintWarning && code <= kLastHintWarning) ||
         is_any(code, {ER_WARN_DEPRECATED_SYNTAX, ER_WARN_DEPRECATED_SYNTAX_NO_REPLACEMENT,
                       ER_PARSE_ERROR, ER_WARN_INDEX_NOT_APPLICABLE, kRangeOptimizerMemory});
}

}  // namespace floodmark::mysql
