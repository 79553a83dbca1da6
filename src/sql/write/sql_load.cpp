#include "sql/write/sql_load.h"

#include "base/failure.h"
#include "data/prefetch.h"
#include "data/time_text.h"
#include "sql/connection/null_check.h"
#include "sql/schema/schema_dialect.h"
#include "sql/state/state_table.h"
#include "sql/write/changed_rows.h"
#include "sql/write/linked_loads.h"
#include "sql/write/references.h"
#include "sql/write/rejects_table.h"
#include "sql/write/shared_parts.h"
#include "sql/write/short_read.h"
#include "sql/write/staged_rows.h"
#include "sql/write/staging_table.h"
#include "sql/write/table_changes.h"
#include "sql/write/written_rows.h"

namespace floodmark {
namespace {

using Action = TablePlan::Action;
using Remove = WriteRule::Remove;

WireColumn wire_column(const Column& read, const Type& stored, bool takes_verbatim) {
  if (takes_verbatim && same_native(read.type, stored) &&
      read.type.native.reach == NativeType::Reach::kVerbatim) {
    return {read.name, stored, Transport::kVerbatim};
  }
  // A value that comes as the engine's own text is left for the engine to parse.
  const bool is_printed = read.type.kind == kOther && same_native(read.type, stored);
  Type type = stored.kind == kUntyped || is_printed ? read.type : stored;
  // SQLite's columns take any type, but only its own.
  if (stored.kind == kUntyped && (type.is_nested() || type.kind == kGeometry))
    type = Type::of(type.is_nested() ? kJson : kBinary);
  type.native = stored.native;
  return {read.name, type};
}

StoredType stored_types(SqlConnection& connection, const LoadTarget& target, const LoadSpec& spec) {
  Names key = spec.rule.one_row_per_key() ? spec.key : Names{};
  if (target.table && !target.table->key.empty() && !spec.start_over) key = target.table->key;
  return [&connection, key, indexed = spec.design ? exactly_indexed(*spec.design) : KeySizes{},
          schema = target.name.schema, rules = target.rules](const Column& column) {
    const std::size_t others = indexed.contains(column.name) ? indexed.at(column.name) : 0;
    return connection.column_type(column.type, schema,
                                  names_within({column.name}, key, rules) ? key.size() : others);
  };
}

// What ChangedRows found in the target table.
struct Compared {
  std::int64_t rows;
  bool has_null_keys;
};

class SqlLoad : public Load, DistributedLoad, RejectingLoad {
 public:
  SqlLoad(SqlConnection& connection, Context context, const LoadTarget& target,
          const LoadSpec& spec, std::shared_ptr<LinkedLoads> linked)
      : connection_(connection),
        dialect_(connection.dialect()),
        traits_(connection.traits()),
        context_(std::move(context)),
        name_(target.name),
        rules_(target.rules),
        plan_(
            plan_table(stored_types(connection, target, spec), rules_, name_, target.table, spec)),
        table_(target.table.value_or(TableInfo{})),
        spec_(spec),
        staging_(dialect_.temporary(std::string(kStagingTable) +
                                    (spec.linked.empty() ? "" : "_" + short_name(name_)))),
        linked_(std::move(linked)) {
    for (std::size_t i = 0; i < spec.columns.size(); ++i) {
      layout_.columns.push_back(
          wire_column(spec.columns[i], plan_.loaded[i].type, traits_.takes_verbatim));
    }
    layout_.changes = plan_.changes;
    if (plan_.action != Action::kKeep) {
      const NewTable table = new_table();
      layout_.creates = table.create_statement(dialect_, plan_.primary_key);
      layout_.not_copied = table.left_out;
    }
    if (spec.rejects) rejects_.emplace(connection, *spec.rejects, name_);
    // A table that cannot be dropped and filled in one transaction is built beside the old one.
    if (plan_.action == Action::kRecreate && traits_.ddl_commits)
      replaced_ = std::exchange(name_, {name_.schema, "_floodmark_new_" + short_name(name_)});
    adopt_stored_types(dialect_, name_, plan_.loaded, spec_);
    if (plan_.action == Action::kKeep) rule_ = rule_for(table_, spec_, rules_);
    check_references(name_, table_, spec_, rule_, rules_);
    check_can_change();
    direct_ = can_write_directly();
    layout_.wants_sorted = can_compare_streams();
    layout_.read_ahead = traits_.read_ahead;
  }

