// Finds a table's files in its store, and reads its manifests.
#pragma once

#include "connectors/iceberg/catalog/metadata.h"
#include "connectors/iceberg/manifest/manifests.h"
#include "lake/table_format.h"

namespace floodmark::iceberg {

class TableFiles {
 public:
  // `location` is the table's.
  TableFiles(std::shared_ptr<files::ObjectStore> store, std::string location);

  const std::shared_ptr<files::ObjectStore>& store() const { return store_; }
  const std::string& location() const { return location_; }
  // Refuses a URL in another store than the table's.
  std::string path_of(const std::string& url) const;
  // Returns the URL, as the table's location spells such a one.
  std::string url_of(const std::string& path) const;

  std::string data_folder(const Json& metadata) const;

  // Returns null for a snapshot of format 1 that names its manifests itself.
  std::shared_ptr<const AvroFile> manifest_list(const Json& snapshot) const;
  // A manifest never changes, so each is read only once. `snapshot` may be null.
  Manifests manifests_of(const Json& snapshot);

 private:
  template <typename Parse>
  auto read_avro(const std::string& url, const Parse& parse) const;

  std::shared_ptr<files::ObjectStore> store_;
  std::string location_;
  std::map<std::string, std::shared_ptr<const Manifest>> manifests_;
};

}  // namespace floodmark::iceberg
