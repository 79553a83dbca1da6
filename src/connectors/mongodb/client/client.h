// libmongoc behind exceptions. A Client serves one thread at a time, and must outlive what it
// makes.
#pragma once

#include "connectors/mongodb/client/address.h"
#include "connectors/mongodb/client/document.h"
#include "connectors/mongodb/client/stall_watch.h"
#include "floodmark/error.h"

namespace floodmark::mongodb {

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

// What the URI leads to.
enum class Topology : std::uint8_t {
  kStandalone,
  kReplicaSet,
  kSecondary,  // A direct connection to one member that is not the primary.
  kSharded,
};

// Where a request goes. By default, that is the primary.
struct Route {
  mongoc_client_session_t* session = nullptr;
  std::uint32_t member = 0;  // A server's id in the client, or 0.
  const mongoc_read_prefs_t* preference = nullptr;
};

// It reads from the primary, whatever the URI prefers, and so sees its own writes. ReadView is what
// follows a source's read preference.
class Client {
 public:
  // Waits for a replica set that is electing its primary.
  Client(const Address& address, Context context, ErrorKind kind);
  Client(const Client&) = delete;  // The library holds its address.
  Client& operator=(const Client&) = delete;

  const Context& context() const { return context_; }
  const Address& address() const { return address_; }
  const std::string& location() const { return address_.location; }
  Topology topology() const { return topology_; }
  bool has_transactions() const { return topology_ != Topology::kStandalone; }

  Document command(const std::string& database, const Document& command,
                   const Route& route = {}) const;
  Json run(const std::string& database, const Json& request, const Route& route = {}) const {
    return command(database, Document(request), route).json();
  }
  // The same with the write concern. A write error in the reply fails it too.
  Json write(const std::string& database, const Document& command,
             mongoc_client_session_t* session = nullptr) const;
  // `pipeline` is a document with the one field "pipeline".
  Documents aggregate(const TableName& name, const Document& pipeline,
                      const Json& options = Json::object(), const Route& route = {}) const;
  // The entries of $currentOp, given these arguments, that pass the filter.
  std::vector<Json> operations(const Json& arguments, const Json& filter,
                               const Route& route = {}) const;
  Documents find(const TableName& name, const Document& filter,
                 mongoc_client_session_t* session = nullptr) const;
  std::optional<Document> find_one(const TableName& name, const Json& filter) const;
  // Its entry in listCollections. With `type_only`, a right to read the collection is enough.
  std::optional<Document> describe(const TableName& name, bool type_only = false) const;

  // The id of a member that the preference allows, chosen at random among the nearest.
  std::uint32_t select(const mongoc_read_prefs_t* preference) const;
  Collection collection(const TableName& name) const;
  ServerSession start_session() const;
  // Commits what `work` does in the session, or aborts it if that throws.
  void transact(mongoc_client_session_t* session, const std::function<void()>& work) const;
  // A session's id goes into the options of what runs in it.
  Document options_in(mongoc_client_session_t* session, const Json& others = Json::object()) const;

  [[noreturn]] void fail_with(const bson_error_t& error) const;

 private:
  // The latest command that was sent.
  struct Request {
    std::string host;
    std::optional<Document> session;
  };

  // Sends nothing yet.
  Client(Address address, Context context, ErrorKind kind, std::function<bool()> is_at_work);

  Json greet() const;
  void choose_write_concern(const Json& hello);
  void note_requests();
  // The ids of the servers that have answered, by their host and port.
  std::map<std::string, std::uint32_t> members() const;
  bool is_at_work() const;
  Document options_of(const Route& route, Json others = Json::object()) const;

  Address address_;
  Context context_;
  ErrorKind kind_;
  Request request_;
  mutable StallWatch watch_;
  std::unique_ptr<mongoc_client_t, decltype(&mongoc_client_destroy)> client_{nullptr,
                                                                             mongoc_client_destroy};
  Topology topology_ = Topology::kStandalone;
};

}  // namespace floodmark::mongodb
