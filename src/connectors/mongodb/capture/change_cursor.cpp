#include "connectors/mongodb/capture/change_cursor.h"

#include <set>

#include "base/failure.h"

namespace floodmark::mongodb {
namespace {

constexpr int kEventsPerBatch = 8192;
constexpr int kProbeMilliseconds = 200;

std::string_view text_in(const std::optional<bson_iter_t>& field) {
  std::uint32_t length = 0;
  const char* text = field ? bson_iter_utf8(&*field, &length) : nullptr;
  return {text, length};
}

OperationTime timestamp_in(const std::optional<bson_iter_t>& field) {
  std::uint32_t seconds = 0;
  std::uint32_t count = 0;
  if (field) bson_iter_timestamp(&*field, &seconds, &count);
  return OperationTime{seconds} << kCountBits | count;
}

ChangeEvent event_in(std::string_view bytes) {
  ChangeEvent event;
  for_each_field(bytes, [&event](const bson_iter_t& field) {
    const std::string_view name = name_of(field);
    if (name == "operationType") event.operation = text_in(field);
    if (name == "clusterTime") event.time = timestamp_in(field);
    if (name == "txnNumber") event.is_in_transaction = true;
    if (name == "wallTime") event.micros = bson_iter_date_time(&field) * 1000;
    if (name == "documentKey") event.key = nested_in(field);
    if (name == "fullDocument") event.document = nested_in(field);
    if (name == "updateDescription") event.update = nested_in(field);
    if (name == "to") event.new_name = nested_in(field);

    if (name != "ns") return;
    event.database = text_in(find_field(nested_in(field), "db"));
    event.collection = text_in(find_field(nested_in(field), "coll"));
  });
  return event;
}

// A resume token begins with a byte for the type of its time, and then that time.
OperationTime time_of_token(const std::string& token) {
  if (!token.starts_with("82") || token.size() < 18)
    fail(ErrorKind::kSource, "the change stream has a resume token of an unknown form.");
  return std::stoull(token.substr(2, 16), nullptr, 16);
}

TableName scope_of(const std::vector<TableName>& collections) {
  TableName scope = collections.at(0);
  for (const TableName& each : collections) {
    if (each.schema != scope.schema) return {};
    if (each.name != scope.name) scope.name.clear();
  }
  return scope;
}

Json filter_for(const std::vector<TableName>& collections) {
  std::set<std::string> names;
  for (const TableName& each : collections) names.insert(each.name);
  return {{"$or",
           {{{"ns.coll", {{"$in", names}}}},
            {{"operationType", {{"$in", {"rename", "dropDatabase", "invalidate"}}}}}}}};
}

}  // namespace

std::optional<bson_iter_t> find_field(std::string_view document, std::string_view name) {
  bson_iter_t field;
  const bool is_found =
      !document.empty() &&
      bson_iter_init_from_data(&field, reinterpret_cast<const std::uint8_t*>(document.data()),
                               document.size()) &&
      bson_iter_find_w_len(&field, name.data(), static_cast<int>(name.size()));
  return is_found ? std::optional(field) : std::nullopt;
}

std::string_view element_of(const bson_iter_t& field) {
  return {reinterpret_cast<const char*>(field.raw) + field.off, field.next_off - field.off};
}

std::string name_of_document(std::string_view database, std::string_view collection,
                             std::string_view document) {
  return fmt::format("{}.{}${}", database, collection,
                     element_of(find_field(document, "_id").value()));
}

std::string_view nested_in(const std::optional<bson_iter_t>& field) {
  std::uint32_t size = 0;
  const std::uint8_t* bytes = nullptr;
  if (field)
    BSON_ITER_HOLDS_ARRAY(&*field) ? bson_iter_array(&*field, &size, &bytes)
                                   : bson_iter_document(&*field, &size, &bytes);
  return {reinterpret_cast<const char*>(bytes), size};
}

ChangeCursor::ChangeCursor(const Client& client, CursorTerms terms)
    : client_(client),
      terms_(std::move(terms)),
      scope_(scope_of(terms_.collections)),
      database_(scope_.schema.empty() ? "admin" : scope_.schema),
      session_(client.start_session()),
      route_{session_.get(), client.select(nullptr)} {
  open(terms_.start == 0 ? Json::object()
                         : Json{{"startAtOperationTime", timestamp_json(terms_.start)}});
}

ChangeCursor::~ChangeCursor() {
  if (id_ == 0 || std::uncaught_exceptions() > 0) return;
  try {
    client_.send(
        database_,
        Document(Json{{"killCursors", scope_.name.empty() ? "$cmd.aggregate" : scope_.name},
                      {"cursors", {{{"$numberLong", std::to_string(id_)}}}}}),
        route_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it ends with its session.
  }
}

void ChangeCursor::open(const Json& start) {
  Json options = start;
  if (scope_.schema.empty()) options["allChangesForCluster"] = true;
  if (terms_.wants_post_images) options["fullDocument"] = "whenAvailable";
  Json stages = {{{"$changeStream", options}}};
  if (scope_.name.empty()) stages.push_back({{"$match", filter_for(terms_.collections)}});
  // With both, an event could pass the size of a document.
  if (terms_.wants_post_images)
    stages.push_back({{"$set",
                       {{"updateDescription",
                         {{"$cond", {"$fullDocument", "$$REMOVE", "$updateDescription"}}}}}}});
  Json command = {{"aggregate", scope_.name.empty() ? Json(1) : Json(scope_.name)},
                  {"pipeline", stages},
                  {"cursor", {{"batchSize", terms_.is_probe ? 1 : 0}}},
                  {"readConcern", {{"level", "majority"}}}};
  if (terms_.is_hasty && client_.topology() != Topology::kSharded)
    command["maxTimeMS"] = kProbeMilliseconds;
  read(client_.send(database_, Document(command), route_), "firstBatch");
}

void ChangeCursor::fetch(std::chrono::milliseconds wait) {
  // The server ends the stream when what it watches is dropped or renamed.
  if (id_ == 0) return open({{"startAfter", {{"_data", token_}}}});
  const Json command = {{"getMore", {{"$numberLong", std::to_string(id_)}}},
                        {"collection", scope_.name.empty() ? "$cmd.aggregate" : scope_.name},
                        {"batchSize", terms_.is_probe ? 1 : kEventsPerBatch},
                        {"maxTimeMS", wait.count()}};
  read(client_.send(database_, Document(command), route_), "nextBatch");
  // One oplog has no more at the time of its last entry. Another shard's may.
  if (events_.empty() && client_.topology() != Topology::kSharded)
    complete_below_ = std::max(complete_below_, time_of_token(token_) + 1);
}

void ChangeCursor::read(Document reply, std::string_view batch_name) {
  reply_ = std::move(reply);
  const std::string_view cursor = nested_in(reply_.find("cursor"));
  const bson_iter_t id = find_field(cursor, "id").value();
  id_ = bson_iter_as_int64(&id);
  events_.clear();
  for_each_field(nested_in(find_field(cursor, batch_name)), [this](const bson_iter_t& event) {
    events_.push_back(event_in(nested_in(event)));
  });
  token_ = text_in(find_field(nested_in(find_field(cursor, "postBatchResumeToken")), "_data"));
  complete_below_ = std::max(complete_below_, time_of_token(token_));
  server_time_ = timestamp_in(reply_.find("operationTime"));
}

}  // namespace floodmark::mongodb
