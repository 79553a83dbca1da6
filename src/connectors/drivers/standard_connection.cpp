#include <cmath>

#include "base/failure.h"
#include "connectors/drivers/connection.h"
#include "connectors/drivers/connector.h"
#include "connectors/drivers/standard_dialect.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "transform/cast.h"

namespace floodmark::drivers {
namespace {

// There is no lock. Of two runs at once, the second to store its state fails, and rolls back.
class StandardConnection : public DriverConnection, ServerActivity {
 public:
  StandardConnection(std::unique_ptr<Driver> driver, const std::string& vendor)
      : DriverConnection(std::move(driver)), dialect_(vendor) {}

  // Where DDL is transactional, the rollback has already dropped the leftover tables.
  ~StandardConnection() override {
    try {
      if (is_loading_) driver().end(false);
      drop_leftovers();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): they stay, and do no harm.
    }
  }

  const WriteDialect& dialect() const override { return dialect_; }

  Schema describe(const Probe& probe) override {
    driver().context().trace(probe.without_rows);
    Schema columns = driver().read(probe.without_rows).columns;
    for (auto& [name, type] : columns) {
      // Use the type name that a new column would get, if that is the same type.
      const Type stored = dialect_.stored_type(type);
      const bool is_same = stored.kind == type.kind && stored.size == type.size;
      type.native = {"driver", type.kind == kOther ? "type of the database's own"
                               : is_same           ? stored.native.name
                                                   : to_string(type)};
    }
    return columns;
  }

  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns) override {
    return read_as(sql, columns);
  }

  TableName resolve(const TableName& name) override {
    if (!name.schema.empty()) return name;
    return {strings(dialect_.vendor().current_schema).at(0), name.name};
  }

  std::optional<TableInfo> inspect(const TableName& table) override {
    if (!exists(table)) return std::nullopt;
    TableInfo info{.key = driver().primary_key(table), .identity = ensure_identity(table)};
    for (const auto& [name, type] : describe(
             {.without_rows = fmt::format("SELECT * FROM {} WHERE 1=0", dialect_.table(table))}))
      info.columns.push_back(
          {name, type.padded ? Type{.kind = kText, .native = type.native} : type});
    if (driver().purpose() == Purpose::kSource || table.name.starts_with("_floodmark_"))
      return info;
    for (const std::string& child : is_loading_ ? cascades_ : cascades_from(table))
      info.references.push_back({.from = TableName::parse(child), .follows_deletes = true});
    return info;
  }

  std::vector<TableName> tables() override { return driver().tables(""); }
  // A driver cannot tell a recreated table from the old one.
  std::string ensure_identity(const TableName& /*table*/) override { return "present"; }

  void widen(const TableName& table, const Widening& widening) override {
    refuse(
        "column \"{}\" of {} must widen to {}, which cannot be done through this driver. Widen it "
        "by hand.",
        widening.column, to_string(table), widening.to.native.name);
  }

  // Each statement has its own snapshot.
  void begin_snapshot(const TableName* /*table*/, const std::string& /*select*/,
                      Completeness /*completeness*/) override {}
  void end_snapshot() override {}
  std::string late_commit_risk(const TableName* /*table*/, const std::string& /*select*/,
                               const Cursor& /*cursor*/) override {
    return "a driver does not show the source's open transactions";
  }

  // Zones differ from UTC by quarters of an hour, and clocks from each other by far less.
  std::optional<ServerClock> clock() override {
    constexpr std::int64_t kQuarter = 900;
    const std::vector<Row> rows = query_if_understood(dialect_.vendor().local_time);
    const auto local = rows.empty() ? std::nullopt : Instant::try_parse(cell(rows[0], 0));
    if (!local) return std::nullopt;
    const auto ahead = static_cast<double>(local->seconds - Instant::now().seconds);
    const std::int64_t offset = std::llround(ahead / kQuarter) * kQuarter;
    return ServerClock{(local->seconds - offset) * kMicrosPerSecond + local->nanos / 1000, offset};
  }

  // A driver gives all of SQL Server's timestamp types as one.
  Cursor classify(Cursor cursor, const std::string& select) override {
    const std::string sql = dialect_.type_name_of(select);
    if (cursor.kind == ValueKind::kTimestamp && !sql.empty())
      cursor.type.native.name = strings(sql).at(0);
    return cursor;
  }

  ServerActivity* activity() override { return is_embedded(driver().vendor()) ? nullptr : this; }

  const LoadTraits& traits() const override {
    static const LoadTraits traits{
        .capabilities = capabilities_of(other_kind().system,
                                        "floodmark does not know this database's SQL well enough"),
        .ddl_commits = true,
        .adds_key_later = false,
        .has_on_conflict = false};
    return traits;
  }

  void begin_load(const std::vector<TableName>& tables) override {
    const TableName& table = target_ = tables.at(0);
    dialect_.stage_in(table.schema);
    // Ask before the transaction, which a query that the server does not understand may abort.
    cascades_ = cascades_from(table);
    driver().begin();
    is_loading_ = true;
  }

