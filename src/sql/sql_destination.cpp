// The writing half of SqlConnector.
#include "base/failure.h"
#include "base/failure_point.h"
#include "sql/schema/schema_builder.h"
#include "sql/sql_connector.h"
#include "sql/state/state_table.h"
#include "sql/write/linked_loads.h"
#include "sql/write/sql_load.h"
#include "sql/write/staged_rows.h"
#include "sql/write/table_order.h"

namespace floodmark {
namespace {

DestinationCapabilities narrowed(DestinationCapabilities capabilities,
                                 const std::optional<TableInfo>& table) {
  if (!table) return capabilities;
  // floodmark has no catalog support for an append-only system, so it renames no columns there.
  capabilities.renames_columns = !capabilities.cannot.contains(kMerge);

  const bool key_has_time = std::ranges::any_of(table->columns, [&](const StoredColumn& column) {
    return column.type.is_timestamp() && contains(table->key, column.name);
  });
  for (const WriteStrategy strategy : kWriteStrategies) {
    const WriteRule rule = rule_of(strategy);
    if (table->is_view || !table->problem.empty()) {
      capabilities.cannot[strategy] = table->is_view ? "it is a view" : table->problem;
    } else if (passes_rows_on(*table) && strategy != kAppend) {
      capabilities.cannot[strategy] =
          "a trigger or rule may pass its rows on to its child tables, which no run changes";

    } else if (rule.keeps_history() && !table->key.empty() && !key_has_time) {
      capabilities.cannot[strategy] =
          "its primary key allows one version of a row only (--full-refresh rebuilds it)";
    }
  }
  return capabilities;
}

// The transaction of one table's load, or of several tables'.
class SqlTransaction : public Transaction, public std::enable_shared_from_this<SqlTransaction> {
 public:
  explicit SqlTransaction(std::shared_ptr<SqlConnector> connector)
      : connector_(std::move(connector)), erasure_(connector_->erasure()) {}

  const std::shared_ptr<SqlConnection>& connection() const { return connection_; }
  const std::optional<Erasure>& erasure() const { return erasure_; }
  const std::shared_ptr<LinkedLoads>& linked() const { return linked_; }

  // Returns the names that it locked. It may be called again after a commit.
  std::vector<TableName> begin(std::vector<TableName> tables) {
    if (erasure_) erasure_->finish(tables);
    if (!connection_) connection_ = connector_->borrow(Purpose::kWrite);
    for (TableName& table : tables) table = connection_->resolve(table);
    connection_->begin_load(tables);
    return tables;
  }

  void erase_after_commit(const TableName& table) {
    erasure_.value().note(erased_.emplace_back(table));
  }

  std::unique_ptr<Destination> open_destination(const TableName& table) override;

  void commit() override {
    reach(FailurePoint::kBeforeCommit, connector_->context());
    connection_->commit();
    reach(FailurePoint::kAfterCommit, connector_->context());
    if (erasure_) erasure_->finish(std::exchange(erased_, {}));
  }

 private:
  std::shared_ptr<SqlConnector> connector_;
  std::optional<Erasure> erasure_;
  std::shared_ptr<SqlConnection> connection_;
  std::vector<TableName> erased_;
  std::shared_ptr<LinkedLoads> linked_ = std::make_shared<LinkedLoads>();
};

class SqlDestination : public Destination, UserSql {
 public:
  // Without a `shared` transaction, it begins and commits its own.
  SqlDestination(std::shared_ptr<SqlConnector> connector, TableName table,
                 const std::shared_ptr<SqlTransaction>& shared)
      : connector_(std::move(connector)),
        transaction_(shared ? shared : std::make_shared<SqlTransaction>(connector_)),
        owns_transaction_(!shared),
        target_{.name = std::move(table), .rules = connector_->name_rules()} {
    const auto& [schema, name] = target_.name;
    check_not_reserved(target_.name);
    if (std::max(schema.size(), name.size()) > target_.rules.max_bytes) {
      refuse(
          "the name {} is longer than the destination's {} bytes. Choose a shorter --dest-table.",
          to_string(target_.name), target_.rules.max_bytes);
    }
  }

  NameRules name_rules() const override { return target_.rules; }

  const TableState& load_state(Access access) override {
    if (access == Access::kWrite && owns_transaction_)
      target_.name = transaction_->begin({target_.name}).at(0);
    if (transaction_->connection()) connection_ = transaction_->connection();
    if (!connection_) connection_ = connector_->borrow(Purpose::kInspect);
    // Resolved under the lock, since the run that held it may have created the table.
    target_.name = connection_->resolve(target_.name);
    target_.table = connection_->inspect(target_.name);
    state_.emplace(*connection_, target_.name);
    table_state_ = {.location = connection_->location(),
                    .name = target_.name,
                    .states = state_->states(target_.table ? target_.table->identity : ""),
                    .capabilities = narrowed(connection_->traits().capabilities, target_.table)};
    DestinationCapabilities& can = table_state_.capabilities;
    can.copies_schema = connection_->schema_dialect() != nullptr;
    can.takes_rejects = !connection_->traits().capabilities.cannot.contains(kMerge);
    if (target_.table) {
      Schema& columns = table_state_.columns.emplace();
      for (const StoredColumn& column : target_.table->columns)
        columns.push_back({column.name, column.type});
      table_state_.key = target_.table->key;
      const Dialect& dialect = connection_->dialect();
      table_state_.has_rows =
          !connection_
               ->query(dialect.limited(
                   "SELECT 1 FROM " + own_rows(dialect, target_.name, *target_.table), 1))
               .empty();
    }
    return table_state_;
  }

