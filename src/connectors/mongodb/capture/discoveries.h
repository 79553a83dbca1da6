#pragma once

#include <map>
#include <mutex>
#include <set>

#include "contract/query.h"
#include "records/field_types.h"

namespace floodmark::mongodb {

// The fields and types that streams have found beyond a table's stored ones. It is thread-safe.
class Discoveries {
 public:
  struct Found {
    std::string revision;  // Changes with each discovery. Empty if there is none.
    Names new_fields;      // No earlier document has them.
    // The rows have NULL in it for both a missing field and null, which JSON tells apart. Or "".
    std::string first_json;
  };
  struct Discovery {
    std::string field;
    records::Shape shape;
    bool is_new;
    bool is_first_json;
  };

  void add(const TableName& collection, const Discovery& discovery);
  Found about(const TableName& collection);

 private:
  struct Known : Found {
    std::set<std::pair<std::string, records::Shape>> shapes;
  };

  std::mutex mutex_;
  std::map<std::string, Known> known_;
};

}  // namespace floodmark::mongodb
