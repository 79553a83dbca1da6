#include "sql/write/sql_load.h"

#include "base/failure.h"
#include "data/prefetch.h"
#include "data/time_text.h"
#include "sql/state/state_table.h"
#include "sql/write/changed_rows.h"
#include "sql/write/shared_parts.h"
#include "sql/write/staged_rows.h"
#include "sql/write/table_changes.h"
#include "sql/write/written_rows.h"

namespace floodmark {
namespace {

using Action = TablePlan::Action;
using OnMatch = WriteRule::OnMatch;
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
  return
      [&connection, key, schema = target.name.schema, rules = target.rules](const Column& column) {
        return connection.column_type(column.type, schema,
                                      names_within({column.name}, key, rules) ? key.size() : 0);
      };
}

// What ChangedRows found in the target table.
struct Compared {
  std::int64_t rows;
  bool has_null_keys;
};

class SqlLoad : public Load, DistributedLoad {
 public:
  SqlLoad(SqlConnection& connection, Context context, const LoadTarget& target,
          const LoadSpec& spec)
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
        staging_(dialect_.temporary(std::string(kStagingTable))) {
    for (std::size_t i = 0; i < spec.columns.size(); ++i) {
      layout_.columns.push_back(
          wire_column(spec.columns[i], plan_.loaded[i].type, traits_.takes_verbatim));
    }
    layout_.changes = plan_.changes;
    if (plan_.action != Action::kKeep) layout_.creates = create_statement(plan_.primary_key);
    // A table that cannot be dropped and filled in one transaction is built beside the old one.
    if (plan_.action == Action::kRecreate && traits_.ddl_commits)
      replaced_ = std::exchange(name_, {name_.schema, "_floodmark_new_" + short_name(name_)});
    adopt_stored_types(dialect_, name_, plan_.loaded, spec_);
    rule_ = effective_rule();
    check_references();
    direct_ = can_write_directly();
    layout_.wants_sorted = can_compare_streams();
    layout_.read_ahead = traits_.read_ahead;
  }

  const LoadLayout& layout() const override { return layout_; }
  std::optional<Instant> version_time() const override { return version_time_; }
  DistributedLoad* distributed() override { return traits_.takes_parts ? this : nullptr; }

