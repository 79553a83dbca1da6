#include "sql/read/sql_source.h"

#include "base/failure.h"
#include "sql/read/select_builder.h"

namespace floodmark {
namespace {

bool is_narrow(const Query& query) {
  return std::ranges::any_of(query.ranges, [](const CursorRange& range) {
    return !range.window || range.window->start.value;
  });
}

SourceInfo info_of(const SqlReader& connection, Relation relation, const Schema& columns,
                   const TableInfo& table) {
  const Dialect& dialect = connection.dialect();
  SourceInfo info{.location = connection.location(),
                  .relation = std::move(relation),
                  .key = table.key,
                  .full_scan = Wholeness::kAlways,
                  .key_aliases = dialect.key_aliases(),
                  .can_sort = dialect.can_sort(),
                  .quote = [&dialect](const std::string& name) { return dialect.quote(name); }};
  for (const StoredColumn& column : table.columns) {
    if (!column.generated && find_column(columns, column.name) == nullptr)
      info.hidden_columns.push_back(column.name);
    if (!column.id.empty()) info.column_ids[column.name] = column.id;
  }
  return info;
}

class SqlSnapshot : public ReadSnapshot, ParallelReads {
 public:
  SqlSnapshot(std::shared_ptr<SqlReader> connection, const Source& source, Names parts)
      : connection_(std::move(connection)), source_(source), parts_(std::move(parts)) {}

  std::unique_ptr<BatchStream> read(const Query& query, const WireSchema& columns) override {
    if (parts_.empty() || !can_divide(query))
      return connection_->read(source_.explain(query), columns);
    Names selects;
    Query part = query;
    for (const std::string& condition : parts_) {
      part.slice = condition;
      selects.push_back(source_.explain(part));
    }
    return read_in_turn(*connection_, std::move(selects), columns);
  }
  void end() override { connection_->end_snapshot(); }
  // A server goes on sending, and stopping it would end the transaction.
  bool can_stop_early() const override { return false; }
  ParallelReads* parallel() override { return connection_->sharing() != nullptr ? this : nullptr; }

  // A window with a start is best read by an index.
  Names slices(const Query& query) override {
    if (!can_divide(query) || is_narrow(query) || query.without) return {};
    return connection_->sharing()->slices(source_.info().relation.table);
  }
  std::unique_ptr<ReadSnapshot> fork() override {
    return std::make_unique<SqlSnapshot>(connection_->sharing()->fork(), source_, parts_);
  }
  std::string share() override { return connection_->sharing()->share(); }

 private:
  // An expression may look at other rows.
  bool can_divide(const Query& query) const {
    return !source_.info().relation.is_query() && !query.limit && query.order.empty() &&
           std::ranges::all_of(query.columns, [this](const std::string& item) {
             return item == "*" || find_column(source_.columns(), item) != nullptr;
           });
  }

  std::shared_ptr<SqlReader> connection_;
  const Source& source_;
  Names parts_;
};

class SqlSource : public Source, OpenTransactions, Statistics {
 public:
  SqlSource(std::shared_ptr<SqlReader> connection, SourceInfo info, Schema columns)
      : Source(std::move(info)),
        connection_(std::move(connection)),
        columns_(std::move(columns)),
        builder_(connection_->dialect(), relation_, names_of(columns_)),
        parts_(relation_.is_query() ? Names{} : connection_->small_parts(relation_.table)) {
    info_.can_sort = info_.can_sort && parts_.empty();
  }

  const Schema& columns() const override { return columns_; }
  Statistics* statistics() override { return this; }
  OpenTransactions* transactions() override {
    return connection_->activity() != nullptr ? this : nullptr;
  }

  RowVersions* row_versions() override {
    if (!versions_ && !relation_.is_query()) versions_ = connection_->row_versions(relation_.table);
    return versions_.get();
  }

  std::optional<TableDesign> design() override {
    return relation_.is_query() ? std::nullopt : connection_->design(relation_.table);
  }

  void release() override {
    versions_.reset();
    connection_.reset();
  }

  TableFacts facts() override {
    return relation_.is_query() ? TableFacts{} : connection_->facts(relation_.table);
  }

  std::optional<std::int64_t> estimate_rows(const Query& query) override {
    if (const auto planned = connection_->estimate_rows(builder_.select(query))) return planned;
    return is_narrow(query) || query.limit || !query.where.empty() || !query.scope.empty()
               ? std::nullopt
               : facts().rows;
  }

  Schema schema(const Query& query) override {
    Schema result = result_columns(query);
    for (const auto& [name, type] : result) {
      if (connection_->dialect().can_read(type)) continue;
      refuse(
          "column \"{}\" is a {}, whose values cannot be copied exactly. Cast it in --select, to "
          "text or JSON say, or leave it out.",
          name, type.native.name);
    }
    return result;
  }

