// Writes manifests and manifest lists of format 2.
#pragma once

#include "connectors/iceberg/manifest/manifests.h"

namespace floodmark::iceberg {

// Entries can share a manifest if they have the same layout.
struct ManifestLayout {
  bool has_deletes = false;
  int spec_id = 0;
  std::string partition_type;  // This is Avro's schema.

  static ManifestLayout of(const Entry& entry);
  auto operator<=>(const ManifestLayout&) const = default;
};

struct NewFile {
  Content content = Content::kData;
  std::string url;
  std::string partition;  // It is encoded already.
  std::int64_t rows = 0;
  std::int64_t size = 0;
  // Each of these maps a metric to the figures of the columns, by their ids.
  std::map<FileField, std::map<int, std::int64_t>> counts;
  std::map<FileField, std::map<int, std::string>> bounds;
  std::string referenced;
};

// These two return a manifest's record. `snapshot_id` is that of the snapshot being written.
std::string added_entry(const NewFile& file, std::int64_t snapshot_id);
std::string carried_entry(const Entry& entry, bool is_deleted, std::int64_t snapshot_id);

// `schema` and `spec` are JSON, for the header.
std::string manifest_bytes(const ManifestLayout& layout, const std::string& schema,
                           const std::string& spec, const Names& entries);
std::string manifest_list_bytes(const Manifests& manifests,
                                std::map<std::string, std::string> header);

}  // namespace floodmark::iceberg
