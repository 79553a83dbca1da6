// Orders tables by their foreign keys. A table is a number, from 0.
#pragma once

#include <cstddef>
#include <vector>

namespace floodmark {

// Lists, for each table, the tables that it refers to.
using Parents = std::vector<std::vector<std::size_t>>;

// Returns sets of tables that refer to each other in a circle; a table that is in none is a set of
// its own. A set comes after those that it refers to.
std::vector<std::vector<std::size_t>> parents_first(const Parents& parents);

// Returns the sets of several tables that are linked, directly or not, each with its parents first.
std::vector<std::vector<std::size_t>> linked_sets(const Parents& parents);

}  // namespace floodmark
