// Takes floodmark's advisory locks, and shares snapshots between sessions.
#pragma once

#include "connectors/postgres/client/session.h"
#include "contract/own_loads.h"

namespace floodmark::postgres {

// A shared advisory lock with this id shows in pg_locks whose transaction it is. These ids are
// even, and the locks on table names are odd.
using LockId = std::int32_t;
LockId lock_id_of(const OwnLoads& loads);
inline constexpr LockId kReader = 0;
// This is "flod", the first key of all our advisory locks. Every release must use the same.
inline constexpr std::int32_t kLockClass = 0x666C6F64;

// Another session needs these terms to read a snapshot as its exporter does.
struct SnapshotTerms {
  std::optional<TableName> table;  // Set if it can be locked by name.
  Completeness completeness = Completeness::kVisibleRows;
};

// These convert a snapshot's id and table to and from the text in Relation::snapshot.
std::string shared_text(const std::string& snapshot, const std::optional<TableName>& table);
std::pair<std::string, SnapshotTerms> parse_shared(const std::string& text);

void begin_load(Queries& session, const std::vector<TableName>& tables, LockId lock_id);
SnapshotTerms begin_snapshot(Queries& session, const TableName* table, const std::string& select,
                             Completeness completeness);

// With kEveryRow, makes a row-level security policy fail the read rather than hide rows.
void require(Queries& session, Completeness completeness);

// Begins a transaction. Call lock_for_reading() for each relation, and then export_snapshot().
void begin_holding(Queries& session);
// `table` is null for a query. Returns whether it was locked by name. The transaction stays usable
// after a failure.
bool lock_for_reading(Queries& session, const TableName* table, const std::string& select);

// Whether a table that this transaction has read was created, rewritten or swapped in after the
// snapshot, so that it read as empty.
// The statement `then`, if there is one, follows in the same round trip.
bool has_read_a_newer_table(Queries& session, const std::string& then);

// Others can join the snapshot until this transaction ends.
std::string export_snapshot(Queries& session);
void join_snapshot(Queries& other, const std::string& snapshot, const SnapshotTerms& terms);
// Call it inside a transaction. It takes turns with other runs.
void create_schema(Queries& session, const std::string& schema);

// Waits for, and holds until the transaction ends, the lock on this table's name.
void lock_name(Queries& session, const TableName& table);

}  // namespace floodmark::postgres
