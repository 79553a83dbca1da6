// A SQL_ASCII database holds bytes in whatever encoding its clients use, and converts nothing.
// There the URI's client_encoding names that encoding, and a read converts from it. Elsewhere this
// does nothing.
#pragma once

#include "base/server_options.h"
#include "connectors/postgres/client/queries.h"

namespace floodmark::postgres {

class Recoding {
 public:
  static bool is_asked_for(const ServerAddress& address);
  Recoding(Queries& session, const ServerAddress& address);

  // Returns a type whose values are printed, and so can be converted.
  Type adapted(Type type) const;
  bool applies_to(const WireColumn& column) const;
  // `sql` must print those columns.
  std::string select(const std::string& sql, const WireSchema& columns) const;
  void refuse_use(std::string_view use) const;

 private:
  std::string encoding_;
};

}  // namespace floodmark::postgres
