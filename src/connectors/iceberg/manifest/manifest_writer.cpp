#include "connectors/iceberg/manifest/manifest_writer.h"

#include "connectors/iceberg/manifest/values.h"

namespace floodmark::iceberg {
namespace {

constexpr std::array kCountFields = {kColumnSizes, kValueCounts, kNullCounts, kNanCounts};
constexpr std::array kBoundFields = {kLowerBounds, kUpperBounds};

Json required(const char* name, int id, Json type) {
  return {{"name", name}, {"type", std::move(type)}, {"field-id", id}};
}

Json optional(const char* name, int id, Json type) {
  return {{"name", name},
          {"type", Json::array({"null", std::move(type)})},
          {"default", nullptr},
          {"field-id", id}};
}

Json record(const std::string& name, std::vector<Json> fields) {
  return {{"type", "record"}, {"name", name}, {"fields", std::move(fields)}};
}
Json array_of(int id, Json items) {
  return {{"type", "array"}, {"items", std::move(items)}, {"element-id", id}};
}

Json metrics(const char* name, int id, int key_id, const char* value) {
  return optional(
      name, id,
      {{"type", "array"},
       {"logicalType", "map"},
       {"items", record(fmt::format("k{}_v{}", key_id, key_id + 1),
                        {required("key", key_id, "int"), required("value", key_id + 1, value)})}});
}

Json entry_schema(const std::string& partition_type) {
  const Json file = record(
      "r2", {required("content", kContent, "int"), required("file_path", kFilePath, "string"),
             required("file_format", kFileFormat, "string"),
             required("partition", kPartition, Json::parse(partition_type)),
             required("record_count", kRecordCount, "long"),
             required("file_size_in_bytes", kFileSize, "long"),
             metrics("column_sizes", kColumnSizes, 117, "long"),
             metrics("value_counts", kValueCounts, 119, "long"),
             metrics("null_value_counts", kNullCounts, 121, "long"),
             metrics("nan_value_counts", kNanCounts, 138, "long"),
             metrics("lower_bounds", kLowerBounds, 126, "bytes"),
             metrics("upper_bounds", kUpperBounds, 129, "bytes"),
             optional("key_metadata", kKeyMetadata, "bytes"),
             optional("split_offsets", kSplitOffsets, array_of(133, "long")),
             optional("equality_ids", kEqualityIds, array_of(136, "int")),
             optional("sort_order_id", kSortOrder, "int"),
             optional("referenced_data_file", kReferencedFile, "string")});
  return record("manifest_entry",
                {required("status", 0, "int"), optional("snapshot_id", 1, "long"),
                 optional("sequence_number", 3, "long"),
                 optional("file_sequence_number", 4, "long"), required("data_file", 2, file)});
}

Json list_schema() {
  const Json summary = record(
      "r508", {required("contains_null", 509, "boolean"), optional("contains_nan", 518, "boolean"),
               optional("lower_bound", 510, "bytes"), optional("upper_bound", 511, "bytes")});
  return record(
      "manifest_file",
      {required("manifest_path", 500, "string"), required("manifest_length", 501, "long"),
       required("partition_spec_id", 502, "int"), required("content", 517, "int"),
       required("sequence_number", 515, "long"), required("min_sequence_number", 516, "long"),
       required("added_snapshot_id", 503, "long"), required("added_files_count", 504, "int"),
       required("existing_files_count", 505, "int"), required("deleted_files_count", 506, "int"),
       required("added_rows_count", 512, "long"), required("existing_rows_count", 513, "long"),
       required("deleted_rows_count", 514, "long"),
       optional("partitions", 507, array_of(508, summary)),
       optional("key_metadata", 519, "bytes")});
}

bool is_nan(const Datum& value) {
  const AvroType::Kind kind = value.type().kind;
  return (kind == AvroType::Kind::kFloat || kind == AvroType::Kind::kDouble) &&
         text_of_binary(Type::floating(64), value.bytes()) == "NaN";
}

// Sums up each partition field, so that readers can skip the manifest.
Names partition_summaries(const Manifest& manifest) {
  struct Summary {
    bool has_null = false;
    bool has_nan = false;
    Datum least;
    Datum greatest;
  };
  std::vector<Summary> summaries;
  for (const Entry& entry : manifest.entries) {
    const std::vector<Datum> values = entry.partition.items();
    summaries.resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      Summary& summary = summaries[i];
      if (values[i].is_null() || is_nan(values[i])) {
        (values[i].is_null() ? summary.has_null : summary.has_nan) = true;
        continue;
      }
      if (summary.least.is_null() || is_below(values[i], summary.least)) summary.least = values[i];
      if (summary.greatest.is_null() || is_below(summary.greatest, values[i]))
        summary.greatest = values[i];
    }
  }
  Names encoded;
  for (const auto& [has_null, has_nan, least, greatest] : summaries) {
    AvroBytes out;
    out.raw(std::string(1, has_null ? '\1' : '\0'))
        .some()
        .raw(std::string(1, has_nan ? '\1' : '\0'));
    for (const Datum& bound : {least, greatest})
      bound.is_null() ? out.none() : out.some().text(binary_of(bound));
    encoded.push_back(out.bytes);
  }
  return encoded;
}

std::string listed_record(const Manifest& manifest) {
  const ListedManifest& listed = manifest.listed;
  std::map<Status, std::int64_t> files;
  std::map<Status, std::int64_t> rows;
  std::int64_t oldest = listed.sequence;
  for (const Entry& entry : manifest.entries) {
    ++files[entry.status];
    rows[entry.status] += entry.rows;
    if (entry.status != Status::kDeleted) oldest = std::min(oldest, entry.sequence);
  }
  AvroBytes out;
  out.text(listed.url)
      .integer(listed.length)
      .integer(listed.spec_id.value())
      .integer(manifest.has_deletes() ? 1 : 0);
  out.integer(listed.sequence).integer(oldest).integer(listed.snapshot_id);
  for (auto* counts : {&files, &rows}) {
    for (const Status status : {Status::kAdded, Status::kExisting, Status::kDeleted})
      out.integer((*counts)[status]);
  }
  return out.some().array(partition_summaries(manifest)).none().bytes;
}

}  // namespace

