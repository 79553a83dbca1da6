#include "connectors/clickhouse/load.h"

#include "base/failure.h"
#include "connectors/clickhouse/arrow_insert.h"
#include "connectors/clickhouse/read_plan.h"
#include "connectors/clickhouse/types.h"
#include "sql/write/staged_rows.h"
#include "sql/write/table_changes.h"
#include "sql/write/written_rows.h"

namespace floodmark::clickhouse {
namespace {

using Action = TablePlan::Action;
using Remove = WriteRule::Remove;

// Key columns are not Nullable, since the table is sorted by them.
TablePlan plan_for(const LoadTarget& target, const LoadSpec& spec) {
  const auto stored = [&](const Column& column) {
    if (!target.table || spec.start_over)
      return stored_type(column.type,
                         spec.rule.one_row_per_key() && contains(spec.key, column.name));
    const auto held = std::ranges::find(target.table->columns, column.name, &StoredColumn::name);
    const bool exists = held != target.table->columns.end();
    // The older rows of a new column are NULL, which an array cannot be.
    Type fresh =
        stored_type(column.type.is_nested() && !exists ? Type::of(kJson) : column.type, false);
    if (fresh.is_nested()) return fresh;
    const std::string name = inner_name(fresh);
    if (exists && inner_name(held->type) == name) return held->type;
    return parse_type(!exists || is_nullable(held->type) ? "Nullable(" + name + ")" : name);
  };
  return plan_table(stored, target.rules, target.name, target.table, spec);
}

class ClickHouseLoad : public Load {
 public:
  ClickHouseLoad(Session& session, const LoadTarget& target, const Replication& replication,
                 LoadSpec spec, const std::string& prefix, std::optional<PendingCommit>& pending)
      : session_(session),
        target_(target),
        replication_(replication),
        spec_(std::move(spec)),
        plan_(plan_for(target, spec_)),
        result_(pending),
        pending_{.prefix = prefix,
                 .replaces = plan_.action != Action::kKeep || spec_.start_over ||
                             spec_.rule.remove == Remove::kEverything,
                 .columns = names_of(stored_columns())},
        table_(sql_.table(target.name)),
        rows_(table("rows")),
        new_(table("new")) {
    for (std::size_t i = 0; i < spec_.columns.size(); ++i)
      layout_.columns.push_back(
          {spec_.columns[i].name, arriving_type(spec_.columns[i].type, plan_.loaded[i].type)});
    layout_.changes = plan_.changes;
    layout_.read_ahead = kReadFarAhead;
    if (plan_.action != Action::kKeep) layout_.creates = create_statement(table_);
    if (spec_.rule.on_match == WriteRule::OnMatch::kUpdate && !pending_.replaces)
      kept_ = plan_.unread;
    if (!kept_.empty()) new_ = table("changed");
    if (target.table) check_table();
    adopt_stored_types(sql_, target.name, plan_.loaded, spec_);
    is_direct_ =
        spec_.stores_every_column() && pending_.replaces && (!is_keyed() || spec_.key_is_declared);
  }

  const LoadLayout& layout() const override { return layout_; }

  void write(BatchStream& rows, ReadKind read_kind) override {
    start();
    WireSchema columns = layout_.columns;
    if (!is_direct_) columns.insert(columns.begin(), {std::string(kRowNumber), Type::integer(64)});
    WrittenRows written(rows, columns, counts_.read);
    if (!is_direct_) written.add_numbers();
    insert_arrow(session_, pending_.table(target_.name, is_direct_ ? "new" : "rows"),
                 is_direct_ ? plan_.loaded : numbered(), columns, written);
    if (read_kind == ReadKind::kOverlap) overlap_rows_ = counts_.read;
  }

  RowCounts apply() override {
    start();
    if (spec_.key_is_declared && is_keyed()) check_unique(is_direct_ ? new_ : rows_, false);
    if (pending_.replaces) {
      finish_table();
      if (!pending_.swaps_table(replication_)) alter(table_);
    } else {
      alter(table_);
      pending_.rows_before = count(table_);
      if (!spec_.partial.columns.empty()) complete_partial_rows();
      if (spec_.soft_delete && (spec_.rule.needs_whole_read() || spec_.has_changes()))
        stage_soft_deletes();
      spec_.rule.one_row_per_key() ? find_diff() : find_new_rows();
      stamped_.updated = -stamped_.inserted - stamped_.deleted;
      counts_ += stamped_;
    }
    if (pending_.replaces || counts_.inserted + counts_.updated + counts_.deleted > 0)
      result_ = pending_;
    return counts_;
  }

