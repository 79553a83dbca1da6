// The catalog that pyiceberg calls "sql" and Iceberg's Java library "jdbc", in a SQLite file.
#include <sqlite3.h>

#include "base/lock_wait.h"
#include "connectors/iceberg/catalog/catalog.h"
#include "connectors/iceberg/catalog/metadata.h"
#include "data/cell_text.h"
#include "data/number_text.h"

namespace floodmark::iceberg {
namespace {

class CatalogFile {
 public:
  CatalogFile(const std::filesystem::path& path, bool creates, ErrorKind kind,
              const Context& context)
      : path_(path), kind_(kind), context_(context) {
    sqlite3* opened = nullptr;
    const int code = sqlite3_open_v2(
        path.c_str(), &opened, SQLITE_OPEN_READWRITE | (creates ? SQLITE_OPEN_CREATE : 0), nullptr);
    database_.reset(opened);
    if (code != SQLITE_OK) fail_with_message();
  }

  std::vector<Names> run(const std::string& sql, const Names& values = {}) {
    for (LockWait wait(context_);;
         wait.pause([this] { return path_.string() + " is locked by another program"; })) {
      sqlite3_stmt* prepared = nullptr;
      int code = sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &prepared, nullptr);
      const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(prepared,
                                                                                 sqlite3_finalize);
      for (int i = 0; code == SQLITE_OK && i < std::ssize(values); ++i)
        code = sqlite3_bind_text64(prepared, i + 1, values[i].data(), values[i].size(), nullptr,
                                   SQLITE_UTF8);
      std::vector<Names> rows;
      while ((code == SQLITE_OK || code == SQLITE_ROW) &&
             (code = sqlite3_step(prepared)) == SQLITE_ROW) {
        Names& row = rows.emplace_back();
        for (int i = 0; i < sqlite3_column_count(prepared); ++i) {
          const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, i));
          row.emplace_back(text != nullptr ? text : "");
        }
      }
      if (code == SQLITE_DONE) return rows;
      if (code != SQLITE_BUSY) fail_with_message();
    }
  }

  bool changed_a_row() const { return sqlite3_changes(database_.get()) == 1; }

 private:
  [[noreturn]] void fail_with_message() const {
    fail(kind_, "the Iceberg catalog {}: {}.", path_.string(), sqlite3_errmsg(database_.get()));
  }

  std::filesystem::path path_;
  ErrorKind kind_;
  const Context& context_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

class SqliteCatalog : public Catalog {
 public:
  SqliteCatalog(std::filesystem::path path, std::optional<std::string> name, std::string warehouse,
                std::shared_ptr<Storage> storage, Context context)
      : path_(std::move(path)),
        location_("iceberg+sqlite:///" + path_.string() +
                  (name.value_or("default") == "default" ? "" : "?catalog_name=" + *name)),
        name_(std::move(name)),
        warehouse_(warehouse.empty() ? "file://" + (path_.parent_path() / "warehouse").string()
                                     : std::move(warehouse)),
        storage_(std::move(storage)),
        context_(std::move(context)) {}

  std::string location() const override { return location_; }

  std::vector<TableName> tables(ErrorKind kind) override {
    if (!std::filesystem::exists(path_)) fail(kind, "{} does not exist.", path_.string());
    std::vector<TableName> tables;
    for (const Names& row : select("table_namespace, table_name", "iceberg_tables", "", {}, kind))
      tables.push_back({row[0], row[1]});
    return tables;
  }

  std::optional<CatalogTable> load(const TableName& name, ErrorKind kind) override {
    const std::string url = metadata_url(name, kind);
    if (url.empty()) return std::nullopt;
    return CatalogTable{read_metadata(storage_->open(url, kind), place_at(url).path), url};
  }

