// A TableFormat says which data files make up a table. Single files, plain folders and Delta Lake
// differ only in this, so reading and loading are written once, on top of it.
#pragma once

#include "contract/destination.h"
#include "formats/data_file_writer.h"

namespace floodmark::lake {

using files::DataFile;

// A snapshot is one version of the table.
struct Snapshot {
  std::int64_t version = -1;  // -1 if there is none yet.
  std::string name;           // Names the table that floodmark first loaded here, if any.
  Schema columns;
  Names required;  // These columns take no NULL.
  Names partitioned_by;
  std::vector<DataFile> files;
  std::vector<StoredState> states;
  DestinationCapabilities capabilities;
};

// Describes a commit. `next` is the table afterwards.
struct Change {
  Snapshot next;
  std::vector<DataFile> added;
  std::vector<DataFile> removed;
  bool starts_over = false;
  bool erases_history = false;  // Nothing of the earlier versions may stay.
};

class TableFormat {
 public:
  struct Traits {
    bool is_one_file = false;
    bool replace_starts_over = true;   // A replace then keeps only the columns read.
    bool keeps_removed_files = false;  // Readers of older versions need them.
    NameRules names;
  };

  TableFormat(std::shared_ptr<files::ObjectStore> store, std::string path, Traits traits)
      : store_(std::move(store)), path_(std::move(path)), traits_(traits) {}
  virtual ~TableFormat() = default;

  const std::shared_ptr<files::ObjectStore>& store() const { return store_; }
  const std::string& path() const { return path_; }
  std::string location() const { return store_->url(path_); }
  const Traits& traits() const { return traits_; }

  // Loads the latest version. For Access::kWrite, it also says which strategies are refused.
  virtual Snapshot load(Access access) = 0;
  virtual std::shared_ptr<files::TableFile> open(const DataFile& file) const = 0;

  // Returns the options for new data files. Refuses a load that this format cannot take.
  virtual files::WriteOptions prepare(const LoadSpec& spec, bool starts_over) = 0;
  virtual Type stored_type(const Type& type) const = 0;
  // Like Destination::stored_type(). It needs no prepare().
  virtual std::optional<Type> new_type(const Type& type) const { return stored_type(type); }
  // Fails for a value that the files could hold, but the table's readers could not.
  virtual void check_rows(const arrow::RecordBatch& /*batch*/, const Snapshot& /*table*/) const {}
  // Commits the version after the one that load() gave. Returns false if another run already has.
  virtual bool commit(const Change& change) = 0;

  virtual std::string log_folder() const { return path_; }
  // Removes every value that only earlier versions hold. `table` is the latest version, as load()
  // gave it or commit() made it. It may add a version, and can be repeated after a failure.
  virtual void erase_history(const Snapshot& /*table*/) {}

 private:
  std::shared_ptr<files::ObjectStore> store_;
  std::string path_;
  Traits traits_;
};

}  // namespace floodmark::lake
