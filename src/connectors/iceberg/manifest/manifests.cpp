#include "connectors/iceberg/manifest/manifests.h"

#include "connectors/iceberg/manifest/values.h"
#include "data/number_text.h"

namespace floodmark::iceberg {
namespace {

enum EntryField : std::uint8_t { kStatus, kSnapshotId, kFile, kSequence, kFileSequence };

template <typename Enum>
Enum enum_of(std::int64_t number) {
  if (number < 0 || number > 2)
    throw BadValue("it has a kind of entry that floodmark does not know");
  return static_cast<Enum>(number);
}

Entry entry_of(const AvroRecord& record, const ListedManifest& manifest) {
  const AvroRecord file(record[kFile]);
  Entry entry{.status = enum_of<Status>(record[kStatus].integer()),
              .snapshot_id = record[kSnapshotId].integer_or(manifest.snapshot_id),
              .sequence = record[kSequence].integer_or(manifest.sequence),
              .content = enum_of<Content>(file[kContent].integer_or(0)),
              .url = std::string(file[kFilePath].bytes()),
              .format = lower(file[kFileFormat].bytes()),
              .rows = file[kRecordCount].integer(),
              .size = file[kFileSize].integer(),
              .spec_id = manifest.spec_id.value(),
              .partition = file[kPartition],
              .file = record[kFile]};
  if (!file[kKeyMetadata].is_null())
    throw BadValue("its files are encrypted, which floodmark cannot read");
  if (!record[kFileSequence].is_null() || entry.status == Status::kAdded || manifest.sequence == 0)
    entry.file_sequence = record[kFileSequence].integer_or(manifest.sequence);
  entry.partition_key = key_of_partition(entry.spec_id, entry.partition);
  if (entry.content != Content::kPositionDeletes) return entry;
  const Datum least = entry.metric(kLowerBounds, kDeletedPathId);
  const Datum greatest = entry.metric(kUpperBounds, kDeletedPathId);
  if (!least.is_null() && !greatest.is_null() && least.bytes() == greatest.bytes())
    entry.referenced = least.bytes();
  if (!file[kReferencedFile].is_null()) entry.referenced = file[kReferencedFile].bytes();
  return entry;
}

}  // namespace

Datum Entry::metric(FileField field, int column_id) const {
  for (const Datum& item : AvroRecord(file)[field].items()) {
    const std::vector<Datum> pair = item.items();
    if (pair.size() == 2 && pair[0].integer() == column_id) return pair[1];
  }
  return {};
}

Manifest::Manifest(ListedManifest given, std::string_view bytes)
    : listed(std::move(given)), file(bytes) {
  if (!listed.spec_id)
    listed.spec_id =
        static_cast<int>(try_parse_integer(file.header["partition-spec-id"]).value_or(0));
  for (const Datum& record : file.records) entries.push_back(entry_of(AvroRecord(record), listed));
}

std::vector<ListedManifest> manifests_in(const AvroFile& list) {
  std::vector<ListedManifest> manifests;
  for (const Datum& each : list.records) {
    const AvroRecord record(each);
    manifests.push_back({.url = std::string(record[500].bytes()),
                         .length = record[501].integer(),
                         .sequence = record[515].integer_or(0),
                         .snapshot_id = record[503].integer_or(0),
                         .spec_id = static_cast<int>(record[502].integer())});
  }
  return manifests;
}

}  // namespace floodmark::iceberg
