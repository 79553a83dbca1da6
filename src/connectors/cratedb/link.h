// One connection to CrateDB, over HTTP or over PostgreSQL's protocol. It serves one thread.
#pragma once

#include "base/uri.h"
#include "net/http_client.h"
#include "sql/connection/reader.h"

namespace floodmark::cratedb {

struct Settings {
  std::string location;  // It has no credentials.
  std::string schema;
  bool names_schema = false;         // If not, it is doc.
  std::optional<http::Server> http;  // If empty, `address` is libpq's.
  ServerAddress address;

  static Settings parse(const Uri& uri);
};

struct Answer {
  Names names;
  Names types;  // As information_schema spells them.
  // Over HTTP, a time is its milliseconds since 1970, and an array is JSON.
  std::vector<Row> rows;
  std::int64_t count = 0;  // The rows that the statement changed.
};

class Link {
 public:
  static std::unique_ptr<Link> open(const Settings& settings, const Context& context,
                                    ErrorKind kind);
  virtual ~Link() = default;

  // The parameters, $1 and so on, are text. A statement is never sent twice.
  virtual Answer run(const std::string& sql, const Names& parameters) = 0;
  // Safe from any thread.
  virtual void interrupt() = 0;
};

}  // namespace floodmark::cratedb
