// Reads and writes what --copy-schema carries over.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark::sqlite {

TableDesign design_of(SqlReader& session, const TableName& table);

const SchemaDialect& schema_dialect();

}  // namespace floodmark::sqlite
