// A TableFormat says which data files make up a table. Single files, plain folders, Delta Lake and
// Iceberg differ only in this, so reading, loading and maintenance are written once, on top of it.
#pragma once

#include "contract/destination.h"
#include "formats/data_file_writer.h"
#include "lake/positions.h"

namespace floodmark::lake {

using files::DataFile;

// A snapshot is one version of the table.
struct Snapshot {
  std::int64_t version = -1;  // -1 if there is none yet.
  std::string name;           // Names the table that floodmark first loaded here, if any.
  Schema columns;
  Names required;   // These columns take no NULL.
  Names generated;  // The format computes these, unless a load gives them.
  Names partitioned_by;
  std::vector<DataFile> files;
  std::vector<StoredState> states;
  DestinationCapabilities capabilities;

  // This changes with the columns, the partitioning, and any rule that a writer must follow.
  std::string definition;
  std::int64_t state_version = -1;  // The latest version that a load of floodmark's committed.
  bool has_old_state = false;       // The states are so far back that they should be stored again.
  bool takes_deletes = false;       // Rows can be deleted from a file that stays.
  bool can_compact = false;
};

struct RowDeletes {
  DataFile file;        // As it was before.
  Positions positions;  // These are all its deleted rows, the earlier ones too.
};

// Describes a commit. `next` is the table afterwards.
struct Change {
  Snapshot next;
  std::vector<DataFile> added;
  std::vector<DataFile> removed;
  std::vector<RowDeletes> deletes;
  std::string id = random_id();  // It is in the name of every file that is written for the change.
  bool starts_over = false;
  bool erases_history = false;  // Nothing of the earlier versions may stay.
  bool is_compaction = false;   // It changes no row and no state.
  bool read_the_table = false;
};

// What a table asks of the rows that are loaded into it.
class RowRules {
 public:
  virtual ~RowRules() = default;

  // Takes the load's columns, and returns each value as the table will give it back.
  virtual Batch as_stored(const Batch& batch) { return batch; }
  // Takes the table's columns, and fills in the generated ones. Fails for a row that breaks a rule,
  // or that the table's readers would misread.
  virtual Batch complete(const Batch& batch) { return batch; }
};

// Another program's file that no version names may be one that it has yet to commit, for so long.
inline constexpr std::int64_t kLongestWriteSeconds = 3 * kSecondsPerDay;

// What is left after old versions have expired.
struct Expiry {
  std::int64_t versions = 0;  // Counts those that expired.
  // The names of the files that some remaining version uses. Their folders are left out, since a
  // log may spell those in another way than a listing does.
  std::set<std::string> needed;
  std::set<std::string> expired;    // The paths of files that expired versions used.
  std::int64_t retained_since = 0;  // The retention period begins here, in seconds since 1970.
};

// Whether the file has one of these names, or is the checksum that Hadoop keeps beside such a file.
bool is_needed(const std::set<std::string>& names, const std::string& path);

// A table that other programs write too, and whose earlier versions they can read.
class SharedTable {
 public:
  virtual ~SharedTable() = default;

  // Drops the versions before the table's retention period from its log, and removes no data file.
  // Returns nullopt if another writer got in the way.
  virtual std::optional<Expiry> expire(bool is_dry_run) = 0;
  // Lists the files that can be this table's own, and that versions or failed writes may leave
  // behind.
  virtual std::vector<files::FileEntry> own_files() = 0;
  // Whether another table has files in the same folder.
  virtual bool shares_its_folder() { return false; }
  // Returns the columns of earlier versions whose values may still be stored.
  virtual std::vector<Schema> former_columns() = 0;
};

class TableFormat {
 public:
  struct Traits {
    bool is_one_file = false;
    bool replace_starts_over = true;  // A replace then keeps only the columns read.
    NameRules names;
    bool stores_partition_columns = false;
  };

  explicit TableFormat(Traits traits) : traits_(traits) {}
  TableFormat(std::shared_ptr<files::ObjectStore> store, std::string path, Traits traits)
      : store_(std::move(store)), path_(std::move(path)), traits_(traits) {}
  virtual ~TableFormat() = default;

  // A catalog's table has these two once load() has found it, or plan_files() has placed it.
  const std::shared_ptr<files::ObjectStore>& store() const { return store_; }
  const std::string& path() const { return path_; }
  virtual const Context& context() const { return store_->context(); }
  // Names the table in messages. The next two name it in a stored state.
  virtual std::string title() const { return location(); }
  virtual std::string location() const { return store_->url(path_); }
  virtual TableName table_name() const { return {"", files::stem_of(path_)}; }
  const Traits& traits() const { return traits_; }
  // Returns null for a single file or a plain folder.
  virtual SharedTable* shared() { return nullptr; }

  // Keeps floodmark's other runs out, where that can be done.
  virtual std::shared_ptr<void> lock() { return store_->lock(path_); }
  // Loads the latest version. For Access::kWrite, it also says which strategies are refused.
  virtual Snapshot load(Access access) = 0;
  // These three are about a file of the version last loaded. open() gives deleted rows too.
  virtual std::shared_ptr<files::TableFile> open(const DataFile& file) const = 0;
  virtual Positions deleted_rows(const DataFile& /*file*/) const { return {}; }
  virtual files::KnownRange known_range(const DataFile& file, const Column& column) const {
    return files::known_range(file.statistics, column);
  }

  // Returns the options for new data files. Refuses a load that this format cannot take.
  virtual files::WriteOptions prepare(const LoadSpec& spec, bool starts_over) = 0;
  virtual Type stored_type(const Type& type) const = 0;
  // Like Destination::stored_type(). It needs no prepare().
  virtual std::optional<Type> new_type(const Type& type) const { return stored_type(type); }
  // Whether files with the narrow type can stay in the table.
  virtual bool widens_in_place(const Type& /*from*/, const Type& /*to*/) const { return false; }
  // Checks one item of --partition-by, and returns it as Snapshot::partitioned_by spells it.
  virtual std::string partition_field(const std::string& given, const Schema& columns) const;
  // `loaded` are the columns that the load gives. Refuses a rule that floodmark cannot follow.
  virtual std::unique_ptr<RowRules> row_rules(const Change& /*change*/, const Schema& /*loaded*/) {
    return std::make_unique<RowRules>();
  }
  // Says how to write the change's data files, but for their names and options.
  virtual files::DataFilePlan plan_files(const Change& change);
  // A new table has this version after its first commit.
  virtual std::int64_t first_version() const { return 0; }
  // Commits the version after the one that load() gave. Returns false if another writer already
  // has.
  virtual bool commit(const Change& change) = 0;

  virtual std::string log_folder() const { return path_; }
  // Removes every value that only earlier versions hold. `table` is the latest version, as load()
  // gave it or commit() made it. It may add a version, and can be repeated after a failure.
  virtual void erase_history(const Snapshot& /*table*/) {}

 protected:
  void place(std::shared_ptr<files::ObjectStore> store, std::string path) {
    store_ = std::move(store);
    path_ = std::move(path);
  }

 private:
  std::shared_ptr<files::ObjectStore> store_;
  std::string path_;
  Traits traits_;
};

// Another writer's commit and ours cannot both stand, so the load must be done again.
class Conflict : public Error {
 public:
  explicit Conflict(const TableFormat& table);
};

// Returns the column that --partition-by names. Refuses one whose values cannot name a folder.
const Column& partition_column(const std::string& name, const Schema& columns);
// Fails if one of the table's required columns has a NULL.
void check_required(const arrow::RecordBatch& batch, const Snapshot& table,
                    const std::string& title);

std::int64_t now_in_milliseconds();

}  // namespace floodmark::lake
