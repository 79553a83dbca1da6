// The redo log of a commit: applies a staging collection to its target. Both methods can be run
// again after stopping at any point.
#pragma once

#include "connectors/mongodb/client/client.h"

namespace floodmark::mongodb {

struct RedoLog {
  const Client& client;
  TableName staging;
  TableName target;
  // The writes join its transaction, if it has one open.
  mongoc_client_session_t* session;
  std::function<void()> before_each_write;

  // Applies the entries that Staged::Kind::kRedoLog describes.
  void apply() const;
  // Replaces all the target's documents with the staged ones.
  void refill() const;
};

}  // namespace floodmark::mongodb
