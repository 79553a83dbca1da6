// The base of each web API's connector. A table's records are fetched whole, into a temporary file,
// before anything is loaded. They are then read as a file of JSON is.
#pragma once

#include "contract/connector.h"
#include "web/listing.h"
#include "web/records.h"

namespace floodmark::web {

struct Fetch {
  // These bound the table's own cursor, in the API's spelling. Either may be null.
  JsonText start;
  JsonText end;
  const Relation& relation;
  std::int64_t width = 1;  // So many numbered pages may be asked for at once.
};

struct WebTable {
  std::string location;  // It has no secret.
  std::string name;
  std::string definition;  // A mark holds only while this stays. Only its digest is stored.
  TableDefaults defaults;
  Names key;
  std::string spelling;  // The cursor's, until a record shows it.
  std::map<std::string, Type> types;
  Wholeness full_scan = Wholeness::kNever;
  std::function<void(const Fetch&, Records&)> fetch;
};

class WebConnector : public Connector {
 public:
  using Connector::Connector;

  std::string table_for(const std::string& typed, const std::string& otherwise) const override;
  std::string default_dest_table(const std::string& typed) const override;
  TableDefaults defaults_for(const Relation& relation) const override;
  std::unique_ptr<Source> open_source(const Relation& relation) override;

  // Another attempt at the same load gets the same records, without asking the API again.
  std::shared_ptr<const Records> fetch(const WebTable& table, Fetch fetch,
                                       const std::string& occasion);

 protected:
  // It sends no request. Refuses a name that is no table.
  virtual WebTable table_named(const std::string& name) const = 0;
  virtual std::int64_t width() const = 0;

 private:
  std::string last_fetch_;
  std::shared_ptr<const Records> last_records_;
};

}  // namespace floodmark::web