  CatalogTable stage(const TableName& name, const NewTable& table) override {
    const auto has_rows = [&](const char* from, const char* column) {
      return !select("1", from, fmt::format("AND {} = ?2", column), {name.schema},
                     ErrorKind::kDestination)
                  .empty();
    };
    if (!table.creates_namespace && !has_rows("iceberg_tables", "table_namespace") &&
        !has_rows("iceberg_namespace_properties", "namespace"))
      refuse("the catalog has no namespace {}. Create it, or drop create_namespace=false.",
             name.schema);
    return {
        {{"format-version", 2},
         {"table-uuid", canonical_text(Type::of(kUuid), random_id())},
         {"location", new_location(name, table.location)},
         {"last-sequence-number", 0},
         {"last-updated-ms", lake::now_in_milliseconds()},
         {"last-column-id", table.last_column_id},
         {"current-schema-id", 0},
         {"schemas", Json::array({table.schema})},
         {"default-spec-id", 0},
         {"partition-specs", Json::array({table.spec})},
         {"last-partition-id", std::max(next_id(table.spec.at("fields"), "field-id"), 1000) - 1},
         {"default-sort-order-id", 0},
         {"sort-orders", Json::array({{{"order-id", 0}, {"fields", Json::array()}}})},
         {"properties", table.properties}}};
  }

