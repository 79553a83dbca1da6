// Paths such as address.city, which name a field inside a struct, a map or JSON.
#pragma once

#include "plan/job/selection.h"

namespace floodmark {

struct Path {
  std::string column;
  Names steps;
  std::string alias;  // What follows AS, in a select item.

  // Returns nullopt unless the text begins with one of these columns that can have fields, and is
  // not itself a column's name. The steps are spelled as a struct spells them.
  static std::optional<Path> parse(const std::string& text, const Schema& columns);
  std::string text() const;
};

// Whether one path, or its text, leads to or through the other. Letter case is ignored.
bool leads_to(const Names& start, const Names& path);
bool are_related(const std::string& a, const std::string& b);

// Whether the transfer may look into documents. If not, it needs no KnownDocuments.
bool may_have_paths(const Transfer& transfer);
// Returns the columns with the types that --columns gives them.
Schema as_converted(Schema columns, const Transfer& transfer);
Schema as_converted(const Routes& routes);

}  // namespace floodmark
