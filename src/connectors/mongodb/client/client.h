// Wraps libmongoc. A Client serves one thread at a time, and must outlive what it creates.
#pragma once

#include "connectors/mongodb/client/address.h"
#include "connectors/mongodb/client/document.h"
#include "connectors/mongodb/client/stall_watch.h"
#include "floodmark/error.h"

namespace floodmark::mongodb {

class Client;

// What a server has answered to a request.
class ServerError : public Error {
 public:
  ServerError(Error error, std::uint32_t code) : Error(std::move(error)), code_(code) {}

  std::uint32_t code() const { return code_; }
  bool is_snapshot_too_old() const { return code_ == 239; }
  // The collection cannot be read as it was at the time that was asked for.
  bool is_snapshot_lost() const {
    return is_snapshot_too_old() || code_ == 246 || code_ == 250 || code_ == 272;
  }

 private:
  std::uint32_t code_;
};

class Documents {
 public:
  Documents(const Client& client, mongoc_cursor_t* cursor)
      : client_(&client), cursor_(cursor, mongoc_cursor_destroy) {}
  // The result is valid until the next call, and null at the end.
  const bson_t* next();
  std::optional<Document> next_copy();

 private:
  const Client* client_;
  Owned<mongoc_cursor_t> cursor_;
};

using Collection = Owned<mongoc_collection_t>;
using ServerSession = Owned<mongoc_client_session_t>;

enum class Topology : std::uint8_t {
  kStandalone,
  kReplicaSet,
  kSecondary,  // A direct connection to one member that is not the primary.
  kSharded,
};

// Where a request goes. The default is the primary.
struct Route {
  mongoc_client_session_t* session = nullptr;
  std::uint32_t member = 0;  // A server's id in the client, or 0.
  const mongoc_read_prefs_t* preference = nullptr;
};

// A Client reads from the primary, so it sees its own writes. Only ReadView follows the URI's read
// preference.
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
  // Like command(), but not traced, so it may hold the user's values.
  Document send(const std::string& database, const Document& command,
                const Route& route = {}) const;
  Json run(const std::string& database, const Json& request, const Route& route = {}) const {
    return command(database, Document(request), route).json();
  }
  // These two add the write concern, and also fail on a write error in the reply.
  Json write(const std::string& database, const Document& command,
             mongoc_client_session_t* session = nullptr) const;
  Json run_write(const std::string& database, const Json& request,
                 mongoc_client_session_t* session = nullptr) const {
    return write(database, Document(request), session);
  }
  Documents aggregate(const TableName& name, const Json& stages,
                      const Json& options = Json::object(), const Route& route = {}) const;
  // For options that the library would drop. The route must have a session and a member.
  Documents aggregate_as_given(const TableName& name, const Json& stages, const Json& options,
                               const Route& route) const;
  // Runs $currentOp with these arguments, and filters the result.
  std::vector<Json> operations(const Json& arguments, const Json& filter,
                               const Route& route = {}) const;
  Documents find(const TableName& name, const Document& filter,
                 mongoc_client_session_t* session = nullptr) const;
  std::optional<Document> find_one(const TableName& name, const Json& filter) const;
  // Returns the listCollections entry. With `type_only`, the right to read is enough.
  std::optional<Document> describe(const TableName& name, bool type_only = false) const;

  // Picks one of the nearest members that the preference allows, at random.
  std::uint32_t select(const mongoc_read_prefs_t* preference) const;
  Collection collection(const TableName& name) const;
  ServerSession start_session() const;
  // Commits what `work` does in the session, or aborts it if that throws.
  void transact(mongoc_client_session_t* session, const std::function<void()>& work) const;
  // Returns `others` with the session's id added.
  Document options_in(mongoc_client_session_t* session, const Json& others = Json::object()) const;

  [[noreturn]] void fail_with(const bson_error_t& error) const;

 private:
  // The latest command that was sent.
  struct Request {
    std::string host;
    std::optional<Document> session;
  };

  // Sends nothing yet.
  Client(Address address, Context context, ErrorKind kind, std::function<bool()> is_busy);

  Json hello_reply() const;
  void choose_write_concern(const Json& hello);
  void track_requests();
  // Maps host:port to id, for each server that has answered.
  std::map<std::string, std::uint32_t> members() const;
  bool is_busy() const;
  Document options_of(const Route& route, Json others = Json::object()) const;

  Address address_;
  Context context_;
  ErrorKind kind_;
  Request request_;
  mutable StallWatch watch_;
  Owned<mongoc_client_t> client_{nullptr, mongoc_client_destroy};
  Topology topology_ = Topology::kStandalone;
};

}  // namespace floodmark::mongodb
