// Reads and writes what --copy-schema carries over.
#pragma once

#include "connectors/mysql/client/catalog.h"

namespace floodmark::mysql {

TableDesign design_of(CatalogConnection& connection, const TableName& table, bool is_mariadb);
Names other_objects(CatalogConnection& connection, const Names& schemas);

std::unique_ptr<SchemaDialect> make_schema_dialect(const WriteDialect& dialect);

}  // namespace floodmark::mysql
