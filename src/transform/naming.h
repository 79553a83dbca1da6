#pragma once

#include "contract/destination.h"
#include "floodmark/context.h"
#include "floodmark/request.h"

namespace floodmark {

// "OrderID" and "order id" become "order_id". Letters outside ASCII stay as they are.
std::string snake_case(std::string_view name);

// Refuses names that collide, by conversion, letter case or length. Warns if it truncates one.
Names destination_names(const Names& source, SchemaNaming naming, const NameRules& rules,
                        const Context& context);

}  // namespace floodmark
