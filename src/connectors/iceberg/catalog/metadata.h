// A table's metadata is the JSON that its catalog gives. Formats 1 to 3 differ in where they put
// things.
#pragma once

#include "connectors/iceberg/catalog/storage.h"

namespace floodmark::iceberg {

// Reads a metadata file, which may be compressed.
Json read_metadata(const std::shared_ptr<files::ObjectStore>& store, const std::string& path);
// Returns the folder for manifests and metadata files.
std::string metadata_folder_url(const Json& metadata);

// Returns the element of an array whose member `key` is `id`, or null.
const Json& with_id(const Json& array, std::string_view key, const Json& id);
// Returns one more than the greatest such member.
int next_id(const Json& array, std::string_view key);

const Json& current_schema(const Json& metadata);
// Returns a partition spec's fields.
const Json& spec_fields(const Json& metadata, int spec_id);
inline int default_spec_id(const Json& metadata) { return metadata.value("default-spec-id", 0); }
// Returns null if the table has no snapshot.
const Json& current_snapshot(const Json& metadata);
std::string property(const Json& metadata, std::string_view name,
                     const std::string& otherwise = "");

// Finds snapshots by id, to walk from one to its ancestors.
class Ancestry {
 public:
  explicit Ancestry(const Json& metadata);
  // Returns null if there is none with this id.
  const Json* find(const Json& id) const;
  // Returns that snapshot, its parent and so on, as far as they have not expired.
  std::vector<const Json*> from(const Json& id) const;

 private:
  std::map<std::int64_t, const Json*> snapshots_;
};

// Applies updates, as a REST catalog would. It knows only those that floodmark sends.
void apply_updates(Json& metadata, const Json& updates);

}  // namespace floodmark::iceberg
