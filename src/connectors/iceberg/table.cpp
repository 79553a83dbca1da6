#include "connectors/iceberg/table.h"

#include "connectors/iceberg/expiry.h"
#include "connectors/iceberg/manifest/values.h"
#include "connectors/iceberg/schema.h"
#include "connectors/iceberg/snapshot_writer.h"
#include "connectors/iceberg/states.h"
#include "connectors/iceberg/transforms.h"
#include "data/cell_text.h"

namespace floodmark::iceberg {
namespace {

using lake::Change;
using lake::DataFile;
using lake::Snapshot;

constexpr const char* kCodecProperty = "write.parquet.compression-codec";

// To other readers, infinity would be a date millions of years away.
class FiniteTimes : public lake::RowRules {
 public:
  explicit FiniteTimes(Schema columns) : columns_(std::move(columns)) {}

  Batch complete(const Batch& batch) override {
    for (int i = 0; i < batch->num_columns(); ++i) {
      for_each_part(*batch->column_data(i), columns_[i].type,
                    [&](const arrow::ArrayData& values, const Type& part) {
                      const ColumnView view(values);
                      const std::int64_t infinity =
                          part.kind == kDate ? kInfiniteDate : kInfiniteTime;
                      for (std::int64_t row = 0; part.is_dated() && row < values.length; ++row) {
                        if ((view.integer(row) >= infinity || view.integer(row) <= -infinity) &&
                            !view.is_null(row))
                          fail(ErrorKind::kData,
                               "column \"{}\": '{}' is not a time that Iceberg has (--columns can "
                               "make it text).",
                               columns_[i].name, cell_text(view, part, row));
                      }
                    });
    }
    return batch;
  }

 private:
  Schema columns_;
};

class IcebergTable : public lake::TableFormat, lake::SharedTable {
 public:
  IcebergTable(std::shared_ptr<Catalog> catalog, std::shared_ptr<Storage> storage, TableName name,
               Creation creation, ErrorKind kind, Context context)
      : TableFormat({.replace_starts_over = false,
                     .names = {.ignores_case = true},
                     .stores_partition_columns = true}),
        catalog_(std::move(catalog)),
        storage_(std::move(storage)),
        name_(std::move(name)),
        creation_(std::move(creation)),
        kind_(kind),
        context_(std::move(context)) {}

  const Context& context() const override { return context_; }
  std::string title() const override {
    return fmt::format("table {} of {}", to_string(name_), location());
  }
  std::string location() const override { return catalog_->location(); }
  TableName table_name() const override { return name_; }
  SharedTable* shared() override { return this; }

  std::shared_ptr<void> lock() override {
    const auto place = files::place_of(catalog_->likely_location(name_, creation_.location));
    if (!place || place->kind != files::Address::Kind::kDisk) return nullptr;
    if (!disk_) disk_ = storage_->open(place->path, kind_);
    return disk_->lock(place->path);
  }

  Snapshot load(Access access) override {
    Snapshot table{
        .name = name_.name,
        .capabilities = {.atomicity = "rows, schema changes and the mark commit together"}};
    return unless_damaged([&] {
      auto found = catalog_->load(name_, kind_);
      if (!found && table_ && table_->metadata_url.empty()) return table;  // It is still staged.
      live_.reset();
      emptied_column_.clear();
      table_.reset();
      if (!found) return table;
      adopt(*std::move(found));
      table.version = metadata().value("last-sequence-number", std::int64_t{0});
      table.columns = mapping_->columns;
      table.files = live_.value().data_files();
      if (access == Access::kWrite) describe_writes(table);
      return std::move(table);
    });
  }

  std::shared_ptr<files::TableFile> open(const DataFile& file) const override {
    return unless_damaged([&] { return live().open(live().entry_of(file), mapping_); });
  }
  lake::Positions deleted_rows(const DataFile& file) const override {
    return unless_damaged([&] { return live().deleted_rows(live().entry_of(file)); });
  }

  files::KnownRange known_range(const DataFile& file, const Column& column) const override {
    const Entry& entry = live().entry_of(file);
    const int id =
        mapping_->fields.at(find_column(mapping_->columns, column.name) - mapping_->columns.data())
            .id.value();
    const std::int64_t nulls = entry.metric(kNullCounts, id).integer_or(-1);
    files::KnownRange range{.may_hold_null = nulls != 0, .is_all_null = nulls == entry.rows};
    const auto bound = [&column](const Datum& value) {
      return column.type.kind == kText ? files::Bound(std::string(value.bytes()))
                                       : files::Bound(integer_of_binary(value.bytes()));
    };
    const Datum least = entry.metric(kLowerBounds, id);
    const Datum greatest = entry.metric(kUpperBounds, id);
    if (!least.is_null() && !greatest.is_null())
      std::tie(range.least, range.greatest) = std::pair(bound(least), bound(greatest));
    return range;
  }

