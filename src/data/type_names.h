// Splits the names of types, as users and SQL engines write them.
#pragma once

#include "data/type.h"

namespace floodmark {

// `MAP(VARCHAR, INTEGER[])` has the base "map", and two arguments. `INTEGER[3]` has the base "[]",
// and the argument INTEGER. Angle brackets count as round ones.
struct TypeName {
  std::string base;  // In lower case, with any words that follow the arguments.
  Names arguments;

  static TypeName parse(std::string_view name);
};

// Splits `"a b" INTEGER` or `a: int` into the name, without its quotes, and the type.
std::pair<std::string, std::string> split_field(std::string_view field);
// Returns the text of a label in single quotes.
std::string unquoted_label(std::string_view label);
// Returns an enum's labels as a list of SQL strings.
std::string quoted_labels(const Type& type);

}  // namespace floodmark
