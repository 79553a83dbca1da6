#include "connectors/files/folder.h"

#include "contract/json/stored_state.h"
#include "data/number_text.h"
#include "lake/write/lake_load.h"
#include "lake/write/load_notes.h"
#include "storage/glob.h"

namespace floodmark::files {
namespace {

using lake::Snapshot;
using stored_state::Json;

// Format 2 adds the types of lists, structs, maps and geometries. Only a table with one is written
// in it.
constexpr int kFormat = 2;
constexpr std::int64_t kManifestsKept = 20;

bool marks_formulas(const WriteOptions& options) { return options.formulas == Formulas::kText; }

class Folder : public lake::TableFormat {
 public:
  Folder(std::shared_ptr<ObjectStore> store, std::string path, const WriteOptions& options)
      : TableFormat(std::move(store), std::move(path), {}), given_(options) {}

  Snapshot load(Access access) override {
    const std::map<std::int64_t, FileEntry> found = manifests();
    Snapshot table;
    if (!found.empty()) {
      const auto& [version, file] = *found.rbegin();
      const std::string text = store()->read(file);
      try {
        table = from_json(Json::parse(text));
      } catch (const std::exception& error) {
        fail(ErrorKind::kData, "the manifest {} cannot be used: {}.", store()->url(file.path),
             excerpt(error.what(), 200));
      }
      table.version = table.state_version = version;
    }
    if (access == Access::kWrite) find_capabilities(table);
    return table;
  }

  std::shared_ptr<TableFile> open(const DataFile& file) const override {
    return open_table_file(input_of(store(), file.entry), stored_.format.value(),
                           ReadOptions::ours(stored_.format.value(), stored_.separator()));
  }

  WriteOptions prepare(const LoadSpec& spec, bool starts_over) override {
    if (!foreign_file_.empty())
      refuse(
          "data files of {} are gone, and it has files that floodmark did not write, such as {}. "
          "If they hold those rows, a load could double them. Move them out of the folder, and "
          "reload with --full-refresh.",
          location(), foreign_file_);
    written_ = starts_over && given_.format ? given_ : stored_;
    if (given_.compression) written_.compression = given_.compression;
    if (given_.delimiter) written_.delimiter = given_.delimiter;
    if (given_.formulas) written_.formulas = given_.formulas;
    const bool differs = given_.format.value_or(written_.format.value()) != written_.format ||
                         written_.separator() != stored_.separator() ||
                         (marks_formulas(stored_) && !marks_formulas(written_));
    if (!starts_over && differs)
      refuse(
          "{} holds {} files that were written with other options. Drop the options, or rewrite it "
          "with --full-refresh.",
          location(), to_string(stored_.format.value()));
    check_write_options(written_);
    check_recognisable(spec);
    return written_;
  }

  Type stored_type(const Type& type) const override {
    return files::stored_type(written_.format.value(), type);
  }

  std::optional<Type> new_type(const Type& type) const override {
    return declared_type(given_.format.value_or(stored_.format.value()), type);
  }

  bool commit(const lake::Change& change) override {
    const std::int64_t version = change.next.version;
    if (!store()->put_if_absent(manifest_path(version), to_json(change.next).dump(1) + "\n"))
      return false;
    const std::map<std::int64_t, FileEntry> found = manifests();
    // The name may have been free only because this version is long gone.
    if (found.rbegin()->first >= version + kManifestsKept) {
      throw Error(ErrorKind::kBusy,
                  fmt::format("other writers changed {} during the run.", location()),
                  Persistence::kTransient);
    }
    for (const auto& [old, file] : found) {
      if (old <= version - kManifestsKept) store()->remove(file.path);
    }
    return true;
  }

  std::string log_folder() const override { return join_path(path(), kManifestFolder); }

  // Earlier manifests are emptied rather than removed. A slow run could otherwise commit under the
  // name of one, and take that for success.
  void erase_history(const Snapshot& table) override {
    const std::string emptied = Json{{"format", 1}, {"erased", true}}.dump() + "\n";
    for (const FileEntry& file : store()->list(log_folder(), Depth::kFolder)) {
      const auto version = lake::version_in_name(file.path);
      if (!version || *version > table.version) continue;
      if (file.path != manifest_path(*version)) {
        store()->remove(file.path);
      } else if (*version < table.version) {
        store()->put(file.path, emptied);
      }
    }
  }

 private:
  std::string manifest_path(std::int64_t version) const {
    return join_path(log_folder(), fmt::format("{:020}.json", version));
  }

  std::map<std::int64_t, FileEntry> manifests() const {
    std::map<std::int64_t, FileEntry> found;
    for (const FileEntry& file : store()->list(log_folder(), Depth::kFolder)) {
      if (const auto version = try_parse_integer(stem_of(file.path))) found[*version] = file;
    }
    return found;
  }

