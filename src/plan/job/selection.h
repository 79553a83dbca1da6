// The query, columns and key that a Transfer selects from one source.
#pragma once

#include "base/failure.h"
#include "contract/destination.h"
#include "contract/source.h"
#include "floodmark/request.h"
#include "transform/conversion.h"

namespace floodmark {

// `routes`, `offered` and `origins` have one entry for each column of the query's result.
// `offered`, `key` and `unmasked` use the destination's names.
struct Selection {
  Query query;
  Routes routes;
  Schema offered;
  Names origins;  // Each column's source column, or "" for an expression.
  Names key;
  bool key_is_declared = false;
  Scope dest_scope;
  Names excluded;  // The source columns that are left out by name.
  Names unmasked;  // The columns given the mask none.

  // The source's columns that are loaded with no mask.
  Names shown() const;
  // Formats a row's key, as in id=5. Returns "" if a part of it is masked or missing.
  std::string key_in(const BadRow::Cells& cells) const;
  // Finds the result column that is exactly this source column or expression.
  std::optional<std::size_t> position_of(const std::string& item,
                                         const Schema& source_columns) const;
};

// Refuses an unknown column, and names that collide in the destination.
Selection select_columns(const Transfer& transfer, Source& source, const NameRules& rules,
                         const Context& context);

}  // namespace floodmark