ManifestLayout ManifestLayout::of(const Entry& entry) {
  return {entry.content != Content::kData, entry.spec_id, entry.partition.type().json.dump()};
}

// An added file inherits its sequence numbers from the manifest list.
std::string added_entry(const NewFile& file, std::int64_t snapshot_id) {
  AvroBytes out;
  out.integer(static_cast<int>(Status::kAdded)).some().integer(snapshot_id).none().none();
  out.integer(static_cast<int>(file.content))
      .text(file.url)
      .text("PARQUET")
      .raw(file.partition)
      .integer(file.rows)
      .integer(file.size);
  const auto add_metric = [&out](const auto& metrics, FileField field, auto append) {
    Names pairs;
    if (const auto found = metrics.find(field); found != metrics.end()) {
      for (const auto& [id, value] : found->second)
        pairs.push_back((AvroBytes().integer(id).*append)(value).bytes);
    }
    out.some().array(pairs);
  };
  for (const FileField field : kCountFields) add_metric(file.counts, field, &AvroBytes::integer);
  for (const FileField field : kBoundFields) add_metric(file.bounds, field, &AvroBytes::text);
  out.none().none().none().none();
  return (file.referenced.empty() ? out.none() : out.some().text(file.referenced)).bytes;
}

std::string carried_entry(const Entry& entry, bool is_deleted, std::int64_t snapshot_id) {
  const AvroRecord file(entry.file);
  AvroBytes out;
  out.integer(static_cast<int>(is_deleted ? Status::kDeleted : Status::kExisting));
  out.some().integer(is_deleted ? snapshot_id : entry.snapshot_id).some().integer(entry.sequence);
  out.some().integer(entry.file_sequence.value_or(entry.sequence));
  out.integer(static_cast<int>(entry.content))
      .text(entry.url)
      .text(file[kFileFormat].bytes())
      .raw(entry.partition.encoded());
  out.integer(entry.rows).integer(entry.size);
  // The format gives each of these one type, so its bytes can be copied.
  for (const FileField field :
       {kColumnSizes, kValueCounts, kNullCounts, kNanCounts, kLowerBounds, kUpperBounds,
        kKeyMetadata, kSplitOffsets, kEqualityIds, kSortOrder, kReferencedFile})
    file[field].is_null() ? out.none() : out.some().raw(file[field].encoded());
  return out.bytes;
}

std::string manifest_bytes(const ManifestLayout& layout, const std::string& schema,
                           const std::string& spec, const Names& entries) {
  return avro_file(entry_schema(layout.partition_type),
                   {{"schema", schema},
                    {"schema-id", std::to_string(Json::parse(schema).value("schema-id", 0))},
                    {"partition-spec", spec},
                    {"partition-spec-id", std::to_string(layout.spec_id)},
                    {"format-version", "2"},
                    {"content", layout.has_deletes ? "deletes" : "data"}},
                   entries);
}

std::string manifest_list_bytes(const Manifests& manifests,
                                std::map<std::string, std::string> header) {
  Names records;
  for (const auto& manifest : manifests) records.push_back(listed_record(*manifest));
  header["format-version"] = "2";
  return avro_file(list_schema(), std::move(header), records);
}

}  // namespace floodmark::iceberg
