// Gives the cells of the log the values that a SELECT gives.
#pragma once

#include "connectors/mysql/capture/charsets.h"
#include "connectors/mysql/capture/log_server.h"

namespace floodmark::mysql {

class CellDecoders {
 public:
  // The server must outlive it, and it the decoders.
  explicit CellDecoders(LogServer& server) : server_(server) {}

  // As ChangeLog::decoder().
  std::unique_ptr<CellDecoder> make(const LoggedTable& table,
                                    const std::vector<std::size_t>& origins,
                                    const WireSchema& columns);

 private:
  LogServer& server_;
  std::map<std::string, Charset> charsets_;
};

}  // namespace floodmark::mysql
