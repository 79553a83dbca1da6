// What a Transfer means for one source: the query, the columns and the key, under both sides'
// names.
#pragma once

#include "base/failure.h"
#include "contract/destination.h"
#include "contract/source.h"
#include "floodmark/context.h"
#include "floodmark/request.h"
#include "transform/conversion.h"

namespace floodmark {

// `routes`, `offered` and `origins` have one entry for each column of the query's result.
struct Selection {
  Query query;
  Routes routes;
  Schema offered;  // Under the destination's names.
  Names origins;   // The source column that it is, unchanged; else empty.
  Names key;       // Under the destination's names.
  bool key_is_declared = false;
  Scope dest_scope;
  Names excluded;  // As the source spells them.
  Names unmasked;  // Those with the mask none, under the destination's names.

  // The source's columns that are loaded with no mask.
  Names shown() const;
  // The key among a row's cells, as in id=5. Empty if a part of it is masked or missing.
  std::string key_in(const BadRow::Cells& cells) const;
  // The column that is just this source column, or this same expression.
  std::optional<std::size_t> position_of(const std::string& item,
                                         const Schema& source_columns) const;
};

// Refuses an unknown column, and names that collide in the destination.
Selection select_columns(const Transfer& transfer, Source& source, const NameRules& rules,
                         const Context& context);

}  // namespace floodmark
