#include "connectors/delta/table.h"

#include "connectors/delta/protocol.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "lake/lake_load.h"

namespace floodmark::delta {
namespace {

using lake::Change;
using lake::DataFile;
using lake::Snapshot;

constexpr const char* kStateProperty = "floodmark.state";
constexpr int kStateFormat = 1;
constexpr std::int64_t kDefaultCheckpointInterval = 10;

Json partition_values(const DataFile& file) {
  Json values = Json::object();
  for (const auto& [name, value] : file.partition) values[name] = value ? Json(*value) : Json();
  return values;
}

// Says why a value would not read back unchanged, or returns "".
std::string_view problem_with(const ColumnView& view, std::int64_t row, const Type& type,
                              bool is_partition) {
  if (is_partition && type.kind == kText)
    return view.bytes(row).empty() ? "is empty, which in a partition Delta Lake takes for NULL"
                                   : "";
  const Instant time{type.kind == kDate ? view.integer(row) * kSecondsPerDay
                                        : view.integer(row) / kMicrosPerSecond};
  return time.has_four_digit_year()
             ? ""
             : "is outside Delta Lake's years 1 to 9999 (--columns can make it text)";
}

class DeltaTable : public lake::TableFormat {
 public:
  DeltaTable(const std::shared_ptr<files::ObjectStore>& store, const std::string& path)
      : TableFormat(store, path,
                    {.replace_starts_over = false,
                     .keeps_removed_files = true,
                     .names = {.ignores_case = true}}),
        log_(store, path) {}

  Snapshot load(Access access) override {
    state_ = log_.read();
    Snapshot table{
        .version = state_.version,
        .capabilities = {.atomicity = "rows, schema changes and the mark commit together"}};
    if (state_.version < 0) {
      if (access == Access::kWrite && store()->stat(files::join_path(path(), "_floodmark")))
        refuse("{} is a plain folder of data files, not a Delta table. Choose another path.",
               location());
      return table;
    }
    try {
      for (const Access use : {Access::kRead, access}) {
        if (const Names lacking = lacking_features(state_, use); !lacking.empty())
          refuse("{} uses the Delta feature {}, which floodmark cannot {}.", location(),
                 join(lacking), use == Access::kRead ? "read" : "write");
      }
      describe(table);
      for (const auto& [name, add] : state_.files) table.files.push_back(data_file_of(name, add));
      if (access == Access::kWrite) load_state(table);
    } catch (const Json::exception& error) {
      fail(ErrorKind::kData, "the Delta log of {} is damaged: {}", location(),
           excerpt(error.what(), 200));
    }
    return table;
  }

  std::shared_ptr<files::TableFile> open(const DataFile& file) const override {
    return files::open_parquet(files::input_of(store(), file.entry));
  }

  files::WriteOptions prepare(const LoadSpec& /*spec*/, bool starts_over) override {
    for (const Json& field : starts_over ? Json::array() : fields_of(state_)) {
      if (has_part(parse_type(field.at("type")),
                   [](const Type& part) { return part.native.name == "void"; })) {
        refuse(
            "column \"{}\" of {} is or has a void, which floodmark reads but cannot "
            "write. Load another table, or rebuild this one with --full-refresh.",
            field.at("name").get<std::string>(), location());
      }
    }
    return {.format = files::Format::kParquet};
  }

  Type stored_type(const Type& type) const override { return delta::stored_type(type); }

  void check_rows(const arrow::RecordBatch& batch, const Snapshot& table) const override {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      const auto& [name, type] = table.columns[i];
      if (contains(table.required, name) &&
          batch.column_data(static_cast<int>(i))->GetNullCount() > 0)
        fail(ErrorKind::kData, "column \"{}\" of {} takes no NULL, and a row has one. Fill it in.",
             name, location());
      const bool is_partition = contains(table.partitioned_by, name);
      for_each_part(*batch.column_data(static_cast<int>(i)), type,
                    [&](const arrow::ArrayData& values, const Type& part) {
                      if (!part.is_dated() && !(is_partition && part.kind == kText)) return;
                      const ColumnView view(values);
                      for (std::int64_t row = 0; row < values.length; ++row) {
                        const std::string_view problem =
                            view.is_null(row) ? "" : problem_with(view, row, part, is_partition);
                        if (!problem.empty())
                          fail(ErrorKind::kData, "column \"{}\": '{}' {}.", name,
                               cell_text(view, part, row), problem);
                      }
                    });
    }
  }