  files::WriteOptions prepare(const LoadSpec& spec, bool starts_over) override {
    if (table_) check_writable();
    if (!starts_over && spec.rule.remove != WriteRule::Remove::kEverything &&
        !emptied_column_.empty())
      refuse(
          "{} was rolled back to before its column \"{}\" got a new field id, so that column reads "
          "as NULL. Reload the table with --full-refresh.",
          title(), emptied_column_);
    const std::string codec = lower(table_ ? property(metadata(), kCodecProperty)
                                           : creation_.properties.value(kCodecProperty, ""));
    files::WriteOptions options{.format = files::Format::kParquet};
    if (codec == "zstd") options.compression = files::Compression::kZstd;
    if (codec == "gzip") options.compression = files::Compression::kGzip;
    if (codec == "uncompressed") options.compression = files::Compression::kNone;
    return options;
  }

  Type stored_type(const Type& type) const override { return iceberg::stored_type(type); }
  bool widens_in_place(const Type& from, const Type& to) const override {
    return is_promotion(from, to);
  }

  std::string partition_field(const std::string& given, const Schema& columns) const override {
    const auto [transform, column] = parse_partition_field(given, columns);
    return transform.text_on(column->name);
  }

  std::unique_ptr<lake::RowRules> row_rules(const Change& change,
                                            const Schema& /*loaded*/) override {
    unless_damaged([&] { return Definition::after(table_ ? metadata() : Json(), change); });
    if (change.erases_history) expirer().check_erasable();
    return std::make_unique<FiniteTimes>(change.next.columns);
  }

  files::DataFilePlan plan_files(const Change& change) override {
    return unless_damaged([&] {
      if (!table_) stage(change);
      const Definition after = Definition::after(metadata(), change);
      return files::DataFilePlan{.folder = data_folder(),
                                 .columns = change.next.columns,
                                 .fields = mapping_of({}, after.schema.at("fields")).fields,
                                 .partitions = after.partitions(change.next.columns),
                                 .stores_partition_columns = true,
                                 .statistics = files::StatisticsStyle::kExact};
    });
  }

  // A proxy may have sent the commit twice, and reported the refusal of the second.
  bool commit(const Change& change) override {
    return unless_damaged([&] {
      SnapshotWriter writer(files_.value(), metadata(), live(), change, data_folder());
      if (catalog_->commit(name_, table_.value(), writer.write(), *store())) return true;
      const auto latest = catalog_->load(name_, kind_);
      if (latest && Ancestry(latest->metadata).find(writer.snapshot_id()) != nullptr) return true;
      writer.discard();
      return false;
    });
  }

  std::int64_t first_version() const override { return 1; }
  std::string log_folder() const override { return files::join_path(path(), "_floodmark_loads"); }

  void erase_history(const Snapshot& table) override {
    constexpr int kMostAttempts = 20;
    for (int attempt = 1;
         !unless_damaged([&] { return expirer().erase_history(table.state_version); }); ++attempt) {
      if (attempt == kMostAttempts || load(Access::kWrite).version < 0) throw lake::Conflict(*this);
    }
  }

  std::optional<lake::Expiry> expire(bool is_dry_run) override {
    check_writable();
    return unless_damaged([&] { return expirer().expire(is_dry_run); });
  }
  std::vector<files::FileEntry> own_files() override { return expirer().own_files(); }
  bool shares_its_folder() override { return expirer().shares_its_folder(own_files()); }

  // A live file may be older than every snapshot.
  std::vector<Schema> former_columns() override {
    return unless_damaged([&] {
      const std::vector<DataFile> files = live().data_files();
      std::vector<Schema> former;
      for (const Json& schema : metadata().at("schemas")) {
        const bool is_retained =
            !with_id(member(metadata(), "snapshots"), "schema-id", schema.at("schema-id"))
                 .is_null();
        Json held = Json::array();
        for (const Json& field : schema.at("fields")) {
          const auto has_it = [&](const DataFile& file) {
            return !live().entry_of(file).metric(kValueCounts, field.at("id")).is_null();
          };
          if (is_retained || std::ranges::any_of(files, has_it)) held.push_back(field);
        }
        former.push_back(mapping_of({}, held).columns);
      }
      return former;
    });
  }

