#pragma once

#include "connectors/mongodb/client/client.h"
#include "contract/destination.h"

namespace floodmark::mongodb {

// What a load leaves in its staging collection for the commit to apply.
struct Staged {
  enum class Kind : std::uint8_t {
    kNothing,
    kCollection,  // The staging collection replaces the target.
    kRefill,      // Its documents replace the target's.
    kRedoLog,     // Entries are {_id, put: document}, {_id, update: change}, or {_id} to delete.
  };

  Kind kind = Kind::kNothing;
  std::int64_t entries = 0;
  std::int64_t bytes = 0;
  Names fields;  // These are the collection's known fields after the commit.
};

struct LoadTarget {
  TableName name;
  TableName staging;
  std::optional<Document> entry;  // This comes from listCollections.
  Names fields;
};

// The Load writes only to the staging collection. The references must outlive it.
std::unique_ptr<Load> prepare_load(const Client& client, const LoadTarget& target,
                                   const LoadSpec& spec, Staged& staged);

}  // namespace floodmark::mongodb