  bool commit(const Change& change) override {
    const std::vector<Json> actions = actions_for(change);
    if (!log_.commit(change.next.version, actions)) return false;
    state_.version = change.next.version;
    for (const Json& action : actions) state_.apply(action);
    const Json given = setting(state_, "delta.checkpointInterval");
    const std::int64_t interval =
        given.is_string() ? try_parse_integer(given.get<std::string>()).value_or(0) : 0;
    try {
      if (state_.version > 0 &&
          state_.version % (interval > 0 ? interval : kDefaultCheckpointInterval) == 0)
        log_.write_checkpoint(state_);
    } catch (const Error& error) {
      store()->context().warn(
          fmt::format("the rows are committed, but no checkpoint was written: {}", error.what()));
    }
    return true;
  }

  std::string log_folder() const override { return log_.folder(); }

  // The commit that removed the old files names their partitions, so the log must begin after it.
  // The new commit also sets the metadata, which makes every write that began before it fail. So
  // none of the files that were listed before it can join the table later.
  void erase_history(const Snapshot& table) override {
    const Names unused = unused_files(table);
    const Json info = {{"timestamp", now_in_milliseconds()},
                       {"operation", "ERASE HISTORY"},
                       {"operationParameters", Json::object()},
                       {"engineInfo", "floodmark"}};
    if (!log_.commit(state_.version + 1, {Json::object({{"commitInfo", info}}),
                                          Json::object({{"metaData", state_.metadata}})}))
      throw Error(ErrorKind::kBusy,
                  fmt::format("another writer changed {} during the run.", location()),
                  Persistence::kTransient);
    ++state_.version;
    for (const std::string& file : unused) store()->remove(file);
    state_.tombstones.clear();
    log_.write_checkpoint(state_);
    log_.erase_before(state_.version);
  }

 private:
  // Lists the data files, drafts and checksums that the latest version does not use. A folder that
  // is not a partition may hold another table, so there only files that the log removed count.
  Names unused_files(const Snapshot& table) const {
    std::set<std::string> live;
    for (const DataFile& file : table.files)
      live.insert(std::filesystem::path(file.entry.path).lexically_normal());
    Names unused;
    for (const files::FileEntry& file : store()->list(path(), files::Depth::kTree)) {
      const std::string name = file.path.substr(path().size() + 1);
      const Names steps = split(name, '/');
      const bool is_among_data =
          std::all_of(steps.begin(), steps.end() - 1, [](const std::string& folder) {
            return contains(folder, "=") || folder == "_change_data";
          });
      const bool is_data = contains(steps.back(), ".parquet") || lake::data_file_version(file.path);
      if (!live.contains(file.path) &&
          ((is_among_data && is_data) || state_.tombstones.contains(name)))
        unused.push_back(file.path);
    }
    return unused;
  }

  void describe(Snapshot& table) const {
    for (const Json& field : fields_of(state_)) {
      table.columns.push_back({field.at("name"), parse_type(field.at("type"))});
      if (member(field, "nullable") == false) table.required.push_back(field.at("name"));
    }
    table.partitioned_by = state_.metadata.at("partitionColumns").get<Names>();
    for (const std::string& name : table.partitioned_by) {
      if (find_column(table.columns, name) == nullptr)
        fail(ErrorKind::kData, "{} is partitioned by \"{}\", which is not among its columns.",
             location(), name);
      // Writers differ in how they encode such a value.
      if (find_column(table.columns, name)->type.kind == kBinary)
        refuse(
            "{} is partitioned by the binary column \"{}\", which floodmark cannot read exactly.",
            location(), name);
    }
  }

  // A path is relative to the table, or is a whole URL.
  DataFile data_file_of(const std::string& name, const Json& add) const {
    DataFile file{.entry = {files::join_path(path(), name), add.at("size")}};
    const std::string root = store()->url("");
    if (const auto colon = name.find(":/");
        name.starts_with('/') || (colon != std::string::npos && colon < name.find_first_of("/="))) {
      const std::string rest =
          name.substr(name.find_first_not_of('/', name.starts_with('/') ? 0 : colon + 1));
      if (!name.starts_with(root.empty() ? (name.starts_with('/') ? "/" : "file:")
                                         : root.substr(0, 2)))
        refuse("{} has a file in another store, {}.", location(), name);
      file.entry.path = root.empty() ? "/" + rest : rest;
    }
    const Json values = member(add, "partitionValues");
    for (const auto& [column, value] : values.items())
      file.partition[column] =
          value.is_null() || value == "" ? std::nullopt : std::optional(value.get<std::string>());
    if (member(add, "stats").is_string()) file.statistics = add.at("stats");
    file.rows = files::known_rows(file.statistics);
    logged_paths_[file.entry.path] = add.at("path");
    return file;
  }