  SqlLoad(const SqlLoad&) = delete;
  SqlLoad& operator=(const SqlLoad&) = delete;
  ~SqlLoad() override {
    if (steps_) linked_->forget(*steps_);
  }

  const LoadLayout& layout() const override { return layout_; }
  std::optional<Instant> version_time() const override { return version_time_; }
  DistributedLoad* distributed() override { return traits_.takes_parts ? this : nullptr; }

  RejectingLoad* rejecting() override { return rejects_ ? this : nullptr; }

  void write(BatchStream& rows, ReadKind read_kind) override {
    if (layout_.wants_sorted && write_differences(rows)) return;
    if (read_kind == ReadKind::kOverlap && !started_ && !overlap_ && can_look_up()) {
      if (!overlap_.emplace(rows).is_whole()) stage_overlap();
      return;
    }
    stage_overlap();
    write_rows(rows);
    if (read_kind == ReadKind::kOverlap) overlap_rows_ = rows_;
  }

  std::string stage(BatchStream& rows) override {
    connection_.ensure_types(plan_.loaded, name_.schema);
    WireSchema columns = written_columns();
    if (!direct_) columns.erase(columns.begin());
    return stage_part(connection_, name_, columns, rows);
  }

  void adopt(const std::string& receipt, ReadKind read_kind) override {
    start();
    rows_ += adopt_part(connection_, name_, receipt, direct_ ? name_ : staging_,
                        direct_ ? std::nullopt : std::optional(rows_));
    if (read_kind == ReadKind::kOverlap) overlap_rows_ = rows_;
  }

  RowCheck row_check(const WireSchema& columns) const override {
    Names required;
    for (const WireColumn& column : columns) {
      if (takes_no_null(column.name) || fills_nulls(column.name)) required.push_back(column.name);
    }
    return [nulls = null_check(required, spec_.partial), values = connection_.value_check(columns)](
               const arrow::RecordBatch& rows, std::int64_t first) {
      nulls(rows, first);
      if (values) values(rows, first);
    };
  }

  void reject(const std::vector<Reject>& rejects, const Batch& keys) override {
    rejected_ = rejects;
    rejected_keys_ = keys;
  }

  void enlist() override {
    if (std::exchange(is_enlisted_, true) || (compared_ && !started_)) return;
    if (overlap_ &&
        overlap_->is_held(connection_,
                          StagedRows(connection_, spec_, table_, name_, staging_).select_current(),
                          layout_.columns, spec_)) {
      rows_ = overlap_->rows();
      return;
    }
    stage_overlap();
    start();
    // What a failed job left may hold values that this load withholds.
    const bool withholds_anew =
        spec_.erase_old_values || (!plan_.added.empty() && !spec_.withheld.empty());
    if (spec_.is_distributed || (traits_.takes_parts && withholds_anew))
      drop_parts(connection_, name_);
    if (rejects_) rejects_->stage(rejected_);
    if (direct_) return finish_direct();
    StagedRows& staged = staged_.emplace(connection_, spec_, table_, name_, staging_);
    finish_staging(staged);
    const std::int64_t dropped = change_table();
    staged.complete_partial_rows();
    advance_sequences(false);
    linked_->enlist(steps_.emplace(
        connection_, context_, spec_, table_, name_, staged,
        Staging{.rule = rule_,
                .is_new = plan_.action != Action::kKeep,
                .key_is_unique = target_key_is_unique(),
                .reset = resettable_columns(),
                .linked = linked_references(name_, table_, spec_),
                .rows = rows_,
                .overlap_rows = overlap_rows_,
                .dropped = dropped,
                .compared = compared_ ? std::optional(compared_->rows) : std::nullopt}));
  }

  RowCounts apply() override {
    enlist();
    linked_->apply(connection_);
    if (!started_) {
      const std::int64_t replaced = rule_.remove == Remove::kEverything ? rows_ : 0;
      return {.read = rows_, .inserted = replaced, .deleted = replaced};
    }
    const RowCounts counts = steps_ ? steps_->counts(replaced_.value_or(name_))
                                    : RowCounts{.read = rows_, .inserted = rows_};
    advance_sequences(true);
    for (const TableName& stale : spec_.stale_rejects)
      RejectsTable(connection_, stale, replaced_.value_or(name_)).forget();
    if (rejects_) rejects_->store();
    if (!staged_) return counts;
    if (!traits_.ddl_commits) index_new_history();
    version_time_ = staged_->version_instant();
    staged_->finish();
    connection_.drop_staging(staging_);
    if (replaced_) connection_.exchange(name_, *replaced_);
    return counts;
  }

