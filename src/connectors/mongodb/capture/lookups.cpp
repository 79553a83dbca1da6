#include "connectors/mongodb/capture/lookups.h"

#include <fmt/format.h>
#include <set>

namespace floodmark::mongodb {
namespace {

constexpr std::size_t kMostIdBytes = std::size_t{4} << 20;

}  // namespace

const Names& Lookups::find(std::span<const ChangeEvent> events) {
  const ChangeEvent& first = events.front();
  if (first.time > until_) {
    found_.clear();
    for (const ChangeEvent& event : events.first(std::min(reach_, events.size()))) {
      if (first.time >= cut_ || event.time < cut_) until_ = event.time;
    }
  }
  const std::string key = first.document_name();
  while (!found_.contains(key)) fetch(events.first(std::min(reach_, events.size())));
  return found_.at(key);
}

// A reply holds 16 MB. If the documents do not fit in one, fewer are asked for.
void Lookups::fetch(std::span<const ChangeEvent> events) {
  struct Wanted {
    Document ids;
    std::size_t count = 0;
  };
  found_.clear();
  std::map<std::pair<std::string, std::string>, Wanted> wanted;
  std::size_t bytes = 0;
  for (const ChangeEvent& event : events) {
    if (event.time > until_ || bytes > kMostIdBytes) break;
    if (!wants_(event) || !found_.try_emplace(event.document_name()).second) continue;
    Wanted& own = wanted[{std::string(event.database), std::string(event.collection)}];
    own.ids.add(std::to_string(own.count++), find_field(event.key, "_id").value());
    bytes += event.key.size();
  }
  for (const auto& [name, own] : wanted) {
    if (fetch_from({name.first, name.second}, own.ids, own.count) || reach_ == 1) continue;
    reach_ = std::max<std::size_t>(events.size() / 4, 1);
    return found_.clear();
  }
  reach_ = std::min(reach_ + reach_ / 8 + 1, kMostEvents);
}

bool Lookups::fetch_from(const TableName& collection, const Document& ids, std::size_t count) {
  const Document reply = ask(collection, ids, {{"batchSize", 2 * count + 1}}, until_).document;
  const std::string_view cursor = nested_in(reply.find("cursor"));
  for_each_field(nested_in(find_field(cursor, "firstBatch")), [&](const bson_iter_t& document) {
    // A collation may match other spellings of an id.
    const auto own =
        found_.find(name_of_document(collection.schema, collection.name, nested_in(document)));
    if (own != found_.end()) own->second.emplace_back(nested_in(document));
  });
  const bson_iter_t id = find_field(cursor, "id").value();
  if (bson_iter_as_int64(&id) == 0) return true;
  client_.send(collection.schema, Document(Json{{"killCursors", collection.name}})
                                      .add_array("cursors", Document().add("0", id)));
  return false;
}

// The server keeps snapshots for a few minutes. Any later state will do, since the changes that led
// to it follow.
Lookups::Reply Lookups::ask(const TableName& collection, const Document& ids, const Json& extent,
                            OperationTime time) const {
  const auto read = [&](const Json& concern) {
    Json command = {{"find", collection.name}, {"readConcern", concern}};
    command.update(extent);
    return client_.send(
        collection.schema,
        Document(command).add("filter", Document().add("_id", Document().add_array("$in", ids))));
  };
  for (const OperationTime at : std::set{time, std::max(time, cut_ - 1)}) {
    try {
      return {read(concern_at(at)), at == time};
    } catch (const ServerError& error) {
      if (!error.is_snapshot_lost()) throw;
    }
  }
  return {read({{"level", "majority"}, {"afterClusterTime", timestamp_json(time)}}), false};
}

Lookups::One Lookups::find_at(const TableName& collection, std::string_view key,
                              OperationTime time) const {
  return find_any(collection, {&key, 1}, time);
}

void Lookups::find_each_at(const TableName& collection, std::span<const std::string_view> keys,
                           OperationTime time,
                           const std::function<void(std::size_t, const One&)>& visit) const {
  for (std::size_t start = 0, end = 0; start < keys.size(); start = end) {
    for (std::size_t bytes = 0;
         end < keys.size() && end - start < kMostEvents && bytes < kMostIdBytes;)
      bytes += keys[end++].size();
    const One any = find_any(collection, keys.subspan(start, end - start), time);
    for (std::size_t i = start; i < end; ++i)
      visit(i, any.document.empty() || end - start == 1 ? any : find_at(collection, keys[i], time));
  }
}

Lookups::One Lookups::find_any(const TableName& collection, std::span<const std::string_view> keys,
                               OperationTime time) const {
  Document ids;
  for (std::size_t i = 0; i < keys.size(); ++i)
    ids.add(std::to_string(i), find_field(keys[i], "_id").value());
  const auto [reply, is_exact] = ask(collection, ids, {{"limit", 1}, {"singleBatch", true}}, time);
  return {std::string(nested_in(find_field(
              nested_in(find_field(nested_in(reply.find("cursor")), "firstBatch")), "0"))),
          is_exact};
}

}  // namespace floodmark::mongodb
