// A snapshot has a manifest list, which names manifests, which name data files and delete files.
#pragma once

#include "connectors/iceberg/manifest/avro.h"

namespace floodmark::iceberg {

// These have the numbers that the format gives them.
enum class Status : std::uint8_t { kExisting, kAdded, kDeleted };
enum class Content : std::uint8_t { kData, kPositionDeletes, kEqualityDeletes };

// The ids of the fields that describe a file.
enum FileField : std::uint8_t {
  kFilePath = 100,
  kFileFormat,
  kPartition,
  kRecordCount,
  kFileSize,
  kColumnSizes = 108,
  kValueCounts,
  kNullCounts,
  kLowerBounds = 125,
  kUpperBounds = 128,
  kKeyMetadata = 131,
  kSplitOffsets,
  kContent = 134,
  kEqualityIds,
  kNanCounts = 137,
  kSortOrder = 140,
  kReferencedFile = 143,
  kContentOffset,
  kContentSize,
};
// The ids of the two columns of a position delete file.
inline constexpr int kDeletedPathId = 2147483546;
inline constexpr int kDeletedPositionId = 2147483545;

struct Entry {
  Status status = Status::kAdded;
  std::int64_t snapshot_id = 0;
  std::int64_t sequence = 0;  // Says how old the data is, and so which deletes apply to it.
  std::optional<std::int64_t> file_sequence;
  Content content = Content::kData;
  std::string url;
  std::string format;  // In lower case.
  std::int64_t rows = 0;
  std::int64_t size = 0;
  int spec_id = 0;
  Datum partition;
  std::string partition_key;
  std::string referenced;  // The data file that a delete file is for, if it is for only one.
  Datum file;              // All that the manifest says of it.

  // Returns a column's count or bound, which may be null.
  Datum metric(FileField field, int column_id) const;
};

// What a manifest list says of a manifest.
struct ListedManifest {
  std::string url;
  std::int64_t length = 0;
  std::int64_t sequence = 0;
  std::int64_t snapshot_id = 0;
  std::optional<int> spec_id;
};

struct Manifest {
  // Throws BadValue.
  Manifest(ListedManifest given, std::string_view bytes);

  bool has_deletes() const { return !entries.empty() && entries[0].content != Content::kData; }

  ListedManifest listed;
  AvroFile file;
  std::vector<Entry> entries;
};

using Manifests = std::vector<std::shared_ptr<const Manifest>>;

std::vector<ListedManifest> manifests_in(const AvroFile& list);

}  // namespace floodmark::iceberg
