#include "connectors/mongodb/redo_log.h"

#include "base/failure.h"
#include "connectors/mongodb/bulk_writer.h"
#include "connectors/mongodb/client/bson_reading.h"
#include "connectors/mongodb/diff.h"
#include "connectors/mongodb/read/filters.h"

namespace floodmark::mongodb {
namespace {

constexpr std::size_t kGroupEntries = 1000;
constexpr std::size_t kGroupBytes = std::size_t{4} << 20;

mongoc_client_session_t* transaction_of(const RedoLog& log) {
  return mongoc_client_session_in_transaction(log.session) ? log.session : nullptr;
}

BulkWriter writer_for(const RedoLog& log) {
  BulkWriter writer(log.client, log.target, transaction_of(log));
  writer.before_sending = log.before_each_write;
  return writer;
}

std::int64_t delete_where(const RedoLog& log, const Document& filter) {
  log.before_each_write();
  const Document statement(Json{{"limit", 0}});
  statement.add("q", filter);
  const Document command(Json{{"delete", log.target.name}});
  command.add_array("deletes", Document().add("0", statement));
  return log.client.write(log.target.schema, command, transaction_of(log)).at("n");
}

// Applies $set and $unset in memory.
Document updated(const Document& held, const Document& update) {
  const Document set = Document::at(update.find("set").value());
  const Document unset = Document::at(update.find("unset").value());
  Document result;
  for_each_field(*held.get(), [&](const bson_iter_t& field) {
    const std::string_view name = name_of(field);
    if (!unset.find(name)) result.add(name, set.find(name).value_or(field));
  });
  for_each_field(*set.get(), [&](const bson_iter_t& field) {
    if (!held.find(name_of(field))) result.add(name_of(field), field);
  });
  return result;
}

// A router changes a shard key's value only in a write that names the old one, and a user with
// readWrite cannot learn which fields the key has. So each document is deleted and inserted again.
// Call inside a transaction.
void rewrite(const RedoLog& log, const std::vector<Document>& entries) {
  const Document ids;
  for (std::size_t i = 0; i < entries.size(); ++i)
    ids.add(std::to_string(i), entries[i].find("_id").value());
  const Document filter = field_in("_id", ids);

  std::map<std::string, Document, std::less<>> held;
  for (Documents all = log.client.find(log.target, filter, log.session);
       const bson_t* found = all.next();) {
    const Document id = id_of(Document(*found)).value();
    if (!held.emplace(id.bytes(), Document(*found)).second)
      fail(ErrorKind::kData,
           "two shards of {} hold a document with the _id '{}'. Give one of them another _id",
           to_string(log.target), plain_text(id.find("_id").value()));
  }
  if (!held.empty()) delete_where(log, filter);

  BulkWriter writer = writer_for(log);
  for (const Document& entry : entries) {
    const Document id = id_of(entry).value();
    if (const auto put = entry.find("put")) {
      const Document fields = Document::at(*put);
      const bool has_id = fields.find("_id").has_value();
      if (!has_id) bson_concat(id.get(), fields.get());
      writer.insert(has_id ? fields : id);
    } else if (const auto update = entry.find("update"); update && held.contains(id.bytes())) {
      writer.insert(updated(held.find(id.bytes())->second, Document::at(*update)));
    }
  }
  writer.flush();
}

void apply_through_router(const RedoLog& log) {
  std::vector<Document> group;
  std::size_t bytes = 0;
  const auto flush = [&] {
    const auto work = [&] { rewrite(log, group); };
    transaction_of(log) != nullptr ? work() : log.client.transact(log.session, work);
    group.clear();
    bytes = 0;
  };
  for (Documents entries = log.client.find(log.staging, Document());
       const bson_t* found = entries.next();) {
    bytes += group.emplace_back(*found).bytes().size();
    if (group.size() == kGroupEntries || bytes >= kGroupBytes) flush();
  }
  if (!group.empty()) flush();
}

}  // namespace

void RedoLog::apply() const {
  if (client.topology() == Topology::kSharded) return apply_through_router(*this);
  BulkWriter writer = writer_for(*this);
  for (Documents entries = client.find(staging, Document());
       const auto entry = entries.next_copy();) {
    const Document id = id_of(*entry).value();
    if (const auto put = entry->find("put")) {
      writer.put(id, Document::at(*put));
    } else if (const auto update = entry->find("update")) {
      const Document parts = Document::at(*update);
      writer.update(id, Document()
                            .add("$set", parts.find("set").value())
                            .add("$unset", parts.find("unset").value()));
    } else {
      writer.remove(id);
    }
  }
  writer.flush();
}

void RedoLog::refill() const {
  // Outside a transaction, a delete can miss the documents of a chunk that moves meanwhile.
  while (delete_where(*this, Document()) > 0 && transaction_of(*this) == nullptr) {
  }
  BulkWriter writer = writer_for(*this);
  for (Documents all = client.find(staging, Document()); const bson_t* found = all.next();)
    writer.insert(Document(*found));
  writer.flush();
}

}  // namespace floodmark::mongodb
