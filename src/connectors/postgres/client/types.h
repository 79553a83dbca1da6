// Maps PostgreSQL's types to floodmark's, and back.
#pragma once

#include "data/type.h"

namespace floodmark::postgres {

// `name` is as format_type() prints it.
Type parse_type(const std::string& name, NativeType::Reach reach);
// Money is a 64-bit count of the currency's smallest unit. lc_monetary sets the scale.
Type money_type(int scale);
bool is_money(const Type& type);
// Gives a type of PostGIS or pgvector its kind. `name` is the type's own, with no schema.
void recognise_extension(Type& type, const std::string& name);
bool is_vector(const Type& type);
// Returns the type with those parts as kOther that can be read only in binary.
Type as_printed_parts(Type type);

// What a database offers beyond the built-in types.
struct TypeRoom {
  std::string schema;  // Where enums and composite types can be created, if anywhere.
  // Returns how to name an extension's type, or "" if it is not installed.
  std::function<std::string(const std::string&)> installed = [](const std::string& /*name*/) {
    return "";
  };
};

// An enum or a composite type is named by a digest of its definition, so tables share it.
Type stored_type(const Type& type, const TypeRoom& room = {});
// Returns the type for a column that is part of a key.
Type key_type(const Type& type, const TypeRoom& room = {});

}  // namespace floodmark::postgres
