#include "connectors/postgres/connector.h"

#include "base/failure.h"
#include "connectors/postgres/capture/change_log.h"
#include "connectors/postgres/capture/publication.h"
#include "connectors/postgres/capture/row_versions.h"
#include "connectors/postgres/catalog_connection.h"
#include "connectors/postgres/client/held_snapshot.h"
#include "connectors/postgres/client/recoding.h"
#include "connectors/postgres/client/type_catalog.h"
#include "connectors/postgres/copy/copy_decoder.h"
#include "connectors/postgres/copy/copy_encoder.h"
#include "connectors/postgres/copy/copy_format.h"
#include "data/number_text.h"

namespace floodmark::postgres {
namespace {

class CopyStream : public BatchStream {
 public:
  // With `commits`, the COPY has a transaction of its own, which ends with it.
  CopyStream(Session& session, CopyDecoder decoder, bool commits)
      : session_(session), decoder_(std::move(decoder)), commits_(commits) {}

  Batch next() override {
    session_.context().cancel.throw_if_cancelled();
    while (!ended_ && !decoder_.batch().full()) {
      const std::string_view message = session_.wire().receive_copy();
      ended_ = message.empty();
      if (!ended_) decoder_.decode(message);
    }
    if (ended_ && !decoder_.saw_trailer())
      fail(ErrorKind::kSource, "PostgreSQL's COPY data ended early.");
    if (ended_ && std::exchange(commits_, false)) session_.run("COMMIT");
    return decoder_.batch().finish();
  }

  void interrupt() override { session_.wire().interrupt(); }

 private:
  Session& session_;
  CopyDecoder decoder_;
  bool commits_;
  bool ended_ = false;
};

class PostgresConnection : public CatalogConnection<SqlConnection>, SnapshotSharing {
 public:
  PostgresConnection(std::shared_ptr<Server> server, const Context& context, Purpose purpose,
                     LockId lock_id)
      : server_(std::move(server)), purpose_(purpose), session_(server_, context, purpose) {
    lock_id_ = lock_id;
  }

  std::string location() const override { return session_.location(); }
  const LoadTraits& traits() const override {
    static const LoadTraits traits{
        .has_second_reader = true, .takes_parts = true, .chains_updates = true};
    return traits;
  }
  SnapshotSharing* sharing() override { return this; }
  std::unique_ptr<RowVersions> row_versions(const TableName& table) override {
    return row_versions_of(session_, table);
  }
  std::unique_ptr<EditCheck> edit_check(const TableName& table) override {
    return edit_check_of(session_, table);
  }

  std::int64_t execute(const std::string& sql) override {
    return try_parse_integer(PQcmdTuples(session_.run(sql).get())).value_or(0);
  }
  std::vector<Row> query(const std::string& sql) override { return session_.query(sql); }
  Schema describe(const Probe& probe) override {
    Schema columns = columns_of(session_, session_.run(probe.without_rows));
    for (Column& column : columns) column.type = recoding().adapted(column.type);
    return columns;
  }

  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns) override {
    const bool commits = session_.is_idle();
    if (commits) session_.run("BEGIN");
    // Binary COPY names no types, so bytes of another type would be misread.
    if (!same_columns(columns_of(session_, session_.describe(sql)), columns))
      fail_changed_columns();
    const Recoding& recoding = this->recoding();
    const auto is_printed = [&recoding](const WireColumn& column) {
      return is_read_as_text(column) || recoding.applies_to(column);
    };
    session_.run(
        fmt::format("COPY ({}) TO STDOUT (FORMAT binary)",
                    recoding.select(with_printed_columns(sql, columns, is_printed), columns)));
    return std::make_unique<CopyStream>(session_, CopyDecoder(columns, is_printed), commits);
  }

  void write(const TableName& table, const WireSchema& columns, BatchStream& rows) override {
    recoding().refuse_use("a destination");
    CopyEncoder encoder(columns);
    session_.run(fmt::format("COPY {} FROM STDIN (FORMAT binary, FREEZE {})",
                             dialect().table(table), !has_exported_));
    session_.wire().send_copy(kCopyHeader);
    while (const Batch batch = rows.next())
      encoder.encode(*batch, [this](std::string_view bytes) { session_.wire().send_copy(bytes); });
    session_.wire().send_copy(kCopyTrailer);
    session_.wire().end_copy();
  }

