#include "connectors/cratedb/load.h"

#include "connectors/cratedb/diff.h"
#include "connectors/cratedb/types.h"
#include "sql/write/table_plan.h"

namespace floodmark::cratedb {
namespace {

constexpr std::string_view kStagingSettings =
    " CLUSTERED INTO 1 SHARDS WITH (refresh_interval = 0)";

// Gives the batch that was already taken, and then the rest.
class Resumed : public BatchStream {
 public:
  explicit Resumed(BatchStream& rest) : rest_(rest) {
    while ((first_ = rest.next()) && first_->num_rows() == 0) {
    }
  }
  bool is_empty() const { return !first_; }
  Batch next() override { return first_ ? std::exchange(first_, nullptr) : rest_.next(); }

 private:
  BatchStream& rest_;
  Batch first_;
};

class CrateLoad : public Load {
 public:
  CrateLoad(Session& session, const TableName& target, const std::optional<Definition>& stored,
            LoadSpec spec, PendingCommit& pending)
      : session_(session),
        target_(target),
        stored_(stored),
        spec_(std::move(spec)),
        pending_(pending) {
    check_spec();

    const TablePlan plan = plan_table(
        [](const Column& column) { return stored_type(column.type); }, {}, target,
        stored && !spec_.erase_old_values ? std::optional(stored->info) : std::nullopt, spec_);
    pending_.creates = plan.action != TablePlan::Action::kKeep;
    pending_.empties = !pending_.creates &&
                       (spec_.start_over || spec_.rule.remove == WriteRule::Remove::kEverything);
    adopt_types(plan);
    pending_.creates ? plan_creation(plan) : plan_changes(plan);
    pending_.columns = names_of(columns_);
    std::set<std::string> lowered;
    for (const std::string& name : pending_.columns) {
      if (!lowered.insert(lower(name)).second)
        refuse(
            "{} would have two columns named \"{}\" but for their letter case. Rename one in "
            "--select.",
            to_string(target_), name);
    }
    layout_ = {.columns = typed(spec_.columns), .changes = plan.changes};
    if (pending_.creates) layout_.creates = creation_of(target);
    const bool must_pick =
        spec_.rule.one_row_per_key() && !spec_.key.empty() && !spec_.key_is_declared;
    is_direct_ = (starts_empty() || (!spec_.rule.one_row_per_key() && key_.empty())) &&
                 !must_pick && spec_.stores_every_column() && spec_.validity.empty();
  }

  const LoadLayout& layout() const override { return layout_; }
  std::optional<Instant> version_time() const override {
    return diff_ ? diff_->version_time() : std::nullopt;
  }

  void write(BatchStream& rows, ReadKind read_kind) override {
    if (!is_direct_ || (read_kind == ReadKind::kOverlap && !starts_empty()))
      return diff().write(rows, read_kind);
    direct_rows_ += stage(spec_.columns, rows);
  }

  RowCounts apply() override {
    if (stored_) {
      session_.refresh(target_);
      pending_.rows_before = session_.count_rows(target_);
    }
    RowCounts counts{direct_rows_, direct_rows_};
    if (diff_ || !is_direct_) {
      counts += diff().apply(starts_empty() ? nullptr : &stored_.value());
      stage(columns_, *diff().new_rows());
      stage_gone(*diff().gone_ids());
    }
    if (starts_empty()) {
      counts.deleted = pending_.rows_before;
      check_delete_limit(spec_.max_deletes, counts.deleted - counts.inserted, counts.deleted,
                         to_string(target_));
    }
    if (!pending_.changes_nothing()) session_.refresh(staging());
    if (has_generated_key_ && !starts_empty() && pending_.new_rows > 0) check_keys_are_new();
    return counts;
  }

 private:
  bool starts_empty() const { return pending_.creates || pending_.empties; }

  void check_spec() {
    if (spec_.erase_old_values && stored_ && !spec_.start_over)
      refuse(
          "table {} holds values that are now masked or left out, and its files would keep them. "
          "Reload it with --full-refresh, which drops it.",
          to_string(target_));
    if (spec_.validity.empty()) return;
    if (spec_.versions || spec_.version_time)
      refuse(
          "scd2 from a log dates its versions in microseconds, and CrateDB keeps only "
          "milliseconds. Use cdc, or scd2 by comparison.");
    Instant now = Instant::now();
    now.nanos -= now.nanos % 1'000'000;
    spec_.version_time = now;
  }

