// Reads the events of a change stream, which has only what a majority has committed.
#pragma once

#include "connectors/mongodb/client/client.h"
#include "connectors/mongodb/client/operation_time.h"

namespace floodmark::mongodb {

// Tells a document from all others. `document` has at least its _id.
std::string name_of_document(std::string_view database, std::string_view collection,
                             std::string_view document);

// Its views point into the cursor's batch. A document is empty if the event has none.
struct ChangeEvent {
  std::string_view operation;
  OperationTime time = 0;  // The events that one transaction has on one shard share it.
  bool is_in_transaction = false;
  std::int64_t micros = 0;
  std::string_view database;
  std::string_view collection;
  std::string_view key;  // Has _id, and the fields of the shard key.
  std::string_view document;
  std::string_view update;
  std::string_view new_name;  // Of a collection that is renamed.
  std::string document_name() const { return name_of_document(database, collection, key); }
};

// Finds a field of a document that is held as bytes.
std::optional<bson_iter_t> find_field(std::string_view document, std::string_view name);
// Returns the bytes of a field with its type and name. A log's cells are these.
std::string_view element_of(const bson_iter_t& field);
// Returns the document or array that a field holds, or nothing.
std::string_view nested_in(const std::optional<bson_iter_t>& field);

template <typename Visit>
void for_each_field(std::string_view document, Visit visit) {
  bson_iter_t field;
  const bool is_readable =
      !document.empty() &&
      bson_iter_init_from_data(&field, reinterpret_cast<const std::uint8_t*>(document.data()),
                               document.size());
  while (is_readable && bson_iter_next(&field)) visit(field);
}

// Whether the error says that the oplog no longer reaches back to the stream's start.
inline bool is_history_lost(const ServerError& error) { return error.code() == 286; }

inline constexpr std::uint32_t kEventTooLarge = 10334;

struct CursorTerms {
  std::vector<TableName> collections;
  OperationTime start = 0;  // Zero for now.
  bool wants_post_images = false;
  bool is_probe = false;  // It reads one event at a time, and the first at once.
  bool is_hasty = false;  // It fails if the search for that one takes long.
};

class ChangeCursor {
 public:
  // It watches no more than holds all the collections, since the user needs the right to read that.
  // The client must outlive it.
  ChangeCursor(const Client& client, CursorTerms terms);
  ChangeCursor(const ChangeCursor&) = delete;
  ChangeCursor& operator=(const ChangeCursor&) = delete;
  ~ChangeCursor();

  // Replaces the events by the next ones, and waits this long for any.
  void fetch(std::chrono::milliseconds wait);
  const std::vector<ChangeEvent>& events() const { return events_; }
  // No event below this time follows these.
  OperationTime complete_below() const { return complete_below_; }
  // Whether the server has later writes than that.
  bool is_behind() const { return server_time_ >= complete_below_; }

 private:
  void open(const Json& start);
  void read(Document reply, std::string_view batch_name);

  const Client& client_;
  CursorTerms terms_;
  TableName scope_;  // A part that is empty stands for all.
  std::string database_;
  ServerSession session_;
  Route route_;
  std::int64_t id_ = 0;
  Document reply_;
  std::vector<ChangeEvent> events_;
  std::string token_;
  OperationTime complete_below_ = 0;
  OperationTime server_time_ = 0;
};

}  // namespace floodmark::mongodb