  std::optional<Type> stored_type(const Type& type) override {
    return connection_->column_type(type, target_.name.schema, 0);
  }

  std::unique_ptr<Load> prepare(const LoadSpec& spec) override {
    erases_ = spec.erase_old_values && transaction_->erasure();
    if (erases_) transaction_->erasure()->check(target_.name);
    // An executor has only inspected the table so far, and needs to write to stage its rows.
    if (spec.is_distributed && !transaction_->connection() && connection_->traits().takes_parts)
      connection_ = connector_->borrow(Purpose::kWrite);
    return prepare_sql_load(*connection_, connector_->context(), target_, spec,
                            transaction_->linked());
  }

  void commit(const StateUpdate& update) override {
    if (update.pages) state_.value().write_pages(*update.pages);
    if (erases_) transaction_->erase_after_commit(target_.name);
    const bool has_checkpoint = std::ranges::any_of(
        update.states, [](const StoredState& state) { return !state.checkpoint.empty(); });
    state_.value().store(update.states,
                         has_checkpoint ? connection_->ensure_identity(target_.name) : "");
    if (owns_transaction_) transaction_->commit();
  }

  EditCheck* edit_check() override {
    if (!edit_check_) edit_check_ = connection_->edit_check(target_.name);
    return edit_check_.get();
  }

  std::optional<std::string> read_page(const std::string& name) override {
    return state_.value().read_page(name);
  }

  UserSql* user_sql() override { return this; }

 private:
  Safety safety() const override {
    return connection_->traits().ddl_commits ? Safety::kRows : Safety::kWhole;
  }
  std::string quoted_table() const override { return connection_->dialect().table(target_.name); }
  void perform(const std::string& statement) override { connection_->execute(statement); }
  Rows ask(const std::string& query) override { return connection_->query(query); }

  std::shared_ptr<SqlConnector> connector_;
  std::shared_ptr<SqlTransaction> transaction_;
  bool owns_transaction_;
  std::shared_ptr<SqlConnection> connection_;
  bool erases_ = false;
  LoadTarget target_;
  std::optional<StateTable> state_;
  std::unique_ptr<EditCheck> edit_check_;
  TableState table_state_;
};

std::unique_ptr<Destination> SqlTransaction::open_destination(const TableName& table) {
  return std::make_unique<SqlDestination>(connector_, table, shared_from_this());
}

}  // namespace

std::unique_ptr<Destination> SqlConnector::open_destination(const TableName& table) {
  return std::make_unique<SqlDestination>(
      std::static_pointer_cast<SqlConnector>(shared_from_this()), table, nullptr);
}

// Resolving a name takes a round trip, so only the names that some foreign key may mean are.
std::vector<LinkedGroup> SqlConnector::linked_groups(const std::vector<TableName>& tables) {
  const auto connection = borrow(Purpose::kInspect);
  const std::vector<TableLink> links = connection->links();
  std::set<std::string> linked_names;
  for (const auto& [child, parent] : links)
    linked_names.insert({lower(child.name), lower(parent.name)});
  std::vector<TableName> resolved(tables.size());
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (std::ranges::any_of(linked_names, [name = lower(tables[i].name)](const std::string& each) {
          return each.ends_with(name);
        }))
      positions.emplace(to_string(resolved[i] = connection->resolve(tables[i])), i);
  }
  Parents parents(tables.size());
  for (const TableLink& link : links) {
    const auto child = positions.find(to_string(link.child));
    const auto parent = positions.find(to_string(link.parent));
    if (child != positions.end() && parent != positions.end())
      parents[child->second].push_back(parent->second);
  }
  std::vector<LinkedGroup> groups;
  for (const auto& members : linked_sets(parents)) {
    LinkedGroup& group = groups.emplace_back(LinkedGroup{members});
    for (const std::size_t i : members) group.tables.push_back(resolved[i]);
  }
  return groups;
}

void SqlConnector::build(std::vector<OwedSchema>& tables, std::size_t jobs) {
  build_schemas([this] { return connect(Purpose::kWrite); }, tables,
                traits().loads_one_at_a_time ? 1 : jobs);
}

std::shared_ptr<Transaction> SqlConnector::begin(const std::vector<TableName>& tables) {
  if (!traits().commits_many_tables && !traits().commits_linked_tables) return nullptr;
  auto transaction =
      std::make_shared<SqlTransaction>(std::static_pointer_cast<SqlConnector>(shared_from_this()));
  transaction->begin(tables);
  return transaction;
}

}  // namespace floodmark
