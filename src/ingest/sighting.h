#pragma once

#include "core/connector.h"

namespace floodmark {

// What a dry run saw, for the run that follows it inside a snapshot taken later.
struct Sighting {
  Relation relation;
  std::string source;  // These two are the same for any two spellings of a table.
  std::string destination;
  std::optional<Value> horizon;  // The cursor's MAX, if any row was at or above the mark.
  Names load_ids;                // Of the commits that the snapshot is no older than.
};

// All but its horizon.
Sighting sighting_of(const Source& source, const Destination& destination,
                     const Recalled& recalled);

// Throws OutsideSnapshot if the table has a commit that the sighting lacks. Or older rows would be
// written over newer ones.
void check_is_current(const Sighting& sighting, const Recalled& recalled);

}  // namespace floodmark
