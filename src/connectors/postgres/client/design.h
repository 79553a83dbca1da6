// Reads and writes what --copy-schema carries over.
#pragma once

#include "connectors/postgres/client/queries.h"

namespace floodmark::postgres {

TableDesign design_of(Queries& session, const TableName& table);
Names other_objects(Queries& session, const Names& schemas);

const SchemaDialect& schema_dialect();

}  // namespace floodmark::postgres