  void write(BatchStream& rows, ReadKind read_kind) override {
    if (layout_.wants_sorted && write_differences(rows)) return;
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

  RowCounts apply() override {
    if (compared_ && !started_) {
      const std::int64_t replaced = rule_.remove == Remove::kEverything ? rows_ : 0;
      return {.read = rows_, .inserted = replaced, .deleted = replaced};
    }
    start();
    if (spec_.is_distributed) drop_parts(connection_, name_);
    if (direct_) return finish_direct();
    StagedRows staged(connection_, spec_, table_, name_, staging_);
    finish_staging(staged);
    const std::int64_t dropped = change_table();
    staged.complete_partial_rows();
    const std::int64_t held = spec_.max_deletes ? dropped + staged.count_rows() : 0;
    RowCounts counts{.read = rows_, .deleted = dropped};
    const std::int64_t gone =
        rule_.keeps_history() ? apply_history(staged, counts) : apply_current(staged, counts);
    check_delete_limit(spec_.max_deletes, gone, held, to_string(replaced_.value_or(name_)));
    if (!traits_.ddl_commits) index_new_history();
    version_time_ = staged.version_instant();
    staged.finish();
    connection_.drop_staging(staging_);
    if (replaced_) connection_.exchange(name_, *replaced_);
    return counts;
  }

 private:
  WriteRule effective_rule() const {
    if (plan_.action != Action::kKeep) return {};
    const WriteRule rule = spec_.start_over ? rule_of(kReplace) : spec_.rule;
    // Rows that a foreign key refers to cannot be deleted even briefly, so they are updated.
    const bool in_place = rule.remove == Remove::kEverything && !table_.references.empty() &&
                          !spec_.key.empty() && target_key_is_unique() && spec_.validity.empty();
    return in_place ? WriteRule{OnMatch::kRewrite, Remove::kUnmatched} : rule;
  }

  bool target_key_is_unique() const {
    return !table_.key.empty() && names_within(table_.key, spec_.key, rules_);
  }

  void check_references() {
    for (const Reference& reference : table_.references) {
      if (rule_.updates() && reference.follows_updates &&
          !names_within(reference.columns, spec_.key, rules_)) {
        refuse(
            "updating {} could change {}, through a foreign key on {}. Make that the "
            "--primary-key, or drop the foreign key's ON UPDATE action.",
            to_string(name_), reference.from_table, join(reference.columns));
      }
      if (!plan_.widened.empty() && connection_.definition_to_rebuild(name_)) {
        refuse(
            "column \"{}\" must widen to {}, which means recreating {} here, but {} refers to "
            "it. Widen it by hand.",
            plan_.widened[0].column, plan_.widened[0].to.native.name, to_string(name_),
            reference.from_table);
      }
    }
  }

  bool may_repeat_keys() const { return !spec_.key.empty() && spec_.rule.one_row_per_key(); }
  bool has_keyed_history() const { return !spec_.key.empty() && !spec_.validity.empty(); }

  bool can_write_directly() const {
    return plan_.action == Action::kCreate && spec_.stores_every_column() &&
           traits_.writes_in_transaction && (!spec_.is_distributed || spec_.validity.empty()) &&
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
           traits_.has_second_reader &&
           (rule_.needs_whole_read() ||
            (replaces && plan_.unread.empty() && target_key_is_unique())) &&
           plan_.added.empty() && plan_.widened.empty() && spec_.renames.empty() &&
           !table_.has_collations && std::ranges::all_of(layout_.columns, suits);
  }

  void write_rows(BatchStream& rows) {
    start();
    const WireSchema columns = written_columns();
    WrittenRows written(rows, columns, rows_);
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
    Prefetch held(reader->read(staged.select_current() + dialect_.order_by(key_columns(), "t"),
                               layout_.columns));
    ChangedRows changes(rows, held, layout_.columns, spec_.key, to_string(name_));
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
    for (WireColumn& column : columns) {
      if (!dialect_.writes_directly(column))
        column.type.native = dialect_.stored_type(Type::of(kText)).native;
    }
    for (const std::string& name : direct_ ? spec_.validity : Names{})
      columns.push_back({name, find_column(plan_.added, name)->type});
    if (!direct_)
      columns.insert(columns.begin(),
                     {std::string(kRowNumber), dialect_.stored_type(Type::integer(64))});
    return columns;
  }

  std::string create_statement(const Names& key) const {
    return fmt::format("CREATE TABLE {} ({})", dialect_.table(name_),
                       column_definitions(dialect_, plan_.added, key));
  }

  void create_table(const Names& key) {
    connection_.ensure_schema(name_.schema);
    if (replaced_) connection_.execute("DROP TABLE IF EXISTS " + dialect_.table(name_));
    connection_.execute(create_statement(key));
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
    Schema columns;
    for (const WireColumn& column : written_columns())
      columns.push_back({column.name, column.type});
    if (traits_.ddl_commits) connection_.ensure_schema(name_.schema);
    connection_.stage(fmt::format("{} ({})", dialect_.create_staging(staging_),
                                  column_definitions(dialect_, columns, {})));
  }

  RowCounts finish_direct() {
    if (!plan_.primary_key.empty() && traits_.adds_key_later) {
      connection_.execute(fmt::format("ALTER TABLE {} ADD PRIMARY KEY ({})", dialect_.table(name_),
                                      dialect_.quote_all(plan_.primary_key)));
    }
    if (!traits_.ddl_commits) index_new_history();
    // A history table has no primary key that would catch a duplicate.
    if (has_keyed_history())
      StagedRows(connection_, spec_, table_, name_, name_).check_staged_keys();
    return {.read = rows_, .inserted = rows_};
  }

  void index_new_history() {
    if (plan_.action != Action::kKeep && has_keyed_history())
      execute_if_any(dialect_.index_current(name_, key_columns(), spec_.validity[1]));
  }

  void finish_staging(StagedRows& staged) {
    Names casts;
    for (const WireColumn& column : layout_.columns) {
      if (dialect_.writes_directly(column)) continue;
      const std::string name = dialect_.quote(column.name);
      casts.push_back(fmt::format("ALTER COLUMN {} TYPE {} USING {}", name, column.type.native.name,
                                  dialect_.convert(name, Type::of(kText), column.type)));
    }
    if (!casts.empty())
      connection_.execute(fmt::format("ALTER TABLE {} {}", dialect_.table(staging_), join(casts)));

    const std::string sql =
        dialect_.prepare_staging(staging_, may_repeat_keys() ? key_columns() : Schema{});
    if (!sql.empty()) connection_.stage(sql);
    if (compared_) staged.settle_deletes(compared_->has_null_keys);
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
      execute_if_any(dialect_.prepare_target(name_, spec_.columns[0].name));
      return 0;
    }
    std::int64_t dropped = 0;
    if (plan_.action == Action::kRecreate) {
      const TableName old = replaced_.value_or(name_);
      context_.warn(
          fmt::format("table {} is recreated, since its columns or key differ. Its indexes, "
                      "triggers and grants are not kept.",
                      to_string(old)));
      dropped = connection_.count("SELECT COUNT(*) FROM " + dialect_.table(old));
      if (!replaced_) connection_.execute("DROP TABLE " + dialect_.table(old));
    }
    create_table(plan_.primary_key);
    return dropped;
  }