 private:
  std::string table(const std::string& part) const {
    return sql_.table(pending_.table(target_.name, part));
  }
  bool is_keyed() const { return spec_.rule.one_row_per_key() && !spec_.key.empty(); }
  std::int64_t count(const std::string& rows) {
    return session_.count("SELECT count() FROM " + rows);
  }
  std::string filtered(const std::string& rows, const std::string& condition) const {
    return fmt::format("(SELECT * FROM {}{})", rows, where(condition));
  }

  Schema stored_columns() const {
    return {plan_.loaded.begin(),
            plan_.loaded.begin() + static_cast<std::ptrdiff_t>(spec_.stored_count())};
  }

  Schema numbered() const {
    Schema columns = plan_.loaded;
    columns.insert(columns.begin(), {std::string(kRowNumber), parse_type("Int64")});
    return columns;
  }

  std::string create_statement(const std::string& name) const {
    return fmt::format("CREATE TABLE {} ({}) ENGINE = {} ORDER BY ({})", name,
                       column_definitions(sql_, plan_.added, {}), replication_.engine(),
                       sql_.quote_all(plan_.primary_key));
  }

  void create_plain(const std::string& name, const Schema& columns, Names others = {}) {
    others.insert(others.begin(), column_definitions(sql_, columns, {}));
    session_.execute(fmt::format("CREATE TABLE {} ({}) ENGINE = {} ORDER BY ()", name, join(others),
                                 replication_.engine()));
  }

  // The copy omits the table's Keeper path, which would make it another replica.
  std::string create_copy() {
    std::string create = fmt::format("CREATE TABLE {} AS {}", new_, table_);
    if (!replication_.copies_rows()) return create;
    const std::string engine = table_property(
        R"(replaceRegexpOne(engine_full, '^Replicated(\\w+)\\(\'[^\']*\', \'[^\']*\'(, )?', '\\1('))");
    return fmt::format("{} ENGINE = {}{}", create,
                       pending_.swaps_table(replication_) ? "Replicated" : "", engine);
  }

  std::string table_property(const std::string& expression) {
    return session_.strings("SELECT " + expression + from_system("tables", target_.name)).at(0);
  }

  void check_table() {
    const std::string name = to_string(target_.name);
    if (plan_.action == Action::kRecreate && !pending_.swaps_table(replication_))
      refuse(
          "table {} must be recreated, since its columns or key differ, and floodmark reaches only "
          "one of its replicas. Recreate it ON CLUSTER, with the columns that --dry-run shows for "
          "a new table.",
          name);
    for (const auto& [column, from, to] : plan_.widened) {
      if (from.is_number() && spec_.rule.one_row_per_key() && contains(spec_.key, column))
        refuse(
            "column \"{0}\" must widen to {1}, and ClickHouse cannot change the type of the key of "
            "{2}. Reload it with --full-refresh, and leave room with --columns "
            "'{0}:decimal(38,18)' or the like.",
            column, to.native.name, name);
    }
    const bool reads_table = spec_.rule.one_row_per_key() || spec_.cursor || spec_.start_over;
    if (reads_table && hides_rows(session_.connection(), target_.name))
      refuse(
          "a row policy hides rows of {} from this user, so the load could double or delete them. "
          "Load as a user who sees every row.",
          name);
    if (!spec_.erase_old_values) return;
    if (!pending_.replaces)
      refuse("the old values would stay in the parts of {}. Reload it with --full-refresh.", name);
    const std::string views = table_property(
        "arrayStringConcat(arrayMap((d, t) -> d || '.' || t, dependencies_database, "
        "dependencies_table), ', ')");
    if (!views.empty())
      refuse(
          "the old values of {} would stay in the rows of the materialized view {}. Drop the view "
          "and its rows, and create it again after this run.",
          name, views);
  }

  void alter(const std::string& name) {
    Names changes;
    for (const Column& column : plan_.added)
      changes.push_back("ADD COLUMN " + column_definitions(sql_, {column}, {}));
    for (const Widening& widening : plan_.widened)
      changes.push_back("MODIFY COLUMN " +
                        column_definitions(sql_, {{widening.column, widening.to}}, {}));
    if (!changes.empty()) session_.execute(fmt::format("ALTER TABLE {} {}", name, join(changes)));
  }

