// The settings that floodmark's statements need, and which of them this user may change. A
// read-only user may change none, and a profile can fix any.
#pragma once

#include <map>

#include "net/http_client.h"

namespace floodmark::clickhouse {

enum class Statement : std::uint8_t { kQuery, kStream, kWrite, kLock };

class QuerySettings {
 public:
  // This query returns one cell, and needs no setting or grant.
  static std::string discovery_sql();

  // Takes the result of discovery_sql(). Refuses a fixed setting that would truncate results.
  QuerySettings(const std::string& found, bool is_source);

  http::Parameters for_statement(Statement statement) const;
  // Whether statements run with the value that floodmark wants.
  bool is_as_wanted(const std::string& name) const { return !fixed_.contains(name); }
  bool can_lift_limit() const;
  // Refuses a user who cannot make a write safe.
  void check_can_write() const;
  // Whether the server keeps its tables in shared storage, as ClickHouse Cloud does.
  bool has_shared_storage() const { return has_shared_storage_; }

 private:
  [[noreturn]] void refuse_fixed(const std::string& name, std::string_view wanted) const;

  bool is_source_;
  bool has_shared_storage_ = false;
  Names changeable_;
  std::map<std::string, std::string> fixed_;  // These are stuck at unwanted values.
};

}  // namespace floodmark::clickhouse
