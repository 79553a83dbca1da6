// libmongoc behind exceptions. A Client serves one thread at a time, and must outlive what it
// makes.
#pragma once

#include <mongoc/mongoc.h>

#include "connectors/mongodb/document.h"
#include "core/query.h"
#include "core/uri.h"
#include "floodmark/context.h"
#include "floodmark/error.h"

namespace floodmark::mongodb {

// It may hold a password.
struct Address {
  std::shared_ptr<mongoc_uri_t> uri;
  std::string location;
  std::string database;

  static Address parse(const Uri& uri);
  // With the URI's database if it names none.
  TableName resolve(const TableName& collection) const;
};

class Client;

class Documents {
 public:
  Documents(const Client& client, mongoc_cursor_t* cursor)
      : client_(&client), cursor_(cursor, mongoc_cursor_destroy) {}
  // Valid until the next call. Null at the end.
  const bson_t* next();

 private:
  const Client* client_;
  std::unique_ptr<mongoc_cursor_t, decltype(&mongoc_cursor_destroy)> cursor_;
};

using Collection = std::unique_ptr<mongoc_collection_t, decltype(&mongoc_collection_destroy)>;
using ServerSession =
    std::unique_ptr<mongoc_client_session_t, decltype(&mongoc_client_session_destroy)>;

class Client {
 public:
  Client(const Address& address, Context context, ErrorKind kind);

  const Context& context() const { return context_; }
  const std::string& location() const { return location_; }
  bool has_transactions() const { return has_transactions_; }

  // A write error in the reply fails it too.
  Document command(const std::string& database, const Document& command,
                   mongoc_client_session_t* session = nullptr) const;
  Json run(const std::string& database, const Json& request,
           mongoc_client_session_t* session = nullptr) const {
    return command(database, Document(request), session).json();
  }
  // `pipeline` is a document with the one field "pipeline".
  Documents aggregate(const TableName& name, const Document& pipeline, bool bytewise = false) const;
  Documents find(const TableName& name, const Document& filter) const;
  std::optional<Document> find_one(const TableName& name, const Json& filter) const;
  // Its entry in listCollections.
  std::optional<Document> describe(const TableName& name) const;

  Collection collection(const TableName& name) const;
  ServerSession start_session() const;

  [[noreturn]] void fail_with(const bson_error_t& error) const;

 private:
  Context context_;
  ErrorKind kind_;
  std::string location_;
  std::unique_ptr<mongoc_client_t, decltype(&mongoc_client_destroy)> client_{nullptr,
                                                                             mongoc_client_destroy};
  bool has_transactions_ = false;
};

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
