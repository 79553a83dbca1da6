// Gives up an Iceberg table's earlier snapshots.
#pragma once

#include "connectors/iceberg/catalog/catalog.h"
#include "connectors/iceberg/table_files.h"

namespace floodmark::iceberg {

class Expirer {
 public:
  // The arguments must outlive it.
  Expirer(Catalog& catalog, const TableName& name, const CatalogTable& table, TableFiles& files)
      : catalog_(catalog), name_(name), table_(table), metadata_(table.metadata), files_(files) {}

  // These three carry out SharedTable's methods and TableFormat::erase_history().
  std::vector<files::FileEntry> own_files() const;
  std::optional<lake::Expiry> expire(bool is_dry_run);
  // Returns false if another writer got in the way.
  bool erase_history(std::int64_t state_version);
  // Refuses a table whose history could not be erased.
  void check_erasable() const;
  // `listed` is what own_files() gave.
  bool shares_its_folder(const std::vector<files::FileEntry>& listed) const;

 private:
  std::set<std::int64_t> retained(std::int64_t age) const;
  std::set<std::string> names_needed(const Json& metadata, const std::set<std::int64_t>& gone);
  Names urls_used_by(const Json& snapshot, std::set<const Manifest*>& seen);

  bool remove_snapshots(const std::set<std::int64_t>& ids) const;
  void remove_own(const Names& paths) const;
  void warn_of_shared_folder() const;

  Catalog& catalog_;
  const TableName& name_;
  const CatalogTable& table_;
  const Json& metadata_;
  TableFiles& files_;
};

}  // namespace floodmark::iceberg
