// Speaks Hrana, libSQL's protocol over HTTP. Each request stands alone, since servers end a session
// after a few seconds, and some have none.
#pragma once

#include <nlohmann/json.hpp>

#include "connectors/sqlite/values.h"
#include "net/http_client.h"
#include "sql/connection/reader.h"

namespace floodmark::libsql {

struct Outcome {
  Schema columns;  // They have their declared types.
  std::vector<Row> rows;
};

class Pipeline {
 public:
  Pipeline(const http::Server& server, const Context& context, ErrorKind kind);

  const std::string& location() const { return location_; }
  const Context& context() const { return client_.context(); }

  Outcome run(const std::string& sql);
  // Runs the statements in one transaction, and gives the last one's outcome.
  enum class Ending : std::uint8_t { kCommit, kRollBack };
  Outcome run_together(const Names& statements, Ending ending);
  // Reads in one request, and so from one snapshot. It uses /v3/cursor where the server has it,
  // since that reply has no size limit.
  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns,
                                    sqlite::ValueWatcher watcher);

 private:
  class Stream;
  class CursorStream;
  class RowStream;

  void send(const nlohmann::json& request);
  // Ends the session that a reply names, if it does.
  void close(const nlohmann::json& reply);
  nlohmann::json result_in(const std::string& reply);
  [[noreturn]] void fail_with(const nlohmann::json& error) const;

  std::string location_;
  ErrorKind kind_;
  http::Client client_;
  bool has_cursors_ = true;
};

}  // namespace floodmark::libsql