 private:
  bool target_key_is_unique() const { return has_unique_key(table_, spec_, rules_); }

  void check_can_change() {
    if (!table_.references.empty() && !plan_.widened.empty() &&
        connection_.definition_to_rebuild(name_)) {
      refuse(
          "column \"{}\" must widen to {}, which means recreating {} here, but {} refers to "
          "it. Widen it by hand.",
          plan_.widened[0].column, plan_.widened[0].to.native.name, to_string(name_),
          to_string(table_.references[0].from));
    }
    if (replaced_ && spec_.before_changes) {
      refuse(
          "table {} must be recreated, which cannot be a part of a transaction here. Drop it, or "
          "reload it with no --before-sql or --after-sql.",
          to_string(*replaced_));
    }
  }

  bool takes_no_null(const std::string& name) const {
    const auto forbids = [&](const auto& column) {
      return column.not_null && rules_.same(column.name, name);
    };
    if (plan_.action == Action::kKeep) return std::ranges::any_of(table_.columns, forbids);
    return spec_.design && std::ranges::any_of(spec_.design->columns, forbids);
  }

  // A NULL key has an error of its own.
  bool fills_nulls(const std::string& name) const {
    return plan_.action == Action::kKeep &&
           !(spec_.rule.one_row_per_key() && contains(spec_.key, name)) &&
           std::ranges::any_of(table_.columns, [&](const StoredColumn& column) {
             return column.fills_nulls && rules_.same(column.name, name);
           });
  }

  // An index gives the greatest value of the key's first column. Any other column's is taken from
  // the staged rows, before they are applied.
  void advance_sequences(bool is_applied) {
    const bool is_new = plan_.action != Action::kKeep;
    if (is_new && (!spec_.design || !is_applied)) return;
    const TableInfo table = is_new ? connection_.inspect(name_).value() : table_;
    for (const StoredColumn& column : table.columns) {
      const bool is_read_whole = is_new || (!table_.key.empty() && table_.key[0] == column.name);
      if (!column.sequence.empty() && is_read_whole == is_applied &&
          names_within({column.name}, names_of(spec_.columns), rules_))
        connection_.advance_sequence(column, dialect_.table(is_applied ? name_ : staging_));
    }
  }

  bool may_repeat_keys() const { return !spec_.key.empty() && spec_.rule.one_row_per_key(); }
  bool has_keyed_history() const { return !spec_.key.empty() && !spec_.validity.empty(); }

  bool can_write_directly() const {
    return plan_.action == Action::kCreate && spec_.stores_every_column() &&
           !spec_.is_always_staged && traits_.writes_in_transaction &&
           (!spec_.is_distributed || spec_.validity.empty()) &&
           (!may_repeat_keys() || spec_.key_is_declared) &&
           !(spec_.read_from_same_database && traits_.readers_block_writers) &&
           std::ranges::all_of(layout_.columns, [this](const WireColumn& column) {
             return dialect_.writes_directly(column);
           });
  }

  bool can_compare_streams() const {
    const bool replaces = rule_.remove == Remove::kEverything;
    const auto suits = [&](const WireColumn& column) {
      // replace compares only by integer keys, since the source would have to sort any others.
      return !contains(spec_.key, column.name) ||
             (is_plain_key(column) && (!replaces || column.type.kind == kInteger));
    };
    return spec_.can_sort && !spec_.is_distributed && !spec_.start_over &&
           !spec_.is_always_staged && traits_.has_second_reader &&
           (rule_.needs_whole_read() ||
            (replaces && plan_.unread.empty() && target_key_is_unique())) &&
           plan_.added.empty() && plan_.widened.empty() && spec_.renames.empty() &&
           !table_.has_collations && std::ranges::all_of(layout_.columns, suits);
  }

  // Whether rows that the table holds already would leave it as it is.
  bool can_look_up() const {
    return traits_.has_second_reader && plan_.action == Action::kKeep && plan_.changes.empty() &&
           plan_.added.empty() && plan_.widened.empty() && spec_.renames.empty() &&
           rule_.updates() && rule_.remove == Remove::kNothing && spec_.stores_every_column() &&
           spec_.scope.empty() && spec_.end_column().empty() && !spec_.erase_old_values &&
           !spec_.is_always_staged && !spec_.is_distributed && target_key_is_unique() &&
           !table_.has_collations &&
           std::ranges::all_of(layout_.columns, [this](const WireColumn& column) {
             return !contains(spec_.key, column.name) ||
                    (is_plain_key(column) && column.type.kind != kDate);
           });
  }

