#pragma once

#include "connectors/mongodb/client/client.h"

namespace floodmark::mongodb {

// Writes to one collection, in order, a few megabytes at a time.
class BulkWriter {
 public:
  BulkWriter(const Client& client, const TableName& name,
             mongoc_client_session_t* session = nullptr)
      : client_(client), collection_(client.collection(name)), session_(session) {}

  void insert(const Document& document);
  // These three take {_id: ...}. Only put() inserts a missing document.
  void put(const Document& id, const Document& document);
  void update(const Document& id, const Document& change);
  void remove(const Document& id);
  void flush();

  std::function<void()> before_sending;

 private:
  template <typename Operation, typename... Arguments>
  void add(const Document& counted, Operation operation, Arguments... arguments);

  const Client& client_;
  Collection collection_;
  mongoc_client_session_t* session_;
  Owned<mongoc_bulk_operation_t> bulk_{nullptr, mongoc_bulk_operation_destroy};
  std::size_t bytes_ = 0;
};

}  // namespace floodmark::mongodb