  bool commit(const TableName& name, const CatalogTable& base, const Json& updates,
              files::ObjectStore& store) override {
    Json metadata = base.metadata;
    apply_updates(metadata, updates);
    const Names dropped = log_former(metadata, base);
    const std::int64_t number =
        try_parse_integer(split(files::file_name(base.metadata_url), '-').at(0)).value_or(-1) + 1;
    const std::string url = fmt::format("{}/{:05}-{}.metadata.json", metadata_folder_url(metadata),
                                        number, canonical_text(Type::of(kUuid), random_id()));
    store.put(place_at(url).path, metadata.dump());
    if (!repoint(name, base.metadata_url, url)) {
      store.remove(place_at(url).path);
      return false;
    }
    try {
      for (const std::string& old : dropped) store.remove(place_at(old).path);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): floodmark maintain removes it.
    }
    return true;
  }

  std::string likely_location(const TableName& name, const std::string& wanted) override {
    const std::string url = metadata_url(name, ErrorKind::kDestination);
    return url.empty() ? new_location(name, wanted)
                       : url.substr(0, url.rfind('/', url.rfind('/') - 1));
  }

 private:
  // A catalog that is not named is the file's only one.
  const std::string& catalog_name(CatalogFile& file) {
    if (name_) return *name_;
    Names names;
    for (const Names& row : file.run("SELECT catalog_name FROM iceberg_tables UNION SELECT "
                                     "catalog_name FROM iceberg_namespace_properties"))
      names.push_back(row[0]);
    if (names.size() > 1)
      refuse("{} holds several catalogs: {}. Choose one with the option catalog_name.",
             path_.string(), join(names));
    return name_.emplace(names.empty() ? "default" : names[0]);
  }

  // Selects from this catalog's rows, and creates nothing. The values are ?2 and so on.
  std::vector<Names> select(const char* columns, const char* from, std::string condition,
                            Names values, ErrorKind kind) {
    if (!std::filesystem::exists(path_)) return {};
    CatalogFile file(path_, false, kind, context_);
    if (file.run("SELECT 1 FROM sqlite_schema WHERE name IN ('iceberg_tables', "
                 "'iceberg_namespace_properties')")
            .size() < 2)
      return {};
    if (!file.run("SELECT 1 FROM pragma_table_info(?1) WHERE name = 'iceberg_type'", {from})
             .empty())
      condition += " AND iceberg_type IS NOT 'VIEW'";
    values.insert(values.begin(), catalog_name(file));
    return file.run(
        fmt::format("SELECT {} FROM {} WHERE catalog_name = ?1 {}", columns, from, condition),
        values);
  }

  std::string metadata_url(const TableName& name, ErrorKind kind) {
    const auto rows =
        select("metadata_location", "iceberg_tables",
               "AND table_namespace = ?2 AND table_name = ?3", {name.schema, name.name}, kind);
    return rows.empty() ? "" : rows[0][0];
  }

  // A table that was renamed keeps its folder, so a new one of its old name needs another.
  std::string new_location(const TableName& name, const std::string& wanted) {
    if (!wanted.empty()) return wanted;
    const std::string first = warehouse_ + "/" + folder_of(name);
    std::string location = first;
    const auto is_taken = [&] {
      return !select("1", "iceberg_tables", "AND instr(metadata_location, ?2)",
                     {place_at(location).path + "/"}, ErrorKind::kDestination)
                  .empty();
    };
    for (int number = 2; is_taken(); ++number) location = fmt::format("{}-{}", first, number);
    return location;
  }

  // Adds the former metadata file to the log. Returns those that leave it, if they are to be
  // removed.
  static Names log_former(Json& metadata, const CatalogTable& base) {
    constexpr std::int64_t kKeptByDefault = 100;
    if (base.metadata_url.empty()) return {};
    Json& log = metadata["metadata-log"];
    log.push_back({{"timestamp-ms", base.metadata.at("last-updated-ms")},
                   {"metadata-file", base.metadata_url}});
    const std::int64_t kept =
        try_parse_integer(property(metadata, "write.metadata.previous-versions-max"))
            .value_or(kKeptByDefault);
    Names dropped;
    for (; std::ssize(log) > std::max<std::int64_t>(kept, 1); log.erase(0))
      dropped.push_back(log[0].at("metadata-file"));
    return lower(property(metadata, "write.metadata.delete-after-commit.enabled")) == "true"
               ? dropped
               : Names{};
  }

  bool repoint(const TableName& name, const std::string& from, const std::string& to) {
    CatalogFile file(path_, true, ErrorKind::kDestination, context_);
    if (!from.empty()) {
      file.run(
          "UPDATE iceberg_tables SET metadata_location = ?5, previous_metadata_location = ?4 WHERE "
          "catalog_name = ?1 AND "
          "table_namespace = ?2 AND table_name = ?3 AND metadata_location = ?4",
          {catalog_name(file), name.schema, name.name, from, to});
      return file.changed_a_row();
    }
    file.run("BEGIN IMMEDIATE");
    file.run(
        "CREATE TABLE IF NOT EXISTS iceberg_tables (catalog_name VARCHAR(255) NOT NULL, "
        "table_namespace VARCHAR(255) NOT NULL, "
        "table_name VARCHAR(255) NOT NULL, metadata_location VARCHAR(1000), "
        "previous_metadata_location VARCHAR(1000), "
        "iceberg_type VARCHAR(5) DEFAULT 'TABLE', PRIMARY KEY (catalog_name, table_namespace, "
        "table_name))");
    file.run(
        "CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (catalog_name VARCHAR(255) NOT "
        "NULL, namespace VARCHAR(255) NOT NULL, "
        "property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000) NOT NULL, PRIMARY KEY "
        "(catalog_name, namespace, property_key))");
    file.run("INSERT OR IGNORE INTO iceberg_namespace_properties VALUES (?1, ?2, 'exists', 'true')",
             {catalog_name(file), name.schema});
    file.run(
        "INSERT OR IGNORE INTO iceberg_tables (catalog_name, table_namespace, table_name, "
        "metadata_location) VALUES (?1, ?2, ?3, ?4)",
        {catalog_name(file), name.schema, name.name, to});
    const bool is_created = file.changed_a_row();
    file.run("COMMIT");
    return is_created;
  }

  std::filesystem::path path_;
  std::string location_;
  std::optional<std::string> name_;
  std::string warehouse_;
  std::shared_ptr<Storage> storage_;
  Context context_;
};

}  // namespace

std::shared_ptr<Catalog> open_sqlite_catalog(const std::filesystem::path& file,
                                             std::optional<std::string> name, std::string warehouse,
                                             std::shared_ptr<Storage> storage,
                                             const Context& context) {
  return std::make_shared<SqliteCatalog>(file, std::move(name), std::move(warehouse),
                                         std::move(storage), context);
}

}  // namespace floodmark::iceberg
