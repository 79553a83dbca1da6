#include "connectors/mongodb/client/client.h"

#include <span>

#include "base/failure.h"
#include "base/unreachable.h"

namespace floodmark::mongodb {
namespace {

using Clock = std::chrono::steady_clock;
using Preference = Owned<mongoc_read_prefs_t>;

constexpr std::chrono::milliseconds kPrimaryPoll{500};

Preference preference_for(mongoc_read_mode_t mode) {
  return {mongoc_read_prefs_new(mode), mongoc_read_prefs_destroy};
}

Topology topology_of(const Json& hello) {
  if (hello.value("msg", "") == "isdbgrid") return Topology::kSharded;
  if (!hello.contains("setName")) return Topology::kStandalone;
  return hello.value("isWritablePrimary", false) ? Topology::kReplicaSet : Topology::kSecondary;
}

// The codes mean a lost connection, cursor or transaction, a conflict, a server that stops or steps
// down, or a collection that is moving between shards.
bool is_transient(const bson_error_t& error) {
  constexpr std::array<std::uint32_t, 22> kCodes = {
      6,   7,   24,  43,  63,  89,   91,    112,   133,   175,   189,
      239, 246, 251, 262, 272, 9001, 10107, 11600, 11602, 13435, 13436};
  const bool is_servers =
      error.domain == MONGOC_ERROR_SERVER || error.domain == MONGOC_ERROR_WRITE_CONCERN;
  return error.domain == MONGOC_ERROR_STREAM || error.domain == MONGOC_ERROR_SERVER_SELECTION ||
         (is_servers && std::ranges::find(kCodes, error.code) != kCodes.end());
}

}  // namespace

const bson_t* Documents::next() {
  const bson_t* document = nullptr;
  if (mongoc_cursor_next(cursor_.get(), &document)) return document;
  if (bson_error_t error; mongoc_cursor_error(cursor_.get(), &error)) client_->fail_with(error);
  return nullptr;
}

std::optional<Document> Documents::next_copy() {
  const bson_t* document = next();
  return document == nullptr ? std::nullopt : std::optional(Document(*document));
}

Client::Client(Address address, Context context, ErrorKind kind, std::function<bool()> is_busy)
    : address_(std::move(address)),
      context_(std::move(context)),
      kind_(kind),
      watch_(context_, std::move(is_busy)) {
  bson_error_t error;
  client_.reset(mongoc_client_new_from_uri_with_error(address_.uri.get(), &error));
  if (!client_)
    throw Unreachable(kind, cannot_connect(kind, static_cast<const char*>(error.message)));
  mongoc_client_set_error_api(client_.get(), MONGOC_ERROR_API_VERSION_2);
  watch_.attach(client_.get());
  mongoc_client_set_read_prefs(client_.get(), preference_for(MONGOC_READ_PRIMARY).get());
  const Owned<mongoc_read_concern_t> latest(mongoc_read_concern_new(), mongoc_read_concern_destroy);
  mongoc_read_concern_set_level(latest.get(), MONGOC_READ_CONCERN_LEVEL_LOCAL);
  mongoc_client_set_read_concern(client_.get(), latest.get());
}

Client::Client(const Address& address, Context context, ErrorKind kind)
    : Client(address, std::move(context), kind, [this] { return is_busy(); }) {
  track_requests();
  const Json hello = hello_reply();
  topology_ = topology_of(hello);
  choose_write_concern(hello);
}

Json Client::hello_reply() const {
  for (const auto start = Clock::now();; context_.cancel.sleep(kPrimaryPoll)) {
    try {
      return run("admin", {{"hello", 1}});
    } catch (const Error& cause) {
      if (cause.kind() == ErrorKind::kCancelled) throw;
      std::string reason = cause.what();
      if (!cause.transient()) fail(kind_, "{}", cannot_connect(kind_, reason));
      if (!members().empty()) {
        if (Clock::now() - start < context_.stall_timeout) continue;
        reason += " No primary answered within --stall-timeout.";
        if (kind_ == ErrorKind::kSource)
          reason += " To read one secondary as it is, add directConnection=true.";
      } else if (contains(reason, "timeout") && !contains(reason, "--stall-timeout")) {
        reason +=
            ". Connecting ends after 10 s or --stall-timeout, unless connectTimeoutMS is set.";
      }
      throw Unreachable(kind_, cannot_connect(kind_, reason));
    }
  }
}

// A failover undoes writes that only the primary had. One replica set loses the mark along with the
// rows, but shards may not, so there w=1 is overridden. A set with an arbiter has no majority while
// one member is down.
void Client::choose_write_concern(const Json& hello) {
  const Owned<mongoc_write_concern_t> concern(
      mongoc_write_concern_copy(mongoc_client_get_write_concern(client_.get())),
      mongoc_write_concern_destroy);
  const std::int32_t given = mongoc_write_concern_get_w(concern.get());
  const bool is_unset = given == MONGOC_WRITE_CONCERN_W_DEFAULT;
  if (topology_ == Topology::kSharded
          ? is_unset || given == 1
          : is_unset && has_transactions() && !hello.contains("arbiters"))
    mongoc_write_concern_set_w(concern.get(), MONGOC_WRITE_CONCERN_W_MAJORITY);
  mongoc_client_set_write_concern(client_.get(), concern.get());
}

void Client::track_requests() {
  const Owned<mongoc_apm_callbacks_t> callbacks(mongoc_apm_callbacks_new(),
                                                mongoc_apm_callbacks_destroy);
  mongoc_apm_set_command_started_cb(callbacks.get(), [](const mongoc_apm_command_started_t* event) {
    Request& request = *static_cast<Request*>(mongoc_apm_command_started_get_context(event));
    request = {static_cast<const char*>(mongoc_apm_command_started_get_host(event)->host_and_port)};
    if (bson_iter_t id;
        bson_iter_init_find(&id, mongoc_apm_command_started_get_command(event), "lsid"))
      request.session = Document::at(id);
  });
  mongoc_client_set_apm_callbacks(client_.get(), callbacks.get(), &request_);
}

std::map<std::string, std::uint32_t> Client::members() const {
  std::size_t count = 0;
  mongoc_server_description_t** servers =
      mongoc_client_get_server_descriptions(client_.get(), &count);
  std::map<std::string, std::uint32_t> ids;
  for (const mongoc_server_description_t* server : std::span(servers, count))
    ids[static_cast<const char*>(mongoc_server_description_host(server)->host_and_port)] =
        mongoc_server_description_id(server);
  mongoc_server_descriptions_destroy_all(servers, count);
  return ids;
}

// Asks on a second connection, since any user may list their own operations. Waiting for a lock
// does not count as busy, but a busy operation may wait for an instant, so it asks again.
bool Client::is_busy() const {
  constexpr int kTries = 3;
  if (!request_.session) return false;
  try {
    const Client other(address_, context_, kind_, [] { return false; });
    const Preference any = preference_for(MONGOC_READ_NEAREST);
    other.select(any.get());
    const Route route{.member = other.members().at(request_.host), .preference = any.get()};
    const Json ours = {{"lsid.id", request_.session->json().at("id")},
                       {"active", true},
                       {"waitingForLock", {{"$ne", true}}}};
    for (int tries = 0; tries < kTries; ++tries) {
      if (!other.operations({{"localOps", true}}, ours, route).empty()) return true;
    }
    return false;
  } catch (const std::exception&) {
    return false;
  }
}

Document Client::options_in(mongoc_client_session_t* session, const Json& others) const {
  Document options(others);
  bson_error_t error;
  if (session != nullptr && !mongoc_client_session_append(session, options.get(), &error))
    fail_with(error);
  return options;
}

Document Client::options_of(const Route& route, Json others) const {
  if (route.member != 0) others["serverId"] = route.member;
  return options_in(route.session, others);
}

Document Client::command(const std::string& database, const Document& command,
                         const Route& route) const {
  if (context_.on_statement) context_.trace(command.json().dump());
  return send(database, command, route);
}

Document Client::send(const std::string& database, const Document& command,
                      const Route& route) const {
  context_.cancel.throw_if_cancelled();
  bson_t raw;
  bson_error_t error;
  const bool done =
      mongoc_client_command_with_opts(client_.get(), database.c_str(), command.get(),
                                      route.preference, options_of(route).get(), &raw, &error);
  Document reply(raw);
  bson_destroy(&raw);
  if (!done) fail_with(error);
  return reply;
}

Json Client::write(const std::string& database, const Document& command,
                   mongoc_client_session_t* session) const {
  context_.cancel.throw_if_cancelled();
  if (context_.on_statement) context_.trace(command.json().dump());
  bson_t raw;
  bson_error_t error;
  const bool done = mongoc_client_write_command_with_opts(
      client_.get(), database.c_str(), command.get(), options_in(session).get(), &raw, &error);
  Json reply = Document(raw).json();
  bson_destroy(&raw);
  if (!done) fail_with(error);
  if (reply.contains("writeErrors")) {
    const Json& first = reply.at("writeErrors").at(0);
    bson_set_error(&error, MONGOC_ERROR_SERVER, first.at("code"), "%s",
                   first.value("errmsg", "").c_str());
    fail_with(error);
  }
  return reply;
}

Collection Client::collection(const TableName& name) const {
  return {mongoc_client_get_collection(client_.get(), name.schema.c_str(), name.name.c_str()),
          mongoc_collection_destroy};
}

Documents Client::aggregate(const TableName& name, const Json& stages, const Json& options,
                            const Route& route) const {
  const Document pipeline(Json{{"pipeline", stages}});
  context_.cancel.throw_if_cancelled();
  if (context_.on_statement)
    context_.trace(fmt::format("{}: {}", to_string(name), excerpt(pipeline.json().dump(), 2000)));
  return {*this,
          mongoc_collection_aggregate(collection(name).get(), MONGOC_QUERY_NONE, pipeline.get(),
                                      options_of(route, options).get(), route.preference)};
}

Documents Client::aggregate_as_given(const TableName& name, const Json& stages, const Json& options,
                                     const Route& route) const {
  Json request = {{"aggregate", name.name}, {"pipeline", stages}, {"cursor", Json::object()}};
  request.update(options);
  const Document reply = command(name.schema, Document(request), route);
  // The cursor takes the copy over.
  return {*this, mongoc_cursor_new_from_command_reply_with_opts(
                     client_.get(), bson_copy(reply.get()), options_of(route).get())};
}

std::vector<Json> Client::operations(const Json& arguments, const Json& filter,
                                     const Route& route) const {
  context_.cancel.throw_if_cancelled();
  const Owned<mongoc_database_t> admin(mongoc_client_get_database(client_.get(), "admin"),
                                       mongoc_database_destroy);
  const Json kept = {{"opid", 1}, {"lsid.id", 1}, {"transaction.parameters.txnNumber", 1}};
  const Json pipeline = {
      {"pipeline", {{{"$currentOp", arguments}}, {{"$match", filter}}, {{"$project", kept}}}}};
  if (context_.on_statement) context_.trace(pipeline.dump());
  std::vector<Json> entries;
  for (Documents found(*this, mongoc_database_aggregate(admin.get(), Document(pipeline).get(),
                                                        options_of(route).get(), route.preference));
       const bson_t* entry = found.next();)
    entries.push_back(Document(*entry).json());
  return entries;
}

Documents Client::find(const TableName& name, const Document& filter,
                       mongoc_client_session_t* session) const {
  context_.cancel.throw_if_cancelled();
  return {*this, mongoc_collection_find_with_opts(collection(name).get(), filter.get(),
                                                  options_in(session).get(), nullptr)};
}

std::optional<Document> Client::find_one(const TableName& name, const Json& filter) const {
  return aggregate(name, {{{"$match", filter}}, {{"$limit", 1}}}).next_copy();
}

std::optional<Document> Client::describe(const TableName& name, bool type_only) const {
  const Document reply = command(name.schema, Document(Json{{"listCollections", 1},
                                                            {"filter", {{"name", name.name}}},
                                                            {"nameOnly", type_only},
                                                            {"authorizedCollections", type_only}}));
  const Document cursor = Document::at(reply.find("cursor").value());
  const Document batch = Document::at(cursor.find("firstBatch").value());
  const auto first = batch.find("0");
  return first ? std::optional(Document::at(*first)) : std::nullopt;
}

std::uint32_t Client::select(const mongoc_read_prefs_t* preference) const {
  bson_error_t error;
  const Owned<mongoc_server_description_t> server(
      mongoc_client_select_server(client_.get(), false, preference, &error),
      mongoc_server_description_destroy);
  if (!server) fail_with(error);
  return mongoc_server_description_id(server.get());
}

ServerSession Client::start_session() const {
  bson_error_t error;
  ServerSession session(mongoc_client_start_session(client_.get(), nullptr, &error),
                        mongoc_client_session_destroy);
  if (!session) fail_with(error);
  return session;
}

void Client::transact(mongoc_client_session_t* session, const std::function<void()>& work) const {
  bson_error_t error;
  if (!mongoc_client_session_start_transaction(session, nullptr, &error)) fail_with(error);
  try {
    work();
  } catch (const Error&) {
    mongoc_client_session_abort_transaction(session, nullptr);
    throw;
  }
  if (!mongoc_client_session_commit_transaction(session, nullptr, &error)) fail_with(error);
}

void Client::fail_with(const bson_error_t& error) const {
  constexpr std::uint32_t kReplicationTimedOut = 64;
  constexpr std::uint32_t kInvalidDocument = 121;
  constexpr std::uint32_t kDuplicateKey = 11000;
  context_.cancel.throw_if_cancelled();
  if (watch_.take_stall() && is_transient(error))
    throw Stalled(kind_, fmt::format("{}: the server fell silent, and is not running the request. "
                                     "To wait longer, raise --stall-timeout.",
                                     location()));
  if (error.domain == MONGOC_ERROR_WRITE_CONCERN && error.code == kReplicationTimedOut)
    throw Stalled(kind_, fmt::format("{}: too few members have confirmed a write. Check the "
                                     "secondaries, or raise --stall-timeout or wtimeoutMS.",
                                     location()));
  const bool is_bad_data = error.domain == MONGOC_ERROR_SERVER &&
                           (error.code == kInvalidDocument || error.code == kDuplicateKey);
  throw ServerError(
      Error(is_bad_data ? ErrorKind::kData : kind_,
            fmt::format("{}: {}", location(), static_cast<const char*>(error.message)),
            is_transient(error) ? Persistence::kTransient : Persistence::kPermanent),
      error.domain == MONGOC_ERROR_SERVER ? error.code : 0);
}

}  // namespace floodmark::mongodb
