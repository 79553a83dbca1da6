#include "connectors/delta/checkpoint.h"

#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "data/cells.h"

namespace floodmark::delta {
namespace {

std::shared_ptr<arrow::DataType> action_type() {
  using arrow::field;
  using arrow::struct_;
  const auto& text = arrow::utf8();
  const auto& number = arrow::int64();
  const auto& flag = arrow::boolean();
  const auto texts = arrow::list(field("element", text));
  const auto map = arrow::map(text, text);
  return struct_({
      field("txn", struct_({field("appId", text), field("version", number),
                            field("lastUpdated", number)})),
      field("add", struct_({field("path", text), field("partitionValues", map),
                            field("size", number), field("modificationTime", number),
                            field("dataChange", flag), field("stats", text), field("tags", map)})),
      field("remove", struct_({field("path", text), field("deletionTimestamp", number),
                               field("dataChange", flag), field("extendedFileMetadata", flag),
                               field("partitionValues", map), field("size", number)})),
      field("metaData",
            struct_({field("id", text), field("name", text), field("description", text),
                     field("format", struct_({field("provider", text), field("options", map)})),
                     field("schemaString", text), field("partitionColumns", texts),
                     field("configuration", map), field("createdTime", number)})),
      field("protocol", struct_({field("minReaderVersion", arrow::int32()),
                                 field("minWriterVersion", arrow::int32()),
                                 field("readerFeatures", texts), field("writerFeatures", texts)})),
  });
}

// Reshapes a value for Arrow's JSON reader: no unknown members, and a map as a list of pairs.
Json shaped(const Json& value, const arrow::DataType& type) {
  if (!value.is_object()) return value;
  Json result = Json::array();
  if (type.id() == arrow::Type::MAP) {
    for (const auto& [key, item] : value.items()) result.push_back(Json::array({key, item}));
  } else {
    for (const auto& field : type.fields())
      result.push_back(shaped(member(value, field->name()), *field->type()));
  }
  return result;
}

// A table with its own retention keeps every tombstone, for its other writers to judge.
bool is_expired(const Json& tombstone, const LogState& state) {
  constexpr std::int64_t kWeek = std::int64_t{7} * 86'400'000;
  const Json time = member(tombstone, "deletionTimestamp");
  return setting(state, "delta.deletedFileRetentionDuration").is_null() && time.is_number() &&
         time.get<std::int64_t>() < now_in_milliseconds() - kWeek;
}

}  // namespace

void read_checkpoint(files::Input input, LogState& state) {
  const auto file = files::open_parquet(std::move(input));
  Schema kinds = file->columns();
  std::erase_if(kinds, [known = action_type()](const Column& column) {
    return static_cast<const arrow::StructType&>(*known).GetFieldIndex(column.name) < 0;
  });
  for (Column& kind : kinds) {
    if (kind.type.is_nested()) kind.type = Type::of(kJson);
  }
  for (const auto rows = file->read(kinds); const Batch batch = rows->next();) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      for (std::int64_t row = 0; kinds[i].type.kind == kJson && row < batch->num_rows(); ++row) {
        if (!views[i].is_null(row))
          state.apply({{kinds[i].name, Json::parse(views[i].bytes(row))}});
      }
    }
  }
}

std::pair<std::shared_ptr<arrow::Buffer>, std::int64_t> checkpoint_of(const LogState& state) {
  const auto type = action_type();
  Json rows = Json::array();
  const auto add = [&](const char* kind, Json body) {
    if (body.contains("dataChange")) body["dataChange"] = false;
    rows.push_back(shaped({{kind, body}}, *type));
  };
  add("protocol", state.protocol);
  add("metaData", state.metadata);
  for (const auto& [id, transaction] : state.transactions) add("txn", transaction);
  for (const auto& [path, file] : state.files) add("add", file);
  for (const auto& [path, tombstone] : state.tombstones) {
    if (!is_expired(tombstone, state)) add("remove", tombstone);
  }
  const auto batch = unwrap(arrow::RecordBatch::FromStructArray(
      unwrap(arrow::json::ArrayFromJSONString(type, rows.dump()))));
  const auto bytes = unwrap(arrow::io::BufferOutputStream::Create());
  check(parquet::arrow::WriteTable(
      *unwrap(arrow::Table::FromRecordBatches({batch})), arrow::default_memory_pool(), bytes,
      batch->num_rows(),
      parquet::WriterProperties::Builder().compression(arrow::Compression::SNAPPY)->build()));
  return {unwrap(bytes->Finish()), batch->num_rows()};
}

}  // namespace floodmark::delta
