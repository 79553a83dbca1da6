#pragma once

#include "contract/destination.h"
#include "floodmark/context.h"
#include "floodmark/request.h"

namespace floodmark {

// "OrderID" and "order id" become "order_id". Letters outside ASCII stay as they are.
std::string snake_case(std::string_view name);

// Refuses a name that the destination cannot have, and names that collide by conversion, letter
// case or length. Warns if it truncates one. A column in `renamed` gets exactly its new name.
Names destination_names(const Names& source, SchemaNaming naming, const NameRules& rules,
                        const Context& context,
                        const std::map<std::string, std::string>& renamed = {});

}  // namespace floodmark
