#include "connectors/mongodb/client.h"

#include <mutex>

#include "core/failure.h"
#include "core/server_options.h"
#include "core/unreachable.h"

namespace floodmark::mongodb {
namespace {

constexpr std::size_t kBulkBytes = std::size_t{4} << 20;
constexpr std::int32_t kWeekInMilliseconds = 604'800'000;

// The library would pass over an option that it does not know.
void check_option(const std::string& name) {
  const char* text = name.c_str();
  static const Names others = {"authmechanism",     "authmechanismproperties", "authsource",
                               "compressors",       "readconcernlevel",        "readpreference",
                               "readpreferencetags"};
  if (!mongoc_uri_option_is_int32(text) && !mongoc_uri_option_is_int64(text) &&
      !mongoc_uri_option_is_bool(text) && !mongoc_uri_option_is_utf8(text) &&
      !contains(others, lower(name)))
    refuse("the URI has an option that MongoDB does not know.");
}

// A session's id goes into the options of what runs in it.
Document options_in(const Client& client, mongoc_client_session_t* session) {
  Document options;
  bson_error_t error;
  if (session != nullptr && !mongoc_client_session_append(session, options.get(), &error))
    client.fail_with(error);
  return options;
}

}  // namespace

Address Address::parse(const Uri& uri) {
  static std::once_flag once;
  std::call_once(once, [] {
    // Or each process would leave a file of counters in /dev/shm, and warn if its id had one.
    setenv("MONGOC_DISABLE_SHM", "1", 0);
    mongoc_init();
    mongoc_log_set_handler(nullptr, nullptr);
  });
  const ServerAddress parts = ServerAddress::parse(uri);
  Names hosts;
  for (std::size_t i = 0; i < parts.hosts.size(); ++i)
    hosts.push_back(Endpoint{parts.hosts[i], parts.ports[i]}.text());
  Names options;
  for (const auto& [name, value] : parts.options) {
    check_option(name);
    options.push_back(name + "=" + percent_encode(value));
  }
  const std::string scheme = uri.driver == "srv" ? "mongodb+srv://" : "mongodb://";
  const std::string login =
      parts.user ? percent_encode(*parts.user) +
                       (parts.password ? ":" + percent_encode(*parts.password) : "") + "@"
                 : "";
  const std::string place = (hosts.empty() ? "localhost" : join(hosts, ",")) + "/";
  const std::string text = scheme + login + place + percent_encode(parts.database) +
                           (options.empty() ? "" : "?" + join(options, "&"));
  Address address{{mongoc_uri_new_with_error(text.c_str(), nullptr), mongoc_uri_destroy},
                  scheme + place + parts.database,
                  parts.database};
  mongoc_uri_t* made = address.uri.get();
  if (made == nullptr)
    refuse("the URI is none that MongoDB takes. Check its hosts and the values of its options.");
  if (!mongoc_write_concern_is_acknowledged(mongoc_uri_get_write_concern(made)))
    refuse("with w=0, a failed write would go unnoticed. Drop it.");
  // An aggregation may think for long before its first document.
  if (!mongoc_uri_has_option(made, MONGOC_URI_SOCKETTIMEOUTMS))
    mongoc_uri_set_option_as_int32(made, MONGOC_URI_SOCKETTIMEOUTMS, kWeekInMilliseconds);
  if (mongoc_uri_get_tls(made) && !mongoc_uri_has_option(made, MONGOC_URI_TLSCAFILE) &&
      !trusted_authorities().empty())
    mongoc_uri_set_option_as_utf8(made, MONGOC_URI_TLSCAFILE, trusted_authorities().c_str());
  return address;
}

TableName Address::resolve(const TableName& collection) const {
  if (collection.schema.empty() && database.empty())
    refuse("collection {0} is in no database. Name one in the URI, or write database.{0}.",
           collection.name);
  return {collection.schema.empty() ? database : collection.schema, collection.name};
}

const bson_t* Documents::next() {
  const bson_t* document = nullptr;
  if (mongoc_cursor_next(cursor_.get(), &document)) return document;
  if (bson_error_t error; mongoc_cursor_error(cursor_.get(), &error)) client_->fail_with(error);
  return nullptr;
}

Client::Client(const Address& address, Context context, ErrorKind kind)
    : context_(std::move(context)), kind_(kind), location_(address.location) {
  const std::string failure = fmt::format("cannot connect to the {}: ",
                                          kind == ErrorKind::kSource ? "source" : "destination");
  bson_error_t error;
  client_.reset(mongoc_client_new_from_uri_with_error(address.uri.get(), &error));
  if (!client_) throw Unreachable(kind, failure + static_cast<const char*>(error.message));
  mongoc_client_set_error_api(client_.get(), MONGOC_ERROR_API_VERSION_2);
  try {
    const Json hello = run("admin", {{"hello", 1}});
    has_transactions_ = hello.contains("setName") || hello.value("msg", "") == "isdbgrid";
  } catch (const Error& cause) {
    if (cause.transient()) throw Unreachable(kind, failure + cause.what());
    throw;
  }
}

Document Client::command(const std::string& database, const Document& command,
                         mongoc_client_session_t* session) const {
  context_.cancel.throw_if_cancelled();
  if (context_.on_statement) context_.trace(command.json().dump());
  bson_t raw;
  bson_error_t error;
  const bool done =
      mongoc_client_command_with_opts(client_.get(), database.c_str(), command.get(), nullptr,
                                      options_in(*this, session).get(), &raw, &error);
  Document reply(raw);
  bson_destroy(&raw);
  if (!done) fail_with(error);
  for (const char* field : {"writeErrors", "writeConcernError"}) {
    if (reply.find(field)) fail(kind_, "{}: {}", location_, reply.json().at(field).dump());
  }
  return reply;
}

Collection Client::collection(const TableName& name) const {
  return {mongoc_client_get_collection(client_.get(), name.schema.c_str(), name.name.c_str()),
          mongoc_collection_destroy};
}

Documents Client::aggregate(const TableName& name, const Document& pipeline, bool bytewise) const {
  context_.cancel.throw_if_cancelled();
  if (context_.on_statement)
    context_.trace(fmt::format("{}: {}", to_string(name), excerpt(pipeline.json().dump(), 2000)));
  Json options = {{"allowDiskUse", true}};
  if (bytewise) options["collation"] = {{"locale", "simple"}};
  return {*this, mongoc_collection_aggregate(collection(name).get(), MONGOC_QUERY_NONE,
                                             pipeline.get(), Document(options).get(), nullptr)};
}

Documents Client::find(const TableName& name, const Document& filter) const {
  context_.cancel.throw_if_cancelled();
  return {*this,
          mongoc_collection_find_with_opts(collection(name).get(), filter.get(), nullptr, nullptr)};
}

std::optional<Document> Client::find_one(const TableName& name, const Json& filter) const {
  Documents found =
      aggregate(name, Document(Json{{"pipeline", {{{"$match", filter}}, {{"$limit", 1}}}}}));
  const bson_t* first = found.next();
  return first == nullptr ? std::nullopt : std::optional(Document(*first));
}

std::optional<Document> Client::describe(const TableName& name) const {
  const Document reply = command(
      name.schema, Document(Json{{"listCollections", 1}, {"filter", {{"name", name.name}}}}));
  const Document cursor = Document::at(reply.find("cursor").value());
  const Document batch = Document::at(cursor.find("firstBatch").value());
  const auto first = batch.find("0");
  return first ? std::optional(Document::at(*first)) : std::nullopt;
}

ServerSession Client::start_session() const {
  bson_error_t error;
  ServerSession session(mongoc_client_start_session(client_.get(), nullptr, &error),
                        mongoc_client_session_destroy);
  if (!session) fail_with(error);
  return session;
}

void Client::fail_with(const bson_error_t& error) const {
  context_.cancel.throw_if_cancelled();
  // A lost cursor, a conflict, a lost transaction, or a server that stops or steps down.
  constexpr std::array<std::uint32_t, 11> kPassing = {43,    91,    112,   175,   189,  251,
                                                      10107, 11600, 11602, 13435, 13436};
  constexpr std::array<std::uint32_t, 2> kBadData = {121, 11000};
  const auto among = [&error](const auto& codes) {
    return error.domain == MONGOC_ERROR_SERVER &&
           std::ranges::find(codes, error.code) != codes.end();
  };
  const bool lost =
      error.domain == MONGOC_ERROR_STREAM || error.domain == MONGOC_ERROR_SERVER_SELECTION;
  throw Error(among(kBadData) ? ErrorKind::kData : kind_,
              fmt::format("{}: {}", location_, static_cast<const char*>(error.message)),
              lost || among(kPassing) ? Persistence::kTransient : Persistence::kPermanent);
}

template <typename Add>
void BulkWriter::add(std::size_t bytes, Add operation) {
  if (!bulk_)
    bulk_.reset(mongoc_collection_create_bulk_operation_with_opts(
        collection_.get(), options_in(client_, session_).get()));
  if (bson_error_t error; !operation(&error)) client_.fail_with(error);
  bytes_ += bytes;
  if (bytes_ >= kBulkBytes) flush();
}

void BulkWriter::insert(const Document& document) {
  static const Document options(Json{{"validate", false}});
  add(document.bytes().size(), [&](bson_error_t* error) {
    return mongoc_bulk_operation_insert_with_opts(bulk_.get(), document.get(), options.get(),
                                                  error);
  });
}

void BulkWriter::put(const Document& id, const Document& document) {
  static const Document options(Json{{"validate", false}, {"upsert", true}});
  add(document.bytes().size(), [&](bson_error_t* error) {
    return mongoc_bulk_operation_replace_one_with_opts(bulk_.get(), id.get(), document.get(),
                                                       options.get(), error);
  });
}

void BulkWriter::update(const Document& id, const Document& change) {
  static const Document options(Json{{"validate", false}});
  add(change.bytes().size(), [&](bson_error_t* error) {
    return mongoc_bulk_operation_update_one_with_opts(bulk_.get(), id.get(), change.get(),
                                                      options.get(), error);
  });
}

void BulkWriter::remove(const Document& id) {
  add(id.bytes().size(), [&](bson_error_t* error) {
    return mongoc_bulk_operation_remove_one_with_opts(bulk_.get(), id.get(), nullptr, error);
  });
}

void BulkWriter::flush() {
  if (!bulk_) return;
  client_.context().cancel.throw_if_cancelled();
  if (before_sending) before_sending();
  const auto bulk = std::move(bulk_);
  bytes_ = 0;
  if (bson_error_t error; mongoc_bulk_operation_execute(bulk.get(), nullptr, &error) == 0)
    client_.fail_with(error);
}

}  // namespace floodmark::mongodb