  void start() {
    if (std::exchange(started_, true)) return;
    const std::string& database = target_.name.schema;
    if (session_.query("SELECT 1 FROM system.databases WHERE name = " + text(database)).empty())
      session_.execute("CREATE DATABASE IF NOT EXISTS " + sql_.quote(database));
    if (!is_direct_) create_plain(rows_, numbered());
    if (!pending_.replaces) return create_plain(new_, stored_columns());
    session_.execute(plan_.action == Action::kKeep ? create_copy() : create_statement(new_));
    if (plan_.action == Action::kKeep) alter(new_);
  }

  void check_unique(const std::string& rows, bool is_held) {
    Names shown;
    for (const std::string& name : spec_.key) shown.push_back("toString(" + sql_.quote(name) + ")");
    for (const Row& row :
         session_.query(fmt::format("SELECT {} FROM {} GROUP BY {} HAVING count() > 1 LIMIT 1",
                                    join(shown), rows, sql_.quote_all(spec_.key)))) {
      for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = cell(row, i);
      is_held ? fail_held_twice(to_string(target_.name), spec_.key, shown)
              : fail_read_twice(spec_.key, shown);
    }
  }

  // Selects each key's row with the highest cursor, or else its last row.
  std::string latest_rows() {
    if (!is_keyed() || spec_.key_is_declared) return rows_;
    std::string order;
    if (spec_.cursor) {
      const std::string cursor = sql_.quote(spec_.cursor->expression);
      order = fmt::format("{}, {} DESC, ", sql_.is_unset(cursor, *spec_.cursor),
                          sql_.comparable(cursor, *spec_.cursor));
    }
    std::string rows = fmt::format("(SELECT * FROM {} ORDER BY {}{} DESC LIMIT 1 BY {})", rows_,
                                   order, kRowNumber, sql_.quote_all(spec_.key));
    const bool expects_repeats = spec_.rule.updates() || spec_.has_changes();
    if (const std::int64_t dropped = expects_repeats ? 0 : counts_.read - count(rows); dropped > 0)
      warn_of_repeated_keys(session_.connection().context(), dropped, spec_.key);
    return rows;
  }

  std::string is_delete() const {
    return fmt::format("ifNull({}, false)", sql_.quote(spec_.columns.back().name));
  }
  std::string rows_to_keep() {
    return spec_.has_changes() ? filtered(latest_rows(), "NOT " + is_delete()) : latest_rows();
  }

  void add_new(const std::string& rows) {
    session_.execute(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", new_,
                                 sql_.quote_all(pending_.columns), rows));
  }

  void finish_table() {
    if (!is_direct_) add_new(rows_to_keep());
    counts_.inserted = count(new_);
    if (!target_.table) return;
    counts_.deleted = count(table_);
    if (!spec_.max_deletes) return;
    const bool by_key = is_keyed() && plan_.action == Action::kKeep && plan_.widened.empty();
    const std::int64_t gone = by_key ? count(filtered(table_, "NOT " + is_among(spec_.key, new_)))
                                     : counts_.deleted - counts_.inserted;
    check_delete_limit(spec_.max_deletes, gone, counts_.deleted, to_string(target_.name));
  }

