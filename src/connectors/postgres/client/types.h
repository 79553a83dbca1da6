// Maps PostgreSQL's types to floodmark's, and back.
#pragma once

#include "data/type.h"

namespace floodmark::postgres {

// `name` is as format_type() prints it.
Type parse_type(const std::string& name, NativeType::Reach reach);
// Money is a 64-bit count of the currency's smallest unit. lc_monetary sets the scale.
Type money_type(int scale);
bool is_money(const Type& type);
Type stored_type(const Type& type);

}  // namespace floodmark::postgres
