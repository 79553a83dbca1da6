// Decides how a table is brought up to date: by the log wherever that can be trusted, else by its
// rows.
#pragma once

#include "capture/member.h"

namespace floodmark {

// What the decision needs to know of the log.
struct LogFacts {
  std::string slot;
  SlotState state;
  LogPosition end;  // Taken after the tables' definitions.
};

inline constexpr const char* kHasChildren =
    "it has child tables. Give --without-children, and load those by themselves";

// Uses only the states and the catalog. Returns false if the table must be planned to decide its
// way.
bool choose_way(Member& member, const LogFacts& facts, ChangeLog& log);

// Plans the table, which makes every check of a load, and settles its way. Returns a dry run's
// report.
IngestReport check_way(Member& member, ChangeLog& log, Connector& source, Connector& destination,
                       RowCopier& copier);

// Explains why the log cannot carry these columns of the table, matched by this key, or returns "".
std::string obstacle_to_log(const LoggedTable& table, const Names& columns, const Names& key);

// Returns the columns that stand in for a primary key that the table lacks, or none.
Names stand_in_key(const LoggedTable& table);

}  // namespace floodmark
