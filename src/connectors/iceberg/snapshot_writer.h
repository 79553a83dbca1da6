#pragma once

#include "connectors/iceberg/definition.h"
#include "connectors/iceberg/live_files.h"
#include "connectors/iceberg/manifest/manifest_writer.h"

namespace floodmark::iceberg {

// Writes the delete files, the manifests and the manifest list of one attempt to commit a change.
class SnapshotWriter {
 public:
  // The arguments must outlive it. The data folder is a path in the store.
  SnapshotWriter(const TableFiles& files, const Json& metadata, const LiveFiles& live,
                 const lake::Change& change, std::string data_folder);

  // Returns the updates that commit the snapshot.
  Json write();
  std::int64_t snapshot_id() const { return snapshot_id_; }
  // Removes the files again.
  void discard() const;

 private:
  static constexpr std::size_t kEntriesPerManifest = 2000;

  struct Group {
    std::string schema;  // These two are for the header.
    std::string spec;
    Names entries;
  };

  Group& group_of(const ManifestLayout& layout, const Manifest* from);
  void add_data_files();
  void add_delete_file(const lake::RowDeletes& deletes);
  Manifests carry_over();
  void write_manifests(Manifests& manifests);
  Json summary_of(const Manifests& manifests) const;
  std::string put(const std::string& name, const std::string& bytes);

  const TableFiles& files_;
  const Json& metadata_;
  const LiveFiles& live_;
  const lake::Change& change_;
  std::string data_folder_;
  std::string prefix_;
  Definition after_;
  std::int64_t snapshot_id_;
  std::map<ManifestLayout, Group> groups_;
  std::set<const Entry*> removed_;
  Names written_;
};

}  // namespace floodmark::iceberg
