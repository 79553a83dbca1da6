// An Iceberg table's schema: its types, and the ids by which its files know its columns.
#pragma once

#include "connectors/iceberg/catalog/metadata.h"
#include "formats/columnar/mapped_file.h"

namespace floodmark::iceberg {

Type stored_type(const Type& type);
// Whether Iceberg lets a column change its type so, and keep its id and its files.
bool is_promotion(const Type& from, const Type& to);

// `fields` are those of a schema of the table's. With null `metadata`, the mapping is one for
// writing.
files::ColumnMapping mapping_of(const Json& metadata, const Json& fields);

// Returns the fields of a schema with these columns. Those that `before` has keep their ids, if
// their types allow. New ones get the ids after `last_id`, which is moved on.
Json evolved_fields(const Json& before, const Schema& columns, bool starts_over, int& last_id);

}  // namespace floodmark::iceberg