  void find_capabilities(Snapshot& table) {
    DestinationCapabilities& can = table.capabilities;
    can.atomicity =
        "the manifest and the mark commit together; a program that lists the folder sees a killed "
        "run's files until the next run";
    for (const WriteStrategy strategy : kWriteStrategies) {
      if (strategy != kReplace && strategy != kAppend)
        can.cannot[strategy] =
            "a plain folder cannot change its rows (Delta Lake, delta://, and Iceberg take every "
            "strategy)";
    }
    std::set<std::string> present;
    foreign_file_.clear();
    for (const FileEntry& file : files_in(*store(), path())) {
      const bool is_ours = lake::data_file_version(file.path).has_value();
      if (!is_ours && format_of(file.path)) foreign_file_ = file.path.substr(path().size() + 1);
      if (table.version < 0 && !is_ours) {
        refuse(
            "{} holds files that floodmark did not write, such as {}. Choose an empty folder, or "
            "one inside it with --dest-table.",
            location(), file.path.substr(path().size() + 1));
      }
      present.insert(file.path);
    }
    const auto gone = std::erase_if(table.files, [&present](const DataFile& file) {
      return !present.contains(file.entry.path);
    });
    if (gone == 0) foreign_file_.clear();
    if (gone > 0 && foreign_file_.empty() && !table.files.empty())
      store()->context().warn(
          fmt::format("{} of the data files of {} were removed by someone else. Their rows are not "
                      "loaded again.",
                      gone, location()));
  }

  // append finds the rows that it has loaded by reading them back.
  void check_recognisable(const LoadSpec& spec) const {
    if (!spec.cursor || spec.rule.one_row_per_key()) return;
    const bool is_json = written_.format == Format::kJson || written_.format == Format::kJsonLines;
    for (const auto& [name, type] : spec.columns) {
      const bool identifies = spec.key.empty() || contains(spec.key, name) ||
                              contains(spec.identity, name) || name == spec.cursor->expression;
      const bool is_changed = marks_formulas(written_) ? stored_type(type).kind == kText
                                                       : is_json && type.kind == kJson;
      if (identifies && is_changed) {
        refuse(
            "append could not recognise the rows that it has loaded, since these files do not keep "
            "column \"{}\" byte for byte. Give a --primary-key without it, or write Parquet.",
            name);
      }
    }
  }

  Json to_json(const Snapshot& table) const {
    Json columns = Json::array();
    for (const auto& [name, type] : table.columns)
      columns.push_back({{"name", name}, {"type", to_string(type)}});
    Json files = Json::array();
    for (const DataFile& file : table.files) {
      Json partition = Json::object();
      for (const auto& [name, value] : file.partition)
        partition[name] = value ? Json(*value) : Json();
      files.push_back({{"path", file.entry.path.substr(path().size() + 1)},
                       {"size", file.entry.size},
                       {"rows", file.rows.value()},
                       {"partition", partition},
                       {"statistics", file.statistics}});
    }
    const bool has_new_types = std::ranges::any_of(
        table.columns, [](const Column& column) { return column.type.kind >= kGeometry; });
    return {{"format", has_new_types ? kFormat : 1},
            {"name", table.name},
            {"file_format", to_string(written_.format.value())},
            {"delimiter", std::string(1, written_.separator())},
            {"formulas_as_text", marks_formulas(written_)},
            {"columns", columns},
            {"partitioned_by", table.partitioned_by},
            {"states", stored_state::to_json(table.states)},
            {"parts", files}};
  }

  Snapshot from_json(const Json& json) {
    if (json.at("format") != 1 && json.at("format") != kFormat)
      refuse("it has format {}, and this floodmark reads formats up to {}",
             json.at("format").dump(), kFormat);
    stored_ = {.format = format_of("." + json.at("file_format").get<std::string>())};
    if (json.at("formulas_as_text").get<bool>()) stored_.formulas = Formulas::kText;
    if (!stored_.format) refuse("its file_format is unknown");
    if (is_delimited(stored_.format))
      stored_.delimiter = json.at("delimiter").get<std::string>().at(0);
    written_ = stored_;
    Snapshot table{.name = json.at("name"),
                   .partitioned_by = json.at("partitioned_by").get<Names>(),
                   .states = stored_state::states_from(json.at("states"))};
    for (const Json& column : json.at("columns"))
      table.columns.push_back(
          {column.at("name"), stored_type(Type::parse(column.at("type").get<std::string>()))});
    for (const std::string& name : table.partitioned_by) {
      if (find_column(table.columns, name) == nullptr)
        refuse("it is partitioned by a column that it lacks");
    }
    for (const Json& listed : json.at("parts")) {
      DataFile& file = table.files.emplace_back(
          DataFile{{join_path(path(), listed.at("path").get<std::string>()), listed.at("size")},
                   {},
                   listed.at("statistics"),
                   listed.at("rows").get<std::int64_t>()});
      for (const auto& [name, value] : listed.at("partition").items())
        file.partition[name] =
            value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
    }
    return table;
  }

  WriteOptions given_;
  WriteOptions stored_{.format = Format::kParquet};
  WriteOptions written_;
  // Names another program's data file, if some of ours are gone, as after a compaction.
  std::string foreign_file_;
};

}  // namespace

void check_write_options(const WriteOptions& options) {
  if (options.format == Format::kXlsx && options.compression)
    refuse("xlsx compresses itself, and takes no other compression.");
  if (!is_delimited(options.format) && (options.delimiter || options.formulas))
    refuse("the options delimiter and formulas are for CSV.");
  if (options.format == Format::kArrow && options.compression == Compression::kGzip)
    refuse("an Arrow file takes the compression zstd, or none.");
}

std::shared_ptr<lake::TableFormat> open_folder(std::shared_ptr<ObjectStore> store, std::string path,
                                               const WriteOptions& options) {
  return std::make_shared<Folder>(std::move(store), std::move(path), options);
}

}  // namespace floodmark::files
