// Says what a statement that is logged as text does.
#pragma once

#include "connectors/mysql/binlog/events.h"
#include "connectors/mysql/binlog/words.h"

namespace floodmark::mysql::binlog {

struct LoggedStatement {
  enum class Kind : std::uint8_t {
    kBegin,
    kCommit,
    kRollback,
    kRollbackPart,
    kXaStart,
    kXaEnd,
    kXaCommit,
    kXaRollback,
    kTruncate,    // Of the one table in `altered`.
    kDefinition,  // It changes no table but those below.
    kWrite,       // It may change any table, through a trigger or a function.
  };

  Kind kind = Kind::kDefinition;
  std::string xid;
  std::vector<TableName> altered;
  std::vector<Word> clauses;        // As in ALTER TABLE.
  std::vector<TableName> replaced;  // An empty name stands for every table of the database.
  bool opens_group = false;         // Rows and a commit follow it.
  bool is_utf8 = true;
};

// Takes a kQuery or kCompressedQuery event.
LoggedStatement statement_in(const Event& event);
LoggedStatement statement_of(std::string_view sql, const std::string& database,
                             Quoting quoting = {});

}  // namespace floodmark::mysql::binlog
