// A Delta table's schema: its types, and the names and ids that its columns have in the files.
#pragma once

#include "connectors/delta/log.h"
#include "formats/columnar/mapped_file.h"

namespace floodmark::delta {

// A variant is JSON, and a void is text.
Type parse_type(const Json& type);
Type stored_type(const Type& type);
// Whether the feature typeWidening allows the change.
bool is_widening(const Type& from, const Type& to);

inline Json fields_of(const Json& metadata) {
  return Json::parse(metadata.at("schemaString").get<std::string>()).at("fields");
}
files::ColumnMapping mapping_of(const Json& protocol, const Json& metadata);

// Gives the metadata these columns. It keeps what other writers have said of those that it had, or
// with `starts_over` only their names and ids in the files.
void set_columns(Json& metadata, const Json& protocol, const Schema& columns, bool starts_over);

}  // namespace floodmark::delta