  // A text column takes a binary value as its hex digits.
  void adopt_types(const TablePlan& plan) {
    for (std::size_t i = 0; i < plan.loaded.size(); ++i) {
      Column& column = spec_.columns[i];
      const bool is_hex = column.type.kind == kBinary && plan.loaded[i].type.kind == kText;
      column.type = is_hex ? stored_type(column.type) : plan.loaded[i].type;

      if (!is_writable(column.type))
        refuse(
            "column \"{}\" of {} is of the type {}, in which CrateDB may change a value. Load it "
            "into a text column.",
            column.name, to_string(target_), column.type.native.name);
    }
  }

  // A text with an index takes only 32,766 bytes, so only keys and cursors get one.
  std::string definition_of(const Column& column) const {
    const bool is_looked_up = contains(spec_.key, column.name) ||
                              (spec_.cursor && spec_.cursor->expression == column.name);
    const bool is_kept =
        !pending_.creates &&
        std::ranges::count(stored_.value().info.columns, column.name, &StoredColumn::name) > 0;
    const bool is_long =
        is_kept && column.type.native.name == "text" && !contains(retyped_, column.name)
            ? contains(stored_.value().long_texts, column.name)
            : !is_looked_up;
    return column.type.native.name + (column.type.native.name == "text" && is_long
                                          ? " INDEX OFF STORAGE WITH (columnstore = false)"
                                          : "");
  }

  void plan_creation(const TablePlan& plan) {
    columns_ = plan.added;
    key_ = plan.primary_key;
    if (stored_ && std::ranges::any_of(
                       Names{"PARTITIONED BY", " GENERATED ", " DEFAULT ", " CHECK("},
                       [this](const std::string& word) { return contains(stored_->sql, word); }))
      session_.context().warn(fmt::format(
          "table {} is recreated, without its partitions, defaults, checks and generated columns.",
          to_string(target_)));
  }

  void plan_widening(const Widening& widening) {
    const Definition& stored = stored_.value();
    const StoredColumn& column =
        *std::ranges::find(stored.info.columns, widening.column, &StoredColumn::name);
    if (column.required || !column.default_sql.empty() || stored.is_referred_to(column.name) ||
        widening.from.is_dated() ||
        (widening.to.kind == kText && widening.from.kind > kInteger && widening.from.kind != kText))
      refuse(
          "column \"{}\" of {} must become {}, which CrateDB cannot do to it. Convert it with "
          "--columns, "
          "or rebuild the table with --full-refresh.",
          widening.column, to_string(target_), widening.to.native.name);
    retyped_.push_back(widening.column);
    pending_.widened.emplace_back(widening.column, definition_of({widening.column, widening.to}));
  }

  // A column that is not written keeps its value under a key, and otherwise gets its default.
  void plan_changes(const TablePlan& plan) {
    const TableInfo& table = stored_.value().info;
    Names unwritten;
    for (const StoredColumn& column : table.columns) {
      const Column* loaded = find_column(spec_.columns, column.name);
      if (column.generated) continue;
      if (loaded == nullptr && (!is_writable(column.type) || !column.default_sql.empty())) {
        unwritten.push_back(column.name);
        continue;
      }
      columns_.push_back(loaded != nullptr ? *loaded : Column{column.name, column.type});
      if (contains(table.key, column.name)) key_.push_back(column.name);
    }
    const auto is_in_key = [&table](const std::string& name) { return contains(table.key, name); };
    const bool key_has_default = std::ranges::any_of(unwritten, is_in_key);
    // ON CONFLICT cannot set a column from which a partition is generated.
    has_generated_key_ =
        !key_has_default &&
        std::ranges::any_of(std::views::keys(stored_.value().generated), is_in_key);
    if (key_has_default || has_generated_key_) key_.clear();
    if (!key_.empty()) pending_.key = table.key;
    const bool keeps_others = spec_.rule.on_match == WriteRule::OnMatch::kUpdate ||
                              spec_.rule.keeps_history() ||
                              (key_has_default && spec_.rule.updates());
    if (!unwritten.empty() && key_.empty() && !starts_empty() && keeps_others)
      refuse(
          "a row of {} can change only by being written again, and would then lose its value of "
          "\"{}\". Load that column too, or give the table a primary key among the columns loaded.",
          to_string(target_), unwritten[0]);
    std::ranges::for_each(plan.widened, std::bind_front(&CrateLoad::plan_widening, this));
    for (const Column& column : plan.added) {
      columns_.push_back(column);
      pending_.added.emplace_back(column.name, definition_of(column));
    }
  }