  void drop_repeated_keys(StagedRows& staged) {
    const std::int64_t dropped = may_repeat_keys() ? staged.drop_repeated_keys() : 0;
    // A strategy that matches by key is expected to keep one row for each, so it needs no warning.
    if (dropped > 0 && !spec_.has_changes() && !spec_.rule.updates() && !spec_.rule.keeps_history())
      warn_of_repeated_keys(context_, dropped, spec_.key);
  }

  // These three return the number of rows that are gone for good, rather than written again.

  std::int64_t apply_current(StagedRows& staged, RowCounts& counts) {
    if (compared_ && rule_.remove == Remove::kEverything)
      return apply_replacement(staged, counts, compared_->rows);
    const bool keyed = may_repeat_keys() && plan_.action == Action::kKeep;
    if (keyed && rule_.on_match != OnMatch::kNothing && !target_key_is_unique())
      staged.check_target_keys();
    std::int64_t gone = 0;
    if (keyed && rule_.on_match == OnMatch::kDelete) counts.deleted += staged.delete_matched();
    switch (rule_.remove) {
      case Remove::kNothing: break;
      case Remove::kUnmatched:
        counts.deleted += gone =
            spec_.soft_delete ? staged.soft_delete_unmatched() : staged.delete_unmatched();
        break;
      case Remove::kCursorValues: counts.deleted += gone = staged.delete_cursor_values(); break;
      case Remove::kEverything:
        if (keyed && spec_.max_deletes) gone = staged.count_unstaged();
        counts.deleted += staged.delete_all();
    }
    drop_repeated_keys(staged);
    if (spec_.has_changes() && !compared_) {
      const std::int64_t deleted = staged.delete_unmatched();
      counts.deleted += deleted;
      gone += deleted;
    }
    if (rule_.updates()) {
      counts.updated = staged.update_changed(
          rule_.on_match == OnMatch::kRewrite ? resettable_columns() : std::vector<StoredColumn>{});
      counts.inserted = staged.insert_unmatched();
    } else {
      if (!rule_.one_row_per_key() && plan_.action == Action::kKeep && overlap_rows_ > 0)
        staged.drop_existing(overlap_rows_);
      counts.inserted = staged.insert_all();
    }
    return keyed ? gone : std::max<std::int64_t>(0, counts.deleted - counts.inserted);
  }

  // An unchanged row counts as deleted and inserted, as in any other replace.
  std::int64_t apply_replacement(StagedRows& staged, RowCounts& counts, std::int64_t held) {
    const std::int64_t gone = staged.delete_unmatched();
    const std::int64_t kept = held - gone - staged.delete_matched();
    counts.deleted = held;
    counts.inserted = kept + staged.insert_all();
    return gone;
  }

  std::int64_t apply_history(StagedRows& staged, RowCounts& counts) {
    if (spec_.versions) return (counts += staged.apply_logged_versions()).deleted;
    drop_repeated_keys(staged);
    if (spec_.key.empty()) {
      counts.deleted = staged.retire_unmatched();
      staged.drop_existing(rows_);
      counts.inserted = staged.insert_all();
    } else {
      staged.check_target_keys();
      counts.deleted = staged.retire_unmatched();
      counts.updated = staged.retire_changed();
      counts.inserted = staged.insert_unmatched() - counts.updated;
    }
    return counts.deleted;
  }

  // The target's own key, such as a serial id, identifies the row and is never reset.
  std::vector<StoredColumn> resettable_columns() const {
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

  LoadLayout layout_;
  WriteRule rule_;                    // The spec's rule, adjusted to the table.
  std::optional<Compared> compared_;  // Set if only the differences were staged.
  std::optional<Instant> version_time_;
  bool direct_ = false;
  bool started_ = false;
  std::int64_t rows_ = 0;
  std::int64_t overlap_rows_ = 0;
};

}  // namespace

std::unique_ptr<Load> prepare_sql_load(SqlConnection& connection, Context context,
                                       LoadTarget target, const LoadSpec& spec) {
  if (target.table) rename_columns(*target.table, spec);
  return std::make_unique<SqlLoad>(connection, std::move(context), target, spec);
}

}  // namespace floodmark
