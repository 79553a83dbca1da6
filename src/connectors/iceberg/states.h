// floodmark's states are in the table property floodmark.state, which other writers keep. A
// rollback does not restore properties, so each load's manifest list has the states too.
// docs/iceberg.md describes the format.
#pragma once

#include "connectors/iceberg/table_files.h"

namespace floodmark::iceberg {

inline constexpr const char* kStateKey = "floodmark.state";
// This key in a snapshot's summary says that a load made it.
inline constexpr const char* kLoadKey = "floodmark.load";

// `next` is the table as of this snapshot.
std::string states_text(const lake::Snapshot& next, std::int64_t snapshot_id);
// Fills in the states that belong to the table's current snapshot.
void read_states(const TableFiles& files, const Json& metadata, lake::Snapshot& table);
// A rollback leaves the schema as it is. Returns a column that had another field id in the
// snapshots back to the last load, or "".
std::string column_lost_by_rollback(const Json& metadata);

}  // namespace floodmark::iceberg
