#pragma once

#include <mongoc/mongoc.h>

#include <memory>

#include "base/uri.h"
#include "contract/query.h"
#include "floodmark/context.h"

namespace floodmark::mongodb {

// A parsed mongodb:// URI. It may hold a password.
struct Address {
  std::shared_ptr<mongoc_uri_t> uri;
  std::string location;
  std::string database;

  // The context gives the timeouts that the URI does not set.
  static Address parse(const Uri& uri, const ServerAddress& parts, const Context& context);
  // Adds the URI's database if the name has none.
  TableName resolve(const TableName& collection) const;
};

}  // namespace floodmark::mongodb