  // Replaces the rows that were read by a copy in which no cell is unsent.
  void complete_partial_rows() {
    const auto& [columns, latest_by] = spec_.partial;
    Names base_key;
    for (std::size_t i = 0; i < spec_.key.size(); ++i) base_key.push_back(base_key_column(i));
    const std::string partial = filtered(rows_, fmt::format("{} IS NOT NULL", kUnsentColumn));
    Names held;
    Names equal;
    for (std::size_t i = 0; i < spec_.key.size(); ++i) {
      held.push_back(fmt::format("{} AS _floodmark_key_{}", sql_.quote(spec_.key[i]), i));
      equal.push_back(fmt::format("t._floodmark_key_{} = s.{}", i, base_key[i]));
    }
    Names values;
    for (const Column& column : numbered()) {
      const auto place = std::ranges::find(columns, column.name) - columns.begin();
      const std::string own = sql_.quote_all({column.name}, "s");
      values.push_back(own);
      if (place == std::ssize(columns)) continue;
      held.push_back(fmt::format("{} AS _floodmark_held_{}", sql_.quote(column.name), place));
      values.back() = fmt::format("if(substring(s.{}, {}, 1) = '1', t._floodmark_held_{}, {})",
                                  kUnsentColumn, place + 1, place, own);
    }
    const std::string bases =
        fmt::format("(SELECT {0} FROM {1} WHERE ({2}) IN (SELECT {3} FROM {4}){5} LIMIT 1 BY {2})",
                    join(held), table_, sql_.quote_all(spec_.key), join(base_key), partial,
                    latest_by.empty() ? "" : " ORDER BY " + sql_.quote(latest_by) + " DESC");
    const std::string read = std::exchange(rows_, table("whole"));
    create_plain(rows_, numbered());
    session_.execute(fmt::format("INSERT INTO {} SELECT * FROM {} WHERE {} IS NULL", rows_, read,
                                 kUnsentColumn));
    session_.execute(fmt::format("INSERT INTO {} SELECT {} FROM {} AS s INNER JOIN {} AS t ON {}",
                                 rows_, join(values), partial, bases, all_of(equal)));
    if (spec_.soft_delete && !spec_.stamps_deletes())
      session_.execute(
          fmt::format("INSERT INTO {} SELECT {} FROM {} AS s LEFT ANTI JOIN {} AS t ON {} WHERE {}",
                      rows_, sql_.quote_all(names_of(numbered()), "s"), partial, bases,
                      all_of(equal), sql_.quote_all({spec_.soft_delete->flag}, "s")));
    if (count(rows_) != counts_.read) throw MissingBaseRow(to_string(target_.name));
  }

  // The rows that have vanished join those that were read, with their marks. They get the last
  // numbers, and so overrule the changes that delete them.
  void stage_soft_deletes() {
    const auto& [flag, time] = spec_.soft_delete.value();
    Names values = {std::to_string(counts_.read + 1)};
    for (std::size_t i = 0; i < plan_.loaded.size(); ++i) {
      const std::string& name = plan_.loaded[i].name;

      values.push_back(i >= spec_.stored_count()     ? "NULL"
                       : name == flag                ? (time ? sql_.literal(*time) : "true")
                       : spec_.stamps.contains(name) ? sql_.literal(spec_.stamps.at(name))
                                                     : sql_.quote(name));
    }
    const std::string live =
        filtered(table_, all_of({fmt::format(time ? fmt::runtime("{} IS NULL")
                                                  : fmt::runtime("NOT ifNull({}, false)"),
                                             sql_.quote(flag)),
                                 sql_.condition(spec_.scope)}));
    const std::string vanished = filtered(
        live, spec_.has_changes() ? is_among(spec_.key, filtered(latest_rows(), is_delete()))
                                  : "NOT " + is_among(spec_.key, rows_));
    if (time) {
      stamped_.deleted = count(vanished);
      stamped_.inserted = count(filtered(
          table_, sql_.quote(flag) + " IS NOT NULL AND " + is_among(spec_.key, rows_to_keep())));
      check_delete_limit(spec_.max_deletes, stamped_.deleted, count(live), to_string(target_.name));
    }
    session_.execute(
        fmt::format("INSERT INTO {} SELECT {} FROM {}", rows_, join(values), vanished));
    spec_.rule.remove = Remove::kNothing;
  }

  void find_new_rows() {
    add_new(filtered(rows_, fmt::format("{} > {}", kRowNumber, overlap_rows_)));
    if (overlap_rows_ > 0) {
      const std::string seen = filtered(rows_, fmt::format("{} <= {}", kRowNumber, overlap_rows_));
      const std::string held =
          spec_.cursor ? filtered(table_, is_among({spec_.cursor->expression}, seen)) : table_;
      const Names identity = spec_.identity.empty() ? spec_.compared_columns() : spec_.identity;
      add_new("(" + missing_rows(pending_.columns, identity, seen, held) + ")");
    }
    counts_.inserted = count(new_);
  }

  // Returns the condition for deletes other than by key, and adds its columns to the match.
  std::string unread_rows() {
    if (!spec_.rule.deletes()) return "0";
    Names& match = pending_.match;
    const auto use = [&match](const std::string& name) {
      if (!contains(match, name)) match.push_back(name);
    };
    for (const Comparison& comparison : spec_.scope) use(comparison.column.expression);
    std::string condition;
    if (spec_.rule.needs_whole_read()) {
      condition = "NOT " + is_among(spec_.key, rows_);
    } else {
      const Cursor& cursor = spec_.cursor.value();
      use(cursor.expression);
      condition = spec_.interval
                      ? sql_.condition(sql_.quote(cursor.expression), {cursor, spec_.interval})
                      : is_among({cursor.expression}, rows_);
    }
    return "ifNull(" + all_of({sql_.condition(spec_.scope), condition}) + ", 0)";
  }