  RowCheck value_check(const WireSchema& columns) const override { return encoding_check(columns); }

  std::optional<std::int64_t> estimate_rows(const std::string& select) override {
    return postgres::estimate_rows(session_, select);
  }
  std::optional<TableDefinition> definition_to_rebuild(const TableName& /*table*/) override {
    return std::nullopt;
  }

  void begin_snapshot(const TableName* table, const std::string& select,
                      Completeness completeness) override {
    if (!stays_in_snapshot_) {
      snapshot_ = postgres::begin_snapshot(session_, table, select, completeness);
      return;
    }
    snapshot_.completeness = completeness;
    require(session_, completeness);
  }
  void end_snapshot() override {
    if (!stays_in_snapshot_ && !snapshot_.table) return SqlConnection::end_snapshot();
    if (!has_read_a_newer_table(session_, stays_in_snapshot_ ? "" : "ROLLBACK")) return;
    constexpr std::string_view kCause =
        "a table that it reads was replaced after the snapshot was taken.";
    if (stays_in_snapshot_) throw OutsideSnapshot(kCause);
    throw Error(ErrorKind::kSource, kCause, Persistence::kTransient);
  }
  void join(const std::string& shared) override {
    const auto [snapshot, terms] = parse_shared(shared);
    join_snapshot(session_, snapshot, snapshot_ = terms);
    stays_in_snapshot_ = true;
  }
  bool reset() override {
    stays_in_snapshot_ = has_exported_ = false;
    return session_.reset();
  }

  std::shared_ptr<SqlReader> fork() override {
    auto other = spare_.borrow([this] {
      return std::make_unique<PostgresConnection>(
          server_, session_.context(), purpose_ == Purpose::kSource ? purpose_ : Purpose::kInspect,
          lock_id_);
    });
    join_snapshot(static_cast<PostgresConnection&>(*other).session_, export_snapshot(session_),
                  snapshot_);
    return other;
  }

  std::string share() override { return shared_text(export_snapshot(session_), snapshot_.table); }

  Names slices(const TableName& table) override { return page_ranges(session_, table); }

  std::shared_ptr<SqlReader> second_reader(const TableName& table) override {
    snapshot_ = {.table = table, .completeness = Completeness::kEveryRow};
    has_exported_ = true;
    return fork();
  }

  // This commits separately, or loads of the schema's other tables would wait for this load.
  void ensure_schema(const std::string& schema) override {
    if (has_schema(session_, schema)) return;
    Session other(server_, session_.context(), Purpose::kWrite);
    other.run("BEGIN");
    create_schema(other, schema);
    other.run("COMMIT");
  }

  Type column_type(const Type& type, const std::string& schema, std::size_t key_columns) override {
    const TypeRoom room{schema,
                        [this](const std::string& name) { return installed_type(session_, name); }};
    return key_columns > 0 ? key_type(type, room) : stored_type(type, room);
  }

  // This commits separately too, since a transaction cannot use a label that it has added.
  void ensure_types(const Schema& columns, const std::string& schema) override {
    if (missing_types(session_, columns).empty()) return;
    Session other(server_, session_.context(), Purpose::kWrite);
    other.run("BEGIN");
    has_schema(other, schema) ? lock_name(other, {schema, ""}) : create_schema(other, schema);
    for (const std::string& sql : missing_types(other, columns)) other.run(sql);
    other.run("COMMIT");
  }

  // No cast leads from one composite type to another, and USING takes no subquery.
  void widen(const TableName& table, const Widening& widening) override {
    const auto& [column, from, to] = widening;
    if (!to.is_nested() || !has_part(from, [](const Type& part) { return part.kind == kStruct; }))
      return SqlConnection::widen(table, widening);
    const std::string body = fmt::format(
        "SELECT v FROM json_to_record(json_build_object('v', $1)) AS r(v {})", to.native.name);
    session_.run(
        fmt::format("CREATE FUNCTION pg_temp.floodmark_widen({0}) RETURNS {1} LANGUAGE sql AS {2}; "
                    "ALTER TABLE {3} ALTER COLUMN {4} TYPE {1} USING pg_temp.floodmark_widen({4}); "
                    "DROP FUNCTION pg_temp.floodmark_widen",
                    from.native.name, to.native.name, dialect().text_literal(body),
                    dialect().table(table), dialect().quote(column)));
  }

