// The data files of one snapshot, and the deletes that apply to each.
#pragma once

#include <unordered_map>
#include "connectors/iceberg/table_files.h"
#include "formats/columnar/mapped_file.h"

namespace floodmark::iceberg {

class LiveFiles {
 public:
  // The first two arguments must outlive it.
  LiveFiles(const TableFiles& files, const Json& metadata, Manifests manifests);

  const Manifests& manifests() const { return manifests_; }
  std::vector<lake::DataFile> data_files() const;
  const Entry& entry_of(const lake::DataFile& file) const { return *data_.at(file.entry.path); }
  // Returns the delete files that are for this data file alone.
  std::vector<const Entry*> own_deletes(const Entry& data) const;
  // Returns the delete files that apply to no data file but these.
  std::set<const Entry*> deletes_unused_without(const std::set<const Entry*>& removed) const;

  std::shared_ptr<files::TableFile> open(
      const Entry& entry, const std::shared_ptr<const files::ColumnMapping>& mapping) const;
  lake::Positions deleted_rows(const Entry& data) const;

 private:
  // Maps each deleted key to the sequence number of its latest delete.
  using DeletedKeys = std::unordered_map<std::string, std::int64_t>;
  using Entries = std::vector<const Entry*>;

  std::array<const Entries*, 2> shared_deletes(const Entry& data) const;
  lake::Positions positions_in(const Entry& deletes, const Entry& data) const;
  void each_key(const Entry& entry, const std::vector<int>& ids,
                const std::function<void(const std::string&)>& visit) const;
  void add_equal_rows(const Entries& scope, const Entry& data, lake::Positions& positions) const;

  const TableFiles& files_;
  const Json& metadata_;
  Manifests manifests_;
  std::map<std::string, const Entry*> data_;  // By path.
  Entries in_order_;
  std::map<std::string, Entries> own_;  // By the data file's path.
  std::map<std::string, Entries>
      shared_;  // By partition, or by "" for the whole table. The oldest is first.
  mutable std::map<const Entry*, std::map<std::string, lake::Positions>> positions_;
  mutable std::map<const Entries*, std::map<std::vector<int>, DeletedKeys>> deleted_keys_;
};

}  // namespace floodmark::iceberg
