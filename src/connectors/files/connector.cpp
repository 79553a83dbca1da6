#include "connectors/files/connector.h"

#include "connectors/files/file_source.h"
#include "connectors/files/folder.h"
#include "lake/path_connector.h"
#include "lake/write/lake_destination.h"
#include "storage/glob.h"

namespace floodmark::files {
namespace {

using lake::TableFormat;

// A single file appears by an atomic rename, and has no log.
class OneFile : public TableFormat {
 public:
  OneFile(std::shared_ptr<ObjectStore> store, std::string path, const WriteOptions& options)
      : TableFormat(std::move(store), std::move(path), {.is_one_file = true}), options_(options) {}

  lake::Snapshot load(Access /*access*/) override {
    lake::Snapshot none{
        .capabilities = {.atomicity = "the file is replaced at once, and holds no mark"}};
    for (const WriteStrategy strategy : kWriteStrategies) {
      if (strategy != kReplace)
        none.capabilities.cannot[strategy] =
            "it is a single file (a folder, whose path ends in /, also takes append, and Delta "
            "Lake, delta://, takes every strategy)";
    }
    return none;
  }

  std::shared_ptr<TableFile> open(const DataFile& file) const override {
    return open_table_file(input_of(store(), file.entry), options_.format.value(), {});
  }

  WriteOptions prepare(const LoadSpec& spec, bool /*starts_over*/) override {
    if (!spec.partition_by.empty())
      refuse("--partition-by needs a folder, and {} is a file. End the path with a slash.",
             location());
    if (spec.max_deletes || spec.refuse_drift)
      refuse(
          "--max-deletes and --schema-change fail cannot guard a single file, which is replaced "
          "unread. Load a folder instead.");
    return options_;
  }

  Type stored_type(const Type& type) const override {
    return files::stored_type(options_.format.value(), type);
  }
  std::optional<Type> new_type(const Type& type) const override {
    return declared_type(options_.format.value(), type);
  }
  bool commit(const lake::Change& /*change*/) override { return true; }

 private:
  WriteOptions options_;
};

std::optional<Format> format_of_scheme(const std::string& scheme) {
  if (scheme == "mmap") return Format::kArrow;
  return format_of("." + scheme);
}

void take_ledger_options(Options& options, FileSet& set) {
  constexpr std::array<std::string_view, 3> kRules = {"error", "skip", "load"};
  if (const auto rule = options.take("changed_files"))
    set.changed_files = static_cast<ChangedFiles>(choose("changed_files", *rule, kRules));
  if (const auto rule = options.take("equal_files"))
    set.equal_files = static_cast<EqualFiles>(choose("equal_files", *rule, kRules));
  constexpr std::array<std::string_view, 2> kChoices = {"true", "false"};
  set.keeps_ledger = choose("ledger", options.take("ledger").value_or("true"), kChoices) == 0;
}

[[noreturn]] void refuse_formatless() {
  refuse("the path - tells no format. Write csv://-, jsonl://- or parquet://-, or file://-#tsv.");
}

class FileConnector : public lake::PathConnector {
 public:
  FileConnector(const Uri& uri, const Context& context)
      : PathConnector(uri, context, std::string(kManifestFolder), {.default_strategy = kAppend}) {}

  std::unique_ptr<Source> open_source(const Relation& relation) override {
    TablePath target = locate(relation.table, ErrorKind::kSource);
    Address& address = target.address;
    FileSet set{.store = target.store, .types = relation.types};
    const std::size_t of_the_store = address.options.taken().size();
    ReadOptions& options = set.options = ReadOptions::take(address.options);
    set.options_as_given = address.options.taken().substr(of_the_store);
    WriteOptions::take(address.options);  // verify reads a destination by its own URI.
    take_ledger_options(address.options, set);
    // What is piped in has no name by which a later run could know it.
    if (is_standard()) set.keeps_ledger = false;
    address.options.refuse_unknown();
    set.address = address;
    set.rejects_bad_rows = relation.rejects_bad_rows;
    if (has_log(*target.store, address.path)) return open_folder_source(std::move(set));
    // The later pages of a reply have no extension of their own.
    if (!options.format && address.kind == Address::Kind::kWeb)
      options.format = format_of(address.path);
    if (!options.format && !format_of(address.path))
      options.format = format_of_scheme(address.scheme);
    if (is_standard() && !options.format) refuse_formatless();
    if (relation.is_destination) {
      options.skip_rows_after_header = options.skip_footer = 0;
      options.decimal = '.';
    }
    options.sheet_may_be_label = target.is_label && !options.sheet;
    if (options.sheet_may_be_label) options.sheet = target.name;
    return open_file_source(set);
  }

  std::unique_ptr<Destination> open_destination(const TableName& table) override {
    TablePath target = locate(table, ErrorKind::kDestination);
    const Address& address = target.address;
    WriteOptions options = WriteOptions::take(target.address.options);
    address.options.refuse_unknown();
    if (address.path.find_first_of("*?") != std::string::npos)
      refuse("a destination is one file or folder, so its path takes no * or ?.");
    const auto found = target.store->stat(address.path);
    const bool is_folder = !is_standard() && (target.ends_in_slash ||
                                              (found ? found->is_folder : !names_a_file(address)));
    // The path's extension wins over the scheme: csv://a.tsv has tabs.
    if (!options.format && !is_folder) options.format = format_of(address.path);
    if (!options.format) options.format = format_of_scheme(address.scheme);
    if (is_standard() && !options.format) refuse_formatless();
    if (!is_folder && !options.format)
      refuse(
          "the name of {} tells no format. End it in .csv, .jsonl, .xlsx, .parquet or .arrow, or "
          "in / for a folder.",
          target.store->url(address.path));
    if (options.format == Format::kXlsx && (is_folder || lower(address.path).ends_with(".xlsm")))
      refuse("a workbook is written as one file, with no macros. End the path in .xlsx.");
    if (!is_folder && !options.compression && compression_of(address.path) != Compression::kNone) {
      if (is_columnar(options.format))
        refuse("{} compresses itself. Drop the ending, and give the option compression.",
               to_string(*options.format));
      options.compression = compression_of(address.path);
    }
    if (options.format) check_write_options(options);
    if (is_folder)
      return lake::open_lake_destination(open_folder(target.store, address.path, options),
                                         target.name);
    return lake::open_lake_destination(
        std::make_shared<OneFile>(target.store, address.path, options), "");
  }

 private:
  static bool names_a_file(const Address& address) {
    const bool is_bucket = address.kind != Address::Kind::kDisk && !contains(address.path, "/");
    return !is_bucket && !address.path.ends_with('/') &&
           (contains(file_name(address.path), ".") ||
            (format_of_scheme(address.scheme) && address.scheme != "parquet"));
  }

  bool is_files(const TablePath& target) const override {
    const std::string& path = target.address.path;
    if (target.address.kind == Address::Kind::kWeb || is_pattern(path)) return true;
    const auto found = path.ends_with('/') ? std::nullopt : target.store->stat(path);
    return found ? !found->is_folder || format_of(path) : names_a_file(target.address);
  }
};

}  // namespace

ConnectorKind kind() {
  return {{"Files and folders",
           {"file", "csv", "jsonl", "parquet", "mmap", "s3", "gs", "az", "http", "https", "sftp"},
           Wholeness::kIfVouched,
           {kReplace, kAppend},
           Atomicity::kConverges},
          connector_of<FileConnector>,
          ConnectorKind::Holds::kFiles,
          lake::without_forbidden_characters};
}

}  // namespace floodmark::files
