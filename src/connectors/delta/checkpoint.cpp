#include "connectors/delta/checkpoint.h"

#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "connectors/delta/protocol.h"
#include "data/cell_json.h"
#include "data/cell_text.h"
#include "data/cells.h"
#include "formats/statistics.h"

namespace floodmark::delta {
namespace {

std::shared_ptr<arrow::DataType> action_type(bool is_v2) {
  using arrow::field;
  using arrow::struct_;
  const auto& text = arrow::utf8();
  const auto& number = arrow::int64();
  const auto& flag = arrow::boolean();
  const auto texts = arrow::list(field("element", text));
  const auto map = arrow::map(text, text);
  const auto vector =
      field("deletionVector",
            struct_({field("storageType", text), field("pathOrInlineDv", text),
                     field("offset", arrow::int32()), field("sizeInBytes", arrow::int32()),
                     field("cardinality", number)}));
  const auto row_id = field("baseRowId", number);
  const auto row_version = field("defaultRowCommitVersion", number);
  arrow::FieldVector kinds = {
      field("txn", struct_({field("appId", text), field("version", number),
                            field("lastUpdated", number)})),
      field("add", struct_({field("path", text), field("partitionValues", map),
                            field("size", number), field("modificationTime", number),
                            field("dataChange", flag), field("stats", text), field("tags", map),
                            vector, row_id, row_version, field("clusteringProvider", text)})),
      field("remove", struct_({field("path", text), field("deletionTimestamp", number),
                               field("dataChange", flag), field("extendedFileMetadata", flag),
                               field("partitionValues", map), field("size", number), vector, row_id,
                               row_version})),
      field("metaData",
            struct_({field("id", text), field("name", text), field("description", text),
                     field("format", struct_({field("provider", text), field("options", map)})),
                     field("schemaString", text), field("partitionColumns", texts),
                     field("configuration", map), field("createdTime", number)})),
      field("protocol", struct_({field("minReaderVersion", arrow::int32()),
                                 field("minWriterVersion", arrow::int32()),
                                 field("readerFeatures", texts), field("writerFeatures", texts)})),
      field("domainMetadata",
            struct_({field("domain", text), field("configuration", text), field("removed", flag)})),
  };
  if (is_v2) {
    kinds.push_back(
        field("checkpointMetadata", struct_({field("version", number), field("tags", map)})));
    kinds.push_back(
        field("sidecar", struct_({field("path", text), field("sizeInBytes", number),
                                  field("modificationTime", number), field("tags", map)})));
  }
  return struct_(kinds);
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

// Writes statistics that a checkpoint has as a struct in the JSON of a commit. Returns "" for a
// value that has no place there.
std::string statistics_json(const ColumnView& view, const Type& type, std::int64_t row,
                            bool is_greatest) {
  if (view.is_null(row) || type.kind == kBinary || type.kind == kList || type.kind == kMap)
    return "";
  if (type.is_dated()) return files::time_bound(type, view.integer(row), is_greatest).value_or("");
  std::string json;
  if (type.kind != kStruct) {
    append_json(json, view, type, row);
    return json;
  }
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    const auto& [name, part] = type.children[i];
    const std::string value =
        statistics_json(view.child(i), part, row, is_greatest || name == "maxValues");
    if (value.empty()) continue;
    append_json_string(json += json.empty() ? "{" : ",", name);
    json += ":" + value;
  }
  return json.empty() ? json : json + "}";
}

Json action_json(const ColumnView& view, const Type& type, std::int64_t row) {
  if (view.is_null(row)) return nullptr;
  if (type.kind == kBoolean) return view.boolean(row);
  if (type.kind == kInteger) return view.integer(row);
  if (!type.is_nested()) return cell_text(view, type, row);
  Json result = type.kind == kList ? Json::array() : Json::object();
  if (type.kind != kStruct) {
    for (const std::int64_t at : view.elements(row)) {
      const Json value =
          action_json(view.child(type.children.size() - 1), type.children.back().type, at);
      type.kind == kList
          ? result.push_back(value)
          : void(result[cell_text(view.child(0), type.children[0].type, at)] = value);
    }
    return result;
  }
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    const auto& [name, part] = type.children[i];
    if (view.child(i).is_null(row) || name == "partitionValues_parsed") continue;
    if (name != "stats_parsed") {
      result[name] = action_json(view.child(i), part, row);
    } else if (!result.contains("stats")) {
      if (std::string text = statistics_json(view.child(i), part, row, false); !text.empty())
        result["stats"] = std::move(text);
    }
  }
  return result;
}

}  // namespace

void read_actions(files::Input input, const std::function<void(Json)>& take) {
  const auto file = files::open_parquet(std::move(input));
  Schema kinds = file->columns();
  std::erase_if(kinds, [known = action_type(true)](const Column& column) {
    return column.type.kind != kStruct ||
           static_cast<const arrow::StructType&>(*known).GetFieldIndex(column.name) < 0;
  });
  for (const auto rows = file->read(kinds); const Batch batch = rows->next();) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
        if (views[i].is_null(row)) continue;
        Json action;
        action[kinds[i].name] = action_json(views[i], kinds[i].type, row);
        take(std::move(action));
      }
    }
  }
}

std::pair<std::shared_ptr<arrow::Buffer>, std::int64_t> checkpoint_of(const LogState& state) {
  const bool is_v2 = supports(state.protocol, "v2Checkpoint");
  const auto type = action_type(is_v2);
  Json rows = Json::array();
  const auto add = [&](const char* kind, Json body) {
    if (body.contains("dataChange")) body["dataChange"] = false;
    rows.push_back(shaped({{kind, body}}, *type));
  };
  add("protocol", state.protocol);
  add("metaData", state.metadata);
  if (is_v2) add("checkpointMetadata", {{"version", state.version}});
  for (const auto& [name, domain] : state.domains) {
    if (member(domain, "removed") != true) add("domainMetadata", domain);
  }
  for (const auto& [id, transaction] : state.transactions) add("txn", transaction);
  for (const auto& [path, file] : state.files) add("add", file);
  const std::int64_t kept_seconds = file_retention(state);
  for (const auto& [identity, tombstone] : state.tombstones) {
    if (!is_expired(tombstone, kept_seconds)) add("remove", tombstone);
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