  void stage_overlap() {
    if (!overlap_) return;
    write_rows(*overlap_);
    overlap_.reset();
    overlap_rows_ = rows_;
  }

  void write_rows(BatchStream& rows) {
    start();
    const WireSchema columns = written_columns();
    WrittenRows written(rows, columns, rows_);
    Names filled = names_of(spec_.columns);
    std::erase_if(filled, [this](const std::string& name) { return !fills_nulls(name); });
    written.check_by(null_check(std::move(filled), spec_.partial));
    if (!direct_) written.add_numbers();
    if (direct_ && !spec_.validity.empty())
      written.add_validity(
          version_time_.emplace(spec_.version_time.value_or(Instant::now())).text(true));
    connection_.write(direct_ ? name_ : staging_, columns, written);
  }

  // Stages only the rows that differ from the table's; if none does, nothing is created. Returns
  // false if it cannot open a second connection to read the table.
  bool write_differences(BatchStream& rows) {
    std::shared_ptr<SqlReader> reader;
    try {
      reader = connection_.second_reader(name_);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      context_.warn(fmt::format("could not open a second connection, so every row is staged: {}",
                                error.what()));
      return false;
    }
    const StagedRows staged(connection_, spec_, table_, name_, staging_);
    Names selects = reader->sorted_ranges(name_, key_columns().at(0));
    if (selects.empty()) selects.emplace_back();
    for (std::string& sql : selects)
      sql = staged.select_current(sql) + dialect_.order_by(key_columns(), "t");
    Prefetch held(read_in_turn(*reader, std::move(selects), layout_.columns));
    ChangedRows changes(rows, held, layout_.columns, spec_, to_string(name_));
    if (!changes.is_empty()) {
      const Column deleted{std::string(kDeletedColumn), dialect_.stored_type(Type::of(kBoolean))};
      spec_.columns.push_back(deleted);
      spec_.last_column = LastColumn::kDeleted;
      write_rows(changes);
    }
    rows_ = changes.rows_read();
    compared_ = {changes.rows_held(), changes.deletes_null_keys()};
    return true;
  }

  WireSchema written_columns() const {
    WireSchema columns = layout_.columns;
    if (spec_.columns.size() > columns.size())
      columns.push_back({spec_.columns.back().name, spec_.columns.back().type});
    columns = as_staged(dialect_, columns);
    for (const std::string& name : direct_ ? spec_.validity : Names{})
      columns.push_back({name, find_column(plan_.added, name)->type});
    if (!direct_)
      columns.insert(columns.begin(),
                     {std::string(kRowNumber), dialect_.stored_type(Type::integer(64))});
    return columns;
  }

  NewTable new_table() const {
    NewTable table{name_, plan_.added, plan_.primary_key};
    if (spec_.design) connection_.schema_dialect()->apply(*spec_.design, table);
    return table;
  }

  void create_table(const Names& key) {
    connection_.ensure_schema(name_.schema);
    if (replaced_) connection_.execute("DROP TABLE IF EXISTS " + dialect_.table(name_));
    const NewTable table = new_table();
    for (const std::string& sql : table.before) connection_.execute(sql);
    connection_.execute(table.create_statement(dialect_, key));
    for (const std::string& sql : table.after) connection_.execute(sql);
    if (!traits_.ddl_commits) return;
    connection_.drop_unless_committed(name_);
    index_new_history();
    finish_ddl();
  }

  // Where DDL commits, the DDL that commit() needs must also run before the first row changes.
  void finish_ddl() {
    if (spec_.has_checkpoint) connection_.ensure_identity(name_);
    StateTable::create(connection_, name_.schema);
  }

  void start() {
    if (std::exchange(started_, true)) return;
    connection_.ensure_types(plan_.loaded, name_.schema);
    if (direct_) return create_table(traits_.adds_key_later ? Names{} : plan_.primary_key);
    if (traits_.ddl_commits) connection_.ensure_schema(name_.schema);
    create_staging(connection_, staging_, written_columns());
  }

