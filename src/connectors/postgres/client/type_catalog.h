// Looks up a database's types, and creates the enums and composite types that a load needs.
#pragma once

#include "connectors/postgres/client/queries.h"
#include "connectors/postgres/client/types.h"

namespace floodmark::postgres {

// Returns the query for the facts of the types whose OIDs and modifiers the query `pairs` gives.
std::string type_facts(const std::string& pairs);
// Each of `ids` is "type OID, modifier". Domains count as their base types. It asks for the types
// that are neither known nor among the `facts`.
std::vector<Type> types_of(Queries& session, const Names& ids, const std::vector<Row>& facts = {});

// As TypeRoom::installed.
std::string installed_type(Queries& session, const std::string& name);

// Returns the statements that create the types of these columns, or add their new labels.
Names missing_types(Queries& session, const Schema& columns);

}  // namespace floodmark::postgres
