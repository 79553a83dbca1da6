// A table that is made of files, and the log that says which. Single files, plain folders and Delta
// Lake differ only in this; reading them and loading them are written once, over it.
#pragma once

#include "contract/destination.h"
#include "formats/data_file_writer.h"

namespace floodmark::lake {

using files::DataFile;

// One version of the table.
struct Snapshot {
  std::int64_t version = -1;  // -1 if there is none yet.
  std::string name;           // The table that floodmark first loaded here, if it did.
  Schema columns;
  Names required;  // The columns that take no NULL.
  Names partitioned_by;
  std::vector<DataFile> parts;
  std::vector<StoredState> states;
  DestinationCapabilities capabilities;
};

// What a commit does. `next` is the table afterwards.
struct Change {
  Snapshot next;
  std::vector<DataFile> added;
  std::vector<DataFile> removed;
  bool starts_over = false;
  bool erases_history = false;  // Nothing of the versions before it may stay.
};

class TableFormat {
 public:
  struct Traits {
    bool is_one_file = false;
    bool replace_starts_over = true;   // Its columns are then those read, and no others.
    bool keeps_removed_parts = false;  // For readers of older versions.
    NameRules names;
  };

  TableFormat(std::shared_ptr<files::ObjectStore> store, std::string path, Traits traits)
      : store_(std::move(store)), path_(std::move(path)), traits_(traits) {}
  virtual ~TableFormat() = default;

  const std::shared_ptr<files::ObjectStore>& store() const { return store_; }
  const std::string& path() const { return path_; }
  std::string location() const { return store_->url(path_); }
  const Traits& traits() const { return traits_; }

  // The latest version. For Access::kWrite, it also says what cannot be done to it.
  virtual Snapshot load(Access access) = 0;
  virtual std::shared_ptr<files::TableFile> open(const DataFile& part) const = 0;

  // How new parts are written. Refuses a load that this kind of table cannot take.
  virtual files::WriteOptions prepare(const LoadSpec& spec, bool starts_over) = 0;
  virtual Type stored_type(const Type& type) const = 0;
  // Fails for a value that the files could hold, but the table's readers could not.
  virtual void check_rows(const arrow::RecordBatch& /*batch*/, const Snapshot& /*table*/) const {}
  // Follows the version that load() gave. False if another run has.
  virtual bool commit(const Change& change) = 0;

  // Where its log is.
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