  void finish_direct() {
    if (!plan_.primary_key.empty() && traits_.adds_key_later) {
      connection_.execute(fmt::format("ALTER TABLE {} ADD PRIMARY KEY ({})", dialect_.table(name_),
                                      dialect_.quote_all(plan_.primary_key)));
    }
    if (!traits_.ddl_commits) index_new_history();
    // A history table has no primary key that would catch a duplicate.
    if (has_keyed_history())
      StagedRows(connection_, spec_, table_, name_, name_).check_staged_keys();
  }

  void index_new_history() {
    if (plan_.action != Action::kKeep && has_keyed_history())
      execute_if_any(dialect_.index_current(name_, key_columns(), spec_.validity[1]));
  }

  void finish_staging(StagedRows& staged) {
    parse_staged(connection_, staging_, layout_.columns);

    const std::string sql =
        dialect_.prepare_staging(staging_, may_repeat_keys() ? key_columns() : Schema{});
    if (!sql.empty()) connection_.stage(sql);
    if (compared_) staged.settle_deletes(compared_->has_null_keys);
    if (!rejected_keys_) return;
    WireSchema key;
    for (const std::string& name : spec_.key)
      key.push_back(*std::ranges::find(layout_.columns, name, &WireColumn::name));
    const TableName spared = staged.new_temporary();
    stage_batch(connection_, spared, key, rejected_keys_);
    staged.spare(spared);
  }

  Schema key_columns() const {
    Schema key;
    for (const std::string& name : spec_.key) key.push_back(*find_column(spec_.columns, name));
    return key;
  }

  void execute_if_any(const std::string& sql) {
    if (!sql.empty()) connection_.execute(sql);
  }

  // Creates, recreates or alters the table. Returns the row count of a table that it drops.
  std::int64_t change_table() {
    if (plan_.action == Action::kKeep) {
      alter_table(connection_, name_, plan_);
      if (traits_.ddl_commits) finish_ddl();
      if (table_.key.empty() && rule_.one_row_per_key()) connection_.allow_changes(name_);
      execute_if_any(dialect_.prepare_target(name_, spec_.columns[0].name));
      return 0;
    }
    std::int64_t dropped = 0;
    if (plan_.action == Action::kRecreate) {
      const TableName old = replaced_.value_or(name_);
      context_.warn(
          fmt::format("table {} is recreated, since its columns or key differ. Its indexes, "
                      "foreign keys, triggers and grants are not kept.",
                      to_string(old)));
      dropped = connection_.count("SELECT COUNT(*) FROM " + dialect_.table(old));
      if (!replaced_) connection_.execute("DROP TABLE " + dialect_.table(old));
    }
    create_table(plan_.primary_key);
    return dropped;
  }

  // The target's own key, such as a serial id, identifies the row and is never reset.
  std::vector<StoredColumn> resettable_columns() const {
    if (rule_.on_match != WriteRule::OnMatch::kRewrite) return {};
    std::vector<StoredColumn> columns = plan_.unread;
    std::erase_if(columns,
                  [this](const StoredColumn& column) { return contains(table_.key, column.name); });
    return columns;
  }

  SqlConnection& connection_;
  const WriteDialect& dialect_;
  const LoadTraits& traits_;
  Context context_;
  TableName name_;
  std::optional<TableName> replaced_;  // The table that name_ is built to replace.
  NameRules rules_;
  TablePlan plan_;
  TableInfo table_;
  LoadSpec spec_;
  TableName staging_;
  std::shared_ptr<LinkedLoads> linked_;
  std::optional<RejectsTable> rejects_;
  std::vector<Reject> rejected_;
  Batch rejected_keys_;
  std::optional<ShortRead> overlap_;  // It waits to see whether any other read follows.
  std::optional<StagedRows> staged_;
  std::optional<RuleSteps> steps_;

  LoadLayout layout_;
  WriteRule rule_;                    // The spec's rule, adjusted to the table.
  std::optional<Compared> compared_;  // Set if only the differences were staged.
  std::optional<Instant> version_time_;
  bool direct_ = false;
  bool started_ = false;
  bool is_enlisted_ = false;
  std::int64_t rows_ = 0;
  std::int64_t overlap_rows_ = 0;
};

}  // namespace

std::unique_ptr<Load> prepare_sql_load(SqlConnection& connection, Context context,
                                       LoadTarget target, const LoadSpec& spec,
                                       std::shared_ptr<LinkedLoads> linked) {
  if (target.table) rename_columns(*target.table, spec);
  if (!linked) linked = std::make_shared<LinkedLoads>();
  return std::make_unique<SqlLoad>(connection, std::move(context), target, spec, std::move(linked));
}

}  // namespace floodmark
