#include "connectors/iceberg/connector.h"

#include "connectors/iceberg/catalog/metadata.h"
#include "connectors/iceberg/states.h"
#include "connectors/iceberg/table.h"
#include "lake/data_files_source.h"
#include "lake/write/lake_destination.h"
#include "lake/write/maintenance.h"

namespace floodmark::iceberg {
namespace {

constexpr const char* kDefaultNamespace = "default";

// ingestr takes three slashes for an absolute path.
std::filesystem::path catalog_file(const Uri& uri) {
  std::filesystem::path path = database_path(uri);
  std::error_code error;
  if (!std::filesystem::is_directory(path.parent_path(), error))
    refuse(
        "the folder {} does not exist. Write iceberg+sqlite:///relative/catalog.db or "
        "iceberg+sqlite:////absolute/catalog.db.",
        path.parent_path().string());
  return path;
}

// A path on the disk is made absolute, since other programs read it from the table's metadata.
std::string as_location(const std::string& given) {
  std::string url = contains(given, ":/")
                        ? given
                        : "file://" + std::filesystem::absolute(given).lexically_normal().string();
  place_at(url);
  return url.erase(url.find_last_not_of('/') + 1);
}

std::optional<std::string> bucket_url(UriOptions& options) {
  constexpr std::array<std::string_view, 2> kStores = {"s3", "gcs"};
  const bool is_s3 = choose("storage", options.take("storage").value_or("s3"), kStores) == 0;
  const auto bucket = options.take("bucket");
  const auto prefix = options.take("prefix");
  if (prefix && !bucket)
    refuse("the option prefix is a folder in the bucket, so it needs the option bucket.");
  if (!bucket) return std::nullopt;
  const std::string folder = prefix.value_or("");
  return fmt::format("{}://{}/{}", is_s3 ? "s3" : "gs", *bucket,
                     folder.substr(std::min(folder.find_first_not_of('/'), folder.size())));
}

class IcebergConnector : public Connector, TableCatalog, Maintenance {
 public:
  IcebergConnector(const Uri& uri, const Context& context) : Connector(context) {
    constexpr std::array<std::string_view, 2> kCatalogs = {"rest", "sqlite"};
    if (uri.driver.empty())
      refuse(
          "say which kind of catalog it is: iceberg+rest://host:port or "
          "iceberg+sqlite:///catalog.db.");
    const bool is_rest = choose("Iceberg catalog", uri.driver, kCatalogs) == 0;
    const auto question = std::min(uri.rest.find('?'), uri.rest.size());
    const Uri bare{.scheme = "iceberg+" + uri.driver, .rest = uri.rest.substr(0, question)};
    UriOptions options(
        {.options = parse_options(uri.rest.substr(std::min(question + 1, uri.rest.size())))});
    storage_ = std::make_shared<Storage>(options, context);
    const auto name = options.take("catalog_name");
    const auto warehouse = options.take("warehouse");
    const std::string root = take_locations(options, warehouse, is_rest);
    for (const auto& [key, value] : options.take_all("table.")) creation_.properties[key] = value;
    if (creation_.properties.value("format-version", "2") != "2" ||
        lower(creation_.properties.value("write.format.default", "parquet")) != "parquet")
      refuse(
          "floodmark writes Iceberg's format 2, in Parquet. Drop table.format-version and "
          "table.write.format.default.");
    creation_.properties.erase("format-version");
    creation_.creates_namespace = options.take_switch("create_namespace").value_or(true);
    catalog_ = is_rest ? open_rest_catalog(ServerAddress::parse(bare), options, *storage_,
                                           warehouse, context)
                       : open_sqlite_catalog(catalog_file(bare), name, root, storage_, context);
    options.finish(bare.scheme);
  }