 private:
  const Json& metadata() const { return table_.value().metadata; }
  const LiveFiles& live() const { return live_.value(); }
  Expirer expirer() { return {*catalog_, name_, table_.value(), files_.value()}; }
  std::string data_folder() const { return files_.value().data_folder(metadata()); }

  template <typename Call>
  auto unless_damaged(const Call& call) const -> decltype(call()) {
    try {
      return call();
    } catch (const Json::exception& error) {
      fail(ErrorKind::kData, "the metadata of {} is damaged: {}", title(),
           excerpt(error.what(), 200));
    }
  }

  void check_writable() const {
    if (const int format = metadata().at("format-version"); format != 2)
      refuse("{} has Iceberg's format {}, which floodmark reads but does not write. {}", title(),
             format,
             format == 1 ? "Set its property format-version to 2." : "Load a table of format 2.");
  }

  void adopt(CatalogTable table, const std::optional<NewTable>& staged_as = {}) {
    constexpr int kLatestFormat = 3;
    if (table.metadata.at("format-version") > kLatestFormat)
      refuse("{} has Iceberg's format {}, and floodmark reads formats up to {}.", title(),
             table.metadata.at("format-version").dump(), kLatestFormat);
    std::string url = table.metadata.at("location");
    url.erase(url.find_last_not_of('/') + 1);
    if (!files_ || files_->location() != url) {
      const auto renew = [catalog = catalog_, name = name_, kind = kind_, staged_as] {
        const auto latest = catalog->load(name, kind);
        if (!latest && !staged_as)
          fail(kind, "the table {} was dropped during the run.", to_string(name));
        return latest ? latest->config : catalog->stage(name, *staged_as).config;
      };
      const bool is_on_disk = place_at(url).kind == files::Address::Kind::kDisk;
      files_.emplace(is_on_disk && disk_ ? disk_ : storage_->open(url, kind_, table.config, renew),
                     url);
      place(files_->store(), files_->path_of(url));
    }
    table_ = std::move(table);
    mapping_ = std::make_shared<const files::ColumnMapping>(
        mapping_of(metadata(), current_schema(metadata()).at("fields")));
    live_.emplace(*files_, metadata(), files_->manifests_of(current_snapshot(metadata())));
  }

  // Old metadata files are removed, since each repeats all the earlier snapshots.
  void stage(const Change& change) {
    const Definition first = Definition::after({}, change);
    NewTable table{
        first.schema,
        first.last_column_id,
        first.spec,
        {{kCodecProperty, "snappy"}, {"write.metadata.delete-after-commit.enabled", "true"}},
        creation_.location,
        creation_.creates_namespace};
    table.properties.update(creation_.properties);
    CatalogTable staged = catalog_->stage(name_, table);
    table.location = staged.metadata.at("location");
    adopt(std::move(staged), table);
    check_writable();
  }

  void describe_writes(Snapshot& table) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      if (mapping_->fields[i].is_required) table.required.push_back(table.columns[i].name);
    }
    table.partitioned_by = partitioned_by(metadata());
    read_states(files_.value(), metadata(), table);

    for (const char* name : {"table-uuid", "format-version", "location", "current-schema-id",
                             "last-column-id", "default-spec-id", "last-partition-id"})
      table.definition += " " + member(metadata(), name).dump();
    table.takes_deletes = lower(property(metadata(), "write.merge.mode")) != "copy-on-write";
    emptied_column_ = table.has_old_state ? column_lost_by_rollback(metadata()) : "";
    table.can_compact = emptied_column_.empty();
  }

  std::shared_ptr<Catalog> catalog_;
  std::shared_ptr<Storage> storage_;
  TableName name_;
  Creation creation_;
  ErrorKind kind_;
  Context context_;
  std::shared_ptr<files::ObjectStore>
      disk_;  // The store that took the lock knows the folder's permissions.
  std::optional<CatalogTable> table_;
  std::optional<TableFiles> files_;
  std::optional<LiveFiles> live_;
  std::string emptied_column_;  // A rollback has left it without its values.
  std::shared_ptr<const files::ColumnMapping> mapping_;
};

}  // namespace

std::shared_ptr<lake::TableFormat> open_table(std::shared_ptr<Catalog> catalog,
                                              std::shared_ptr<Storage> storage, TableName name,
                                              Creation creation, ErrorKind kind,
                                              const Context& context) {
  return std::make_shared<IcebergTable>(std::move(catalog), std::move(storage), std::move(name),
                                        std::move(creation), kind, context);
}

}  // namespace floodmark::iceberg
