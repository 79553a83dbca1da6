// Opens the store that a table's location names, with the user's credentials or the catalog's.
#pragma once

#include "base/server_options.h"
#include "connectors/iceberg/manifest/avro.h"
#include "storage/address.h"

namespace floodmark::iceberg {

class Storage {
 public:
  // Takes the options of the stores from the URI's.
  Storage(UriOptions& options, Context context);

  // Returns an option that was given for the stores.
  std::optional<std::string> given(const std::string& name) const;
  bool has_credentials() const;

  // `config` is what the catalog says of the storage. If that has credentials, `renew` gets new
  // ones.
  std::shared_ptr<files::ObjectStore> open(const std::string& url, ErrorKind kind,
                                           const Json& config = {},
                                           std::function<Json()> renew = {});

 private:
  std::shared_ptr<files::ObjectStore> connect(const files::Place& place, ErrorKind kind,
                                              const Json& config) const;

  Context context_;
  std::map<std::string, std::string> given_;
  std::map<std::string, std::shared_ptr<files::ObjectStore>> buckets_;
};

// Refuses a URL of a store that floodmark lacks.
files::Place place_at(const std::string& url);

}  // namespace floodmark::iceberg
