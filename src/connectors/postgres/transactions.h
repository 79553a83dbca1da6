// How floodmark's sessions take turns, and how they share a snapshot.
#pragma once

#include "connectors/postgres/session.h"

#include "contract/own_loads.h"

namespace floodmark::postgres {

// A shared advisory lock that says in pg_locks whose transaction it is. Badges are even numbers,
// and the locks on names are odd.
using LockId = std::int32_t;
LockId lock_id_of(const OwnLoads& loads);
inline constexpr LockId kReader = 0;
// The first key of all floodmark's advisory locks: "flod". Runs of every release must agree on it.
inline constexpr std::int32_t kLockClass = 0x666C6F64;

// What another session must do to read as this one does.
struct SnapshotTerms {
  std::optional<TableName> table;  // If it can be locked by name.
  Completeness completeness = Completeness::kVisibleRows;
};

// A snapshot's id and its table, as the text of Relation::snapshot.
std::string shared_text(const std::string& snapshot, const std::optional<TableName>& table);
std::pair<std::string, SnapshotTerms> parse_shared(const std::string& text);

// As in SqlConnection.
void begin_load(Queries& session, const std::vector<TableName>& tables, LockId lock_id);
SnapshotTerms begin_snapshot(Queries& session, const TableName* table, const std::string& select,
                             Completeness completeness);

// Begins a transaction, in which lock_for_reading() is called for each relation before the export.
void begin_holding(Queries& session);
// `table` is null for a query. Returns whether it was locked by name. A failure leaves the
// transaction sound.
bool lock_for_reading(Queries& session, const TableName* table, const std::string& select);

// Whether a table that this transaction has read was made, rewritten or put in the place of another
// since its snapshot, in which it then reads as empty.
bool has_read_a_newer_table(Queries& session);

// It can be joined until the exporter's transaction ends.
std::string export_snapshot(Queries& session);
void join_snapshot(Queries& other, const std::string& snapshot, const SnapshotTerms& terms);
// Inside a transaction, taking turns with other runs.
void create_schema(Queries& session, const std::string& schema);

// Waits for, and holds until the transaction ends, the lock on this table's name.
void lock_name(Queries& session, const TableName& table);

}  // namespace floodmark::postgres