  // ClickHouse replaces whole rows, so a changed row copies the columns that were not read. A new
  // row takes the table's defaults.
  void keep_other_columns(const std::string& matched) {
    const std::string read = std::exchange(new_, table("new"));
    Names definitions;
    Names kept;
    for (const StoredColumn& column : kept_) kept.push_back(column.name);
    // Computed columns are included, since a default may use them.
    for (const Row& column :
         session_.query("SELECT name, type, default_kind, default_expression" +
                        from_system("columns", target_.name) + " ORDER BY position")) {
      if (!contains(pending_.columns, cell(column, 0)))
        definitions.push_back(fmt::format("{} {} {} {}", sql_.quote(cell(column, 0)),
                                          cell(column, 1), cell(column, 2), cell(column, 3)));
    }
    create_plain(new_, stored_columns(), definitions);
    add_new(filtered(read, "NOT " + is_among(spec_.key, matched)));
    session_.execute(fmt::format(
        "INSERT INTO {} ({}, {}) SELECT {}, {} FROM {} AS t INNER JOIN {} AS s USING ({})", new_,
        sql_.quote_all(pending_.columns), sql_.quote_all(kept),
        sql_.quote_all(pending_.columns, "s"), sql_.quote_all(kept, "t"), matched, read,
        sql_.quote_all(spec_.key)));
    pending_.columns.insert(pending_.columns.end(), kept.begin(), kept.end());
  }

  void find_diff() {
    pending_.match = spec_.key;
    std::string unread = unread_rows();
    if (spec_.has_changes() && !spec_.soft_delete)
      unread += " OR " + is_among(spec_.key, filtered(latest_rows(), is_delete()));
    const std::string matched = is_keyed() ? filtered(table_, is_among(spec_.key, rows_)) : "";
    if (is_keyed()) check_unique(matched, true);
    const std::string hash = fingerprint(spec_.compared_columns());
    add_new(spec_.rule.updates()
                ? filtered(rows_to_keep(),
                           fmt::format("{0} NOT IN (SELECT {0} FROM {1})", hash, matched))
                : rows_to_keep());
    if (!kept_.empty()) keep_other_columns(matched);
    const std::string rewritten = is_keyed() ? is_among(spec_.key, new_) : "0";
    Schema match;
    for (const std::string& name : pending_.match)
      match.push_back(*find_column(plan_.loaded, name));
    create_plain(table("gone"), match);
    session_.execute(fmt::format("INSERT INTO {} SELECT {} FROM {} WHERE {} OR {}", table("gone"),
                                 sql_.quote_all(pending_.match), table_, rewritten, unread));
    const std::int64_t rewritten_rows = is_keyed() ? count(filtered(table("gone"), rewritten)) : 0;
    counts_.updated = spec_.rule.updates() ? rewritten_rows : 0;
    counts_.inserted = count(new_) - counts_.updated;
    counts_.deleted = count(table("gone")) - counts_.updated;
    if (!spec_.max_deletes) return;
    const std::int64_t gone =
        counts_.deleted + counts_.updated - (is_keyed() ? rewritten_rows : counts_.inserted);
    check_delete_limit(spec_.max_deletes, gone,
                       count(filtered(table_, sql_.condition(spec_.scope))),
                       to_string(target_.name));
  }

  const Dialect& sql_ = dialect();
  Session& session_;
  const LoadTarget& target_;
  const Replication& replication_;
  LoadSpec spec_;
  TablePlan plan_;
  std::optional<PendingCommit>& result_;
  PendingCommit pending_;
  std::string table_;
  std::string rows_;  // This table holds the rows that were read, numbered.
  std::string new_;
  std::vector<StoredColumn> kept_;  // These columns are not read, and keep their values.
  LoadLayout layout_;
  RowCounts counts_;
  RowCounts stamped_;  // The updates that count as deletes and inserts.
  std::int64_t overlap_rows_ = 0;
  bool is_direct_ = false;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Load> prepare_load(Session& session, const LoadTarget& target,
                                   const Replication& replication, const LoadSpec& spec,
                                   const std::string& prefix,
                                   std::optional<PendingCommit>& pending) {
  return std::make_unique<ClickHouseLoad>(session, target, replication, spec, prefix, pending);
}

}  // namespace floodmark::clickhouse