 private:
  Queries& queries() override { return session_; }

  const Recoding& recoding() {
    if (!recoding_) recoding_.emplace(session_, server_->address());
    return *recoding_;
  }

  std::shared_ptr<Server> server_;
  Purpose purpose_;
  Session session_;
  std::optional<Recoding> recoding_;
  SnapshotTerms snapshot_;
  bool stays_in_snapshot_ = false;
  bool has_exported_ =
      false;  // COPY FREEZE fails in a transaction that has exported several snapshots.
  SpareConnection spare_;
};

std::string obstacle_to_name(const std::string& column) {
  static const Names reserved = {"cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"};
  return contains(reserved, column) ? "PostgreSQL has a system column of that name" : "";
}

class PostgresConnector : public SqlConnector {
 public:
  PostgresConnector(const Uri& uri, const Context& context)
      : SqlConnector(context, traits_for(uri)) {
    ServerAddress address = ServerAddress::parse(uri);
    if (traits().reads_log) log_ = LogAddress::take_from(address);
    server_ = std::make_shared<Server>(std::move(address));
  }

  std::string default_dest_table(const std::string& typed) const override {
    return log_.options.dest_table(SqlConnector::default_dest_table(typed));
  }

  std::unique_ptr<ChangeLog> open_log() override {
    if (Recoding::is_asked_for(server_->address())) {
      Session session(server_, context(), Purpose::kSource);
      Recoding(session, server_->address()).refuse_use("a log");
    }
    return open_change_log(server_, context(), log_);
  }

  // A pattern selects the tables of the user's publication, which may be partitions. The others are
  // listed as views.
  std::vector<ListedTable> list_tables() override {
    std::vector<ListedTable> listed = SqlConnector::list_tables();
    if (log_.publication.empty()) return listed;
    Session session(server_, context(), Purpose::kSource);
    const Publication publication(session, log_.publication, true);
    if (const Names missing = publication.missing_rights(); !missing.empty())
      refuse("{}.", missing[0]);
    std::set<std::string> carried;
    for (const TableName& table : publication.tables()) carried.insert(to_string(table));
    for (ListedTable& table : listed) {
      table.kind = carried.contains(to_string(table.name)) ? ListedTable::Kind::kTable
                                                           : ListedTable::Kind::kView;
    }
    return listed;
  }

  std::unique_ptr<SqlConnection> connect(Purpose purpose) override {
    return std::make_unique<PostgresConnection>(server_, context(), purpose,
                                                lock_id_of(*own_loads_));
  }

  NameRules name_rules() const override { return {.max_bytes = 63, .obstacle = obstacle_to_name}; }

  std::unique_ptr<HeldSnapshot> hold_snapshot(const std::vector<Relation>& relations) override {
    return postgres::hold_snapshot(server_, context(), lock_id_of(*own_loads_), relations);
  }

 private:
  static ConnectorTraits traits_for(const Uri& uri) {
    const bool reads_log = asks_for_log(uri);
    // With more changes, the server's joins and sorts no longer fit its default memory.
    return {.default_strategy = reads_log ? kCdc : kReplace,
            .commits_many_tables = true,
            .reads_log = reads_log,
            .most_changes = 100'000};
  }

  std::shared_ptr<Server> server_;
  LogAddress log_;
};

TableName without_reserved_prefix(TableName name) {
  if (name.schema.starts_with("pg_")) name.schema.insert(0, "_");
  return name;
}

}  // namespace

ConnectorKind kind() {
  return {{"PostgreSQL", {"postgresql", "postgres"}, Wholeness::kAlways, every_strategy()},
          connector_of<PostgresConnector>,
          ConnectorKind::Holds::kTables,
          nullptr,
          without_reserved_prefix,
          "",
          /*proves_unedited=*/true};
}

}  // namespace floodmark::postgres
