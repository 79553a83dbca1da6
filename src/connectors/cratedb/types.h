// CrateDB's types, and the text in which their values travel.
#pragma once

#include "data/cells.h"

namespace floodmark::cratedb {

// `name` is as information_schema spells it.
Type type_named(const std::string& name, int size = 0, int scale = 0);
// A binary value stays binary here, though CrateDB has its hex text.
Type stored_type(const Type& type);
// Whether a value that is written comes back as it was. An object's numbers need not.
bool is_writable(const Type& type);

// Returns SQL that turns the text of sent_text() into the type.
std::string from_text(const std::string& sql, const Type& type);
std::string from_texts(const std::string& sql, const Type& type);  // The same for an array.
// These two throw BadValue.
std::string sent_text(const ColumnView& column, const Type& type, std::int64_t row);
void append_received(ColumnBuilder& column, const std::string& text);

}  // namespace floodmark::cratedb
