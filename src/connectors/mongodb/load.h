#pragma once

#include "connectors/mongodb/client/client.h"
#include "contract/destination.h"

namespace floodmark::mongodb {

// What a load leaves in its staging collection, for the commit to carry out.
struct Staged {
  enum class Kind : std::uint8_t {
    kNothing,
    kCollection,  // It is to take the place of the target.
    kRefill,      // Its documents are to take the place of the target's.
    kJournal,     // {_id, put: document}, {_id, update: change}, or {_id} for a delete.
  };

  Kind kind = Kind::kNothing;
  std::int64_t entries = 0;
  std::int64_t bytes = 0;
  Names fields;  // That the collection has had, afterwards.
};

struct LoadTarget {
  TableName name;
  TableName staging;
  std::optional<Document> entry;  // In listCollections.
  Names fields;
};

// It writes to the staging collection only. All must outlive the Load.
std::unique_ptr<Load> prepare_load(const Client& client, const LoadTarget& target,
                                   const LoadSpec& spec, Staged& staged);

}  // namespace floodmark::mongodb