  void load_state(Snapshot& table) const {
    if (const Json text = setting(state_, kStateProperty); text.is_string()) {
      const Json stored = Json::parse(text.get<std::string>());
      if (stored.at("format") != kStateFormat)
        fail(ErrorKind::kDestination,
             "{} holds state of format {}, and this floodmark reads format {}. Upgrade it.",
             location(), stored.at("format").dump(), kStateFormat);
      table.name = stored.at("name");
      table.states = stored_state::states_from(stored.at("states"));
    }
    for (const WriteStrategy strategy : kWriteStrategies) {
      if (strategy != kAppend && is_append_only())
        table.capabilities.cannot[strategy] = "it has the Delta feature appendOnly";
    }
  }

  bool is_append_only() const {
    return lower(setting(state_, "delta.appendOnly").dump()) == "\"true\"";
  }

  // Keeps the metadata that other writers gave the table and its columns.
  Json metadata_for(const Change& change) const {
    Json metadata = state_.metadata;
    if (metadata.is_null()) {
      metadata = {{"id", canonical_text(Type::of(kUuid), random_id())},
                  {"format", {{"provider", "parquet"}, {"options", Json::object()}}},
                  {"createdTime", now_in_milliseconds()}};
    }
    const Json before = change.starts_over ? Json::object() : Json{{"fields", fields_of(state_)}};
    metadata["schemaString"] = type_json(Type::structure(change.next.columns), before).dump();
    metadata["partitionColumns"] = change.next.partitioned_by;
    metadata["configuration"][kStateProperty] = Json{
        {"format", kStateFormat},
        {"name", change.next.name},
        {"states",
         stored_state::to_json(change.next.states)}}.dump();
    return metadata;
  }

  std::vector<Json> actions_for(const Change& change) const {
    if (is_append_only() && !change.removed.empty())
      refuse(
          "a column of {} must widen, which would rewrite its files, and it has the Delta feature "
          "appendOnly. Convert the column with --columns.",
          location());
    const std::int64_t now = now_in_milliseconds();
    const Json parameters = {{"mode", change.removed.empty() ? "Append" : "Overwrite"}};
    std::vector<Json> actions;
    const auto add = [&actions](const char* kind, Json body) {
      actions.push_back(Json::object({{kind, std::move(body)}}));
    };
    add("commitInfo", {{"timestamp", now},
                       {"operation", "WRITE"},
                       {"operationParameters", parameters},
                       {"engineInfo", "floodmark"}});
    if (const Json protocol = protocol_for(state_.protocol, change.next.columns);
        protocol != state_.protocol)
      add("protocol", protocol);
    add("metaData", metadata_for(change));
    for (const DataFile& file : change.removed) {
      add("remove", {{"path", logged_paths_.at(file.entry.path)},
                     {"deletionTimestamp", now},
                     {"dataChange", true},
                     {"extendedFileMetadata", true},
                     {"partitionValues", partition_values(file)},
                     {"size", file.entry.size}});
    }
    for (const DataFile& file : change.added) {
      add("add", {{"path", files::percent_encode(file.entry.path.substr(path().size() + 1), "/=")},
                  {"partitionValues", partition_values(file)},
                  {"size", file.entry.size},
                  {"modificationTime", now},
                  {"dataChange", true},
                  {"stats", file.statistics}});
    }
    return actions;
  }

  Log log_;
  LogState state_;
  // A remove action must encode a path exactly as its add action did.
  mutable std::map<std::string, std::string> logged_paths_;
};

}  // namespace

std::shared_ptr<lake::TableFormat> open_table(const std::shared_ptr<files::ObjectStore>& store,
                                              const std::string& path) {
  return std::make_shared<DeltaTable>(store, path);
}

}  // namespace floodmark::delta