  // A staging table has the target's constraints, so that a bad row fails before anything changes.
  std::string creation_of(const TableName& name) const {
    Names parts;
    for (const Column& column : columns_) {
      const bool is_required =
          !pending_.creates &&
          std::ranges::any_of(stored_.value().info.columns, [&column](const StoredColumn& each) {
            return each.name == column.name && each.required;
          });
      parts.push_back(fmt::format("{} {}{}", dialect().quote(column.name), definition_of(column),
                                  is_required ? " NOT NULL" : ""));
    }
    if (!pending_.creates) parts.push_back(fmt::format("{} bigint", kRowColumn));
    Names present = names_of(columns_);
    const auto can_have = [&](const std::string& sql) {
      return std::ranges::none_of(stored_.value().info.columns, [&](const StoredColumn& each) {
        return !contains(present, each.name) && contains(sql, dialect().quote(each.name));
      });
    };
    if (!pending_.creates) {
      for (const auto& [column, definition] : stored_.value().generated) {
        if (!can_have(definition) || contains(definition, " AS (")) continue;
        parts.push_back(dialect().quote(column) + " " + definition);
        present.push_back(column);
      }
      std::ranges::copy_if(stored_.value().checks, std::back_inserter(parts), can_have);
    }
    const Names& key = has_generated_key_ ? stored_.value().info.key : key_;
    if (!key.empty() && is_within(key, present))
      parts.push_back("PRIMARY KEY (" + dialect().quote_all(key) + ")");
    return fmt::format("CREATE TABLE {} ({}){}", dialect().table(name), join(parts),
                       pending_.creates ? "" : kStagingSettings);
  }

  TableName staging() {
    TableName name = pending_.table(target_, "new");
    if (!std::exchange(has_staging_, true)) session_.run(creation_of(name));
    return name;
  }

  std::int64_t stage(const Schema& columns, BatchStream& given) {
    Resumed rows(given);
    if (rows.is_empty()) return 0;
    const std::int64_t count = session_.write(
        staging(), columns, rows, pending_.creates ? "" : kRowColumn, pending_.new_rows);
    pending_.new_rows += count;
    return count;
  }

  void stage_gone(BatchStream& given) {
    Resumed ids(given);
    if (ids.is_empty()) return;
    const TableName gone = pending_.table(target_, "gone");
    session_.run(fmt::format("CREATE TABLE {} (id text, {} bigint){}", dialect().table(gone),
                             kRowColumn, kStagingSettings));
    pending_.gone_rows = session_.write(gone, {{"id", type_named("text")}}, ids, kRowColumn);
    session_.refresh(gone);
  }

  // Only CrateDB can compute a generated key.
  void check_keys_are_new() {
    const Names& key = stored_.value().info.key;
    const std::string gone = fmt::format("t._id NOT IN (SELECT id FROM {})",
                                         dialect().table(pending_.table(target_, "gone")));
    Names equal;
    for (const std::string& name : key)
      equal.push_back(fmt::format("t.{0} = n.{0}", dialect().quote(name)));
    if (session_.count(fmt::format("SELECT count(*) FROM {} t JOIN {} n ON {}{}",
                                   dialect().table(target_), dialect().table(staging()),
                                   all_of(equal), where(pending_.gone_rows > 0 ? gone : ""))) > 0)
      fail(ErrorKind::kData, "table {} would have two rows with one primary key, ({}). Use merge.",
           to_string(target_), join(key));
  }

  Diff& diff() { return diff_ ? *diff_ : diff_.emplace(session_, target_, columns_, key_, spec_); }

  Session& session_;
  const TableName& target_;
  const std::optional<Definition>& stored_;
  LoadSpec spec_;
  PendingCommit& pending_;
  Schema columns_;  // Those that are written.
  Names key_;       // The primary key's columns but the generated ones, if all those are written.
  Names retyped_;
  LoadLayout layout_;
  std::optional<Diff> diff_;
  bool has_generated_key_ = false;
  bool is_direct_ = false;
  bool has_staging_ = false;
  std::int64_t direct_rows_ = 0;
};

}  // namespace

std::unique_ptr<Load> prepare_load(Session& session, const TableName& target,
                                   const std::optional<Definition>& stored, const LoadSpec& spec,
                                   PendingCommit& pending) {
  return std::make_unique<CrateLoad>(session, target, stored, spec, pending);
}

}  // namespace floodmark::cratedb
