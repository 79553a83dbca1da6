#include "connectors/mongodb/bulk_writer.h"

namespace floodmark::mongodb {
template <typename Operation, typename... Arguments>
void BulkWriter::add(const Document& counted, Operation operation, Arguments... arguments) {
  constexpr std::size_t kBulkBytes = std::size_t{4} << 20;
  if (!bulk_)
    bulk_.reset(mongoc_collection_create_bulk_operation_with_opts(
        collection_.get(), client_.options_in(session_).get()));
  if (bson_error_t error; !operation(bulk_.get(), arguments..., &error)) client_.fail_with(error);
  bytes_ += counted.bytes().size();
  if (bytes_ >= kBulkBytes) flush();
}

void BulkWriter::insert(const Document& document) {
  static const Document options(Json{{"validate", false}});
  add(document, mongoc_bulk_operation_insert_with_opts, document.get(), options.get());
}

void BulkWriter::put(const Document& id, const Document& document) {
  static const Document options(Json{{"validate", false}, {"upsert", true}});
  add(document, mongoc_bulk_operation_replace_one_with_opts, id.get(), document.get(),
      options.get());
}

void BulkWriter::update(const Document& id, const Document& change) {
  static const Document options(Json{{"validate", false}});
  add(change, mongoc_bulk_operation_update_one_with_opts, id.get(), change.get(), options.get());
}

void BulkWriter::remove(const Document& id) {
  add(id, mongoc_bulk_operation_remove_one_with_opts, id.get(), nullptr);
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
