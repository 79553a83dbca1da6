// Carries out in a collection what a load has staged. Each of these may be run again after it has
// stopped at any point.
#pragma once

#include "connectors/mongodb/client/client.h"

namespace floodmark::mongodb {

struct Journal {
  const Client& client;
  TableName staging;
  TableName target;
  // The writes join its transaction, if it has one open.
  mongoc_client_session_t* session;
  std::function<void()> before_each_write;

  // The staging collection holds entries: see Staged::Kind::kJournal.
  void apply() const;
  // It holds the documents that are to take the place of the target's.
  void refill() const;
};

}  // namespace floodmark::mongodb