  // All before the last dot is the namespace.
  std::string table_for(const std::string& typed, const std::string& otherwise) const override {
    if (typed.starts_with("query:"))
      refuse("Iceberg takes no query. Use --select and --where, which are DuckDB's SQL here.");
    const auto dot = typed.rfind('.');
    if (contains(typed, "\"") || dot == typed.find('.')) return typed.empty() ? otherwise : typed;
    return to_string(TableName{typed.substr(0, dot), typed.substr(dot + 1)});
  }
  std::string default_dest_table(const std::string& typed) const override {
    return table_for(typed, "");
  }

  std::unique_ptr<Source> open_source(const Relation& relation) override {
    return lake::open_lake_source(table_at(relation.table, ErrorKind::kSource));
  }
  std::unique_ptr<Destination> open_destination(const TableName& table) override {
    return lake::open_lake_destination(table_at(table, ErrorKind::kDestination), "");
  }

  std::vector<TableName> loaded_tables() override {
    std::vector<TableName> tables = catalog_->tables(ErrorKind::kDestination);
    std::erase_if(tables, [this](const TableName& name) {
      const auto table = catalog_->load(name, ErrorKind::kDestination);
      return !table || property(table->metadata, kStateKey).empty();
    });
    return tables;
  }

  TableCatalog* catalog() override { return this; }
  std::vector<ListedTable> list_tables() override {
    std::vector<ListedTable> tables;
    for (const TableName& name : catalog_->tables(ErrorKind::kSource))
      tables.push_back({.name = name, .in_default_schema = name.schema == kDefaultNamespace});
    return tables;
  }

  Maintenance* maintenance() override { return this; }
  MaintainedTable maintain(const TableName& table, bool is_dry_run) override {
    return lake::maintain(*table_at(table, ErrorKind::kDestination), is_dry_run);
  }

 private:
  // Returns the folder for new tables, or "". To a REST catalog, `warehouse` is a name.
  std::string take_locations(UriOptions& options, const std::optional<std::string>& warehouse,
                             bool is_rest) {
    std::optional<std::string> root = bucket_url(options);
    if (auto path = options.take("warehouse_path")) root = std::move(path);
    const auto path = options.take("table_path");
    if (warehouse && (!is_rest || (path && !root && contains(*warehouse, "://")))) root = warehouse;
    if (root) root = as_location(*root);
    if (path && !root) refuse("the option table_path needs bucket, warehouse or warehouse_path.");
    if (root && (path || is_rest)) location_pattern_ = *root + "/" + path.value_or("{identifier}");
    if (const auto location = options.take("table_location"))
      location_pattern_ = as_location(*location);
    return root.value_or("");
  }

  std::shared_ptr<lake::TableFormat> table_at(TableName name, ErrorKind kind) const {
    if (name.schema.empty()) name.schema = kDefaultNamespace;
    if (contains(split(name.schema, '.'), ""))
      refuse("the namespace {} has an empty level.", excerpt(name.schema, 80));
    Creation creation = creation_;
    const std::string folder = folder_of(name);
    const std::string space = folder.substr(0, folder.rfind('/'));
    creation.location = location_pattern_;
    for (const auto& [word, text] : {std::pair<const char*, std::string>{"{namespace}", space},
                                     {"{namespace_dot}", replace_all(space, "/", ".")},
                                     {"{table}", files::file_name(folder)},
                                     {"{identifier}", folder},
                                     {"{identifier_dot}", replace_all(folder, "/", ".")}})
      creation.location = replace_all(creation.location, word, text);
    return open_table(catalog_, storage_, std::move(name), std::move(creation), kind, context());
  }

  std::shared_ptr<Storage> storage_;
  std::shared_ptr<Catalog> catalog_;
  Creation creation_;
  std::string location_pattern_;
};

}  // namespace

ConnectorKind kind() {
  return {.system = {"Apache Iceberg", {"iceberg"}, Wholeness::kIfVouched, every_strategy()},
          .make = connector_of<IcebergConnector>,
          .proves_unedited = true};
}

}  // namespace floodmark::iceberg