  // The server reports a missing schema.
  void ensure_schema(const std::string& /*schema*/) override {}
  void ensure_shared_table(const TableName& table, const std::string& columns) override {
    if (!exists(table))
      execute(fmt::format("CREATE TABLE {} ({})", dialect_.table(table), columns));
  }

  void stage(const std::string& sql) override {
    leftovers_.push_back(dialect_.temporary(std::string(kStagingTable)));
    execute(sql);
  }
  void write(const TableName& table, const WireSchema& columns, BatchStream& rows) override {
    unverified_.clear();
    for (const WireColumn& column : columns) {
      const TypeKind kind = column.type.kind;
      if (kind == kText || kind == kDecimal || column.type.is_timestamp())
        unverified_.push_back(column.name);
    }
    DriverConnection::write(table, columns, rows);
  }

  // A driver may not report a column's length or precision, so this checks that the staged values
  // arrived unchanged.
  void drop_staging(const TableName& staging) override {
    if (created_ || unverified_.empty()) return;
    const std::string columns = dialect_.quote_all(unverified_);
    if (count(fmt::format(
            "SELECT COUNT(*) FROM (SELECT {0} FROM {1} {2} SELECT {0} FROM {3}) changed", columns,
            dialect_.table(staging), dialect_.vendor().except, dialect_.table(target_))) > 0)
      fail(ErrorKind::kData, "table {} would round or cut a value of {}. Widen the column.",
           to_string(target_), join(unverified_));
  }
  void drop_unless_committed(const TableName& table) override {
    leftovers_.push_back(created_.emplace(table));
  }

  void commit() override {
    std::erase(leftovers_, created_);
    driver().context().trace("COMMIT");
    driver().end(true);
    is_loading_ = false;
    drop_leftovers();
  }

 private:
  bool exists(const TableName& table) {
    const std::vector<TableName> found = driver().tables(table.name);
    return std::ranges::find(found, table) != found.end();
  }

  // Returns no rows if the database has no such function or view.
  std::vector<Row> query_if_understood(const std::string& sql) {
    try {
      return query(sql);
    } catch (const Error& error) {
      if (error.transient() || error.kind() == ErrorKind::kCancelled) throw;
      return {};
    }
  }

  Names cascades_from(const TableName& table) {
    if (auto children = driver().cascades_from(table)) return *std::move(children);
    Names children;
    for (const Row& row : query_if_understood(fmt::format(
             "SELECT c.TABLE_SCHEMA, c.TABLE_NAME FROM INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS "
             "r JOIN INFORMATION_SCHEMA.TABLE_CONSTRAINTS p ON p.CONSTRAINT_SCHEMA = "
             "r.UNIQUE_CONSTRAINT_SCHEMA AND p.CONSTRAINT_NAME = r.UNIQUE_CONSTRAINT_NAME JOIN "
             "INFORMATION_SCHEMA.TABLE_CONSTRAINTS c ON c.CONSTRAINT_SCHEMA = r.CONSTRAINT_SCHEMA "
             "AND c.CONSTRAINT_NAME = r.CONSTRAINT_NAME WHERE r.DELETE_RULE NOT IN ('NO ACTION', "
             "'RESTRICT') AND p.TABLE_SCHEMA = {} AND p.TABLE_NAME = {}",
             dialect_.text_literal(table.schema), dialect_.text_literal(table.name))))
      children.push_back(to_string(TableName{cell(row, 0), cell(row, 1)}));
    return children;
  }

  void drop_leftovers() {
    for (const TableName& table : std::exchange(leftovers_, {})) {
      if (exists(table)) DriverConnection::execute("DROP TABLE " + dialect_.table(table));
    }
  }

  LiteralWriter writer_for(const WireColumn& column) const override {
    return [this, type = column.type](std::string& sql, const ColumnView& cells, std::int64_t row) {
      sql += type.kind == kBinary
                 ? dialect_.binary_literal(cells.bytes(row))
                 : dialect_.typed_literal(type, text_for_cast(cells, type, type, row));
    };
  }

  StandardDialect dialect_;
  TableName target_;
  Names cascades_;  // A delete from the target would change these tables.
  Names unverified_;
  std::vector<TableName> leftovers_;
  std::optional<TableName> created_;
  bool is_loading_ = false;
};

}  // namespace

std::unique_ptr<SqlConnection> standard_connection(std::unique_ptr<Driver> driver,
                                                   const std::string& vendor) {
  return std::make_unique<StandardConnection>(std::move(driver), vendor);
}

void check_dialect(const std::string& name) {
  Names names = StandardDialect::vendors();
  names.emplace_back("postgresql");
  choose("dialect", lower(name), std::vector<std::string_view>(names.begin(), names.end()));
}

}  // namespace floodmark::drivers
