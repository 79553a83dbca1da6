// A catalog names tables, holds each one's current metadata, and changes it atomically.
#pragma once

#include "connectors/iceberg/catalog/storage.h"
#include "contract/query.h"

namespace floodmark::iceberg {

// A TableName's schema is the namespace, whose levels have dots between them.
struct CatalogTable {
  Json metadata;
  std::string metadata_url;  // Empty while the table is only staged.
  Json config;               // What the catalog says of the storage.
};

struct NewTable {
  Json schema;
  int last_column_id = 0;
  Json spec;
  Json properties;
  std::string location;  // If empty, the catalog chooses.
  bool creates_namespace = true;
};

// Each method fails with the kind of error that it is given.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // It has no credentials.
  virtual std::string location() const = 0;
  virtual std::vector<TableName> tables(ErrorKind kind) = 0;
  virtual std::optional<CatalogTable> load(const TableName& name, ErrorKind kind) = 0;
  // Returns the metadata of a table that its first commit will create.
  virtual CatalogTable stage(const TableName& name, const NewTable& table) = 0;
  // Applies the updates, as the REST protocol spells them. Returns false if the table is no longer
  // as in `base`. `store` is the table's.
  virtual bool commit(const TableName& name, const CatalogTable& base, const Json& updates,
                      files::ObjectStore& store) = 0;
  // Returns where the table is or would be, if that is cheap to tell. `wanted` is as in NewTable.
  virtual std::string likely_location(const TableName& /*name*/, const std::string& /*wanted*/) {
    return "";
  }
};

// `address` has the URI's host and path.
std::shared_ptr<Catalog> open_rest_catalog(const ServerAddress& address, UriOptions& options,
                                           const Storage& storage,
                                           std::optional<std::string> warehouse,
                                           const Context& context);
// `warehouse` is where new tables go. If empty, that is a folder beside the file.
std::shared_ptr<Catalog> open_sqlite_catalog(const std::filesystem::path& file,
                                             std::optional<std::string> name, std::string warehouse,
                                             std::shared_ptr<Storage> storage,
                                             const Context& context);

// Returns a table's folder within a warehouse. No name can lead out of it.
std::string folder_of(const TableName& name);

}  // namespace floodmark::iceberg