  Cursor cursor(const std::string& expression) override {
    const Query query{.columns = {expression}};
    const Column* column = find_column(columns_, expression);
    const Schema result = column != nullptr && connection_->dialect().can_read(column->type)
                              ? Schema{*column}
                              : schema(query);
    auto kind = result.size() == 1 ? cursor_kind(result[0].type) : std::nullopt;
    if (result.size() == 1 && result[0].type.kind == kUuid) kind = ValueKind::kUuidV7;

    if (!kind) {
      refuse(
          "{} cannot be a cursor: {} has no usable order. Use a number, date, timestamp or text.",
          expression,
          result.size() == 1
              ? "its type, " +
                    (result[0].type.kind == kEnum ? "an enum" : result[0].type.native.name) + ","
              : "a list");
    }
    const Type& type = result[0].type;
    return connection_->classify({expression, type, *kind, type.kind == kUntyped},
                                 builder_.select(query));
  }

  std::optional<Bounds> bounds(const Query& query, const Cursor& cursor) override {
    const Row row = connection_->query(builder_.bounds(query, cursor)).at(0);
    if (!row.at(0)) return std::nullopt;
    try {
      return Bounds{Value::parse(cursor.kind, cell(row, 0)),
                    Value::parse(cursor.kind, cell(row, 1))};
    } catch (const BadValue& cause) {
      if (cursor.kind == ValueKind::kUuidV7)
        refuse(
            "{} cannot be a cursor, since it has no usable order: {}. Use a number, date, "
            "timestamp or text.",
            cursor.expression, cause.what());
      fail(ErrorKind::kData, "cursor {}: {}. Fix the value.", cursor.expression, cause.what());
    }
  }

  std::vector<OpenTransaction> open_transactions() override {
    return connection_->activity()->open_transactions();
  }
  std::string late_commit_risk(const Cursor& cursor) override {
    return connection_->activity()->late_commit_risk(
        table(), builder_.select({.columns = {cursor.expression}}), cursor);
  }
  std::optional<ServerClock> clock() override { return connection_->activity()->clock(); }

  std::unique_ptr<ReadSnapshot> begin(Completeness completeness) override {
    connection_->begin_snapshot(table(), builder_.select({}), completeness);
    return std::make_unique<SqlSnapshot>(connection_, *this, parts_);
  }

  std::string explain(const Query& query) const override { return builder_.select(query); }

 private:
  const TableName* table() const { return relation_.is_query() ? nullptr : &relation_.table; }

  Schema result_columns(const Query& query) {
    if (query.columns.empty() && query.where.empty()) return columns_;
    try {
      return connection_->describe(builder_.probe(query));
    } catch (const Error& error) {
      // The relation itself could be read, so the fault is in the user's SQL.
      if (error.kind() != ErrorKind::kSource || error.transient()) throw;
      refuse_items(query.columns, error);
    }
  }

  [[noreturn]] void refuse_items(const Names& items, const Error& error) const {
    const Names names = names_of(columns_);
    for (const std::string& item : items) {
      const bool is_name = std::ranges::all_of(item, is_word_char) && !is_digit(item[0]);
      if (is_name && !contains(names, item) && contains(lower(error.what()), lower(item)))
        refuse("{} has no column \"{}\".{}", describe(relation_), item, suggestion(item, names));
    }
    refuse("the columns, cursor or filter do not fit {}: {}", describe(relation_), error.what());
  }

  std::shared_ptr<SqlReader> connection_;
  const Relation& relation_ = info_.relation;
  Schema columns_;
  SelectBuilder builder_;
  Names parts_;
  std::unique_ptr<RowVersions> versions_;
};

void join_snapshot(SqlReader& connection, const std::string& shared) {
  try {
    connection.sharing()->join(shared);
  } catch (const Error& error) {
    if (error.transient() || error.kind() == ErrorKind::kCancelled) throw;
    throw OutsideSnapshot(error.what());
  }
}

[[noreturn]] void fail_missing(SqlReader& connection, const TableName& typed) {
  Names bare;
  Names qualified;
  Names namesakes;
  for (const TableName& table : connection.tables()) {
    bare.push_back(table.name);
    qualified.push_back(to_string(table));
    if (table.name == typed.name) namesakes.push_back(to_string(table));
  }
  const std::string hint =
      namesakes.empty() ? suggestion(to_string(typed), typed.schema.empty() ? bare : qualified)
                        : fmt::format(" Did you mean {}?", namesakes[0]);
  fail(ErrorKind::kSource, "table {} does not exist in {}.{}", to_string(typed),
       connection.location(), hint);
}

}  // namespace

std::unique_ptr<Source> open_sql_source(std::shared_ptr<SqlReader> connection, Relation relation) {
  if (!relation.snapshot.empty()) join_snapshot(*connection, relation.snapshot);
  TableInfo table;
  if (!relation.is_query()) {
    const TableName resolved = connection->resolve(relation.table);
    const auto info = connection->inspect(resolved);
    if (!info) fail_missing(*connection, relation.table);
    relation.table = resolved;
    table = *info;
    if (table.has_children && !relation.without_children) table.key.clear();
  }
  relation.without_children = relation.without_children && table.has_children;
  Schema columns =
      connection->describe(SelectBuilder(connection->dialect(), relation, {}).probe({}));
  if (columns.empty()) refuse("{} has no columns.", describe(relation));
  SourceInfo info = info_of(*connection, std::move(relation), columns, table);
  return std::make_unique<SqlSource>(std::move(connection), std::move(info), std::move(columns));
}

}  // namespace floodmark
