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
  // These three take {_id: ...}. A document that is missing is inserted by the first only.
  void put(const Document& id, const Document& document);
  void update(const Document& id, const Document& change);
  void remove(const Document& id);
  void flush();

  // Called before each batch is sent.
  std::function<void()> before_sending;

 private:
  template <typename Add>
  void add(std::size_t bytes, Add operation);

  const Client& client_;
  Collection collection_;
  mongoc_client_session_t* session_;
  std::unique_ptr<mongoc_bulk_operation_t, decltype(&mongoc_bulk_operation_destroy)> bulk_{
      nullptr, mongoc_bulk_operation_destroy};
  std::size_t bytes_ = 0;
};

}  // namespace floodmark::mongodb
