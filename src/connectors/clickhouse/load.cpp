#include "connectors/clickhouse/load.h"

#include "base/failure.h"
#include "connectors/clickhouse/arrow_insert.h"
#include "connectors/clickhouse/dialect.h"
#include "connectors/clickhouse/read_plan.h"
#include "connectors/clickhouse/types.h"
#include "sql/write/staged_rows.h"
#include "sql/write/table_changes.h"
#include "sql/write/written_rows.h"

namespace floodmark::clickhouse {
namespace {

using Action = TablePlan::Action;
using Remove = WriteRule::Remove;

// The key's columns sort the table, which NULLs cannot.
TablePlan plan_for(const LoadTarget& target, const LoadSpec& spec) {
  const auto stored = [&](const Column& column) {
    const bool is_new = !target.table || spec.start_over;
    if (is_new)
      return stored_type(column.type,
                         spec.rule.one_row_per_key() && contains(spec.key, column.name));
    Type type = stored_type(column.type, false);
    const auto held = std::ranges::find(target.table->columns, column.name, &StoredColumn::name);
    if (held == target.table->columns.end())
      return parse_type("Nullable(" + inner_name(type) + ")");
    if (inner_name(held->type) == inner_name(type)) return held->type;
    return is_nullable(held->type) ? parse_type("Nullable(" + inner_name(type) + ")")
                                   : parse_type(inner_name(type));
  };
  return plan_table(stored, target.rules, target.name, target.table, spec);
}

class ClickHouseLoad : public Load {
 public:
  ClickHouseLoad(Session& session, const Context& context, const LoadTarget& target,
                 const Replication& replication, LoadSpec spec, const std::string& prefix,
                 std::optional<Pending>& pending)
      : session_(session),
        context_(context),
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
    if (spec_.key_is_declared && is_keyed()) check_unrepeated(is_direct_ ? new_ : rows_, false);
    if (pending_.replaces) {
      finish_table();
      if (!pending_.swaps_table(replication_)) alter(table_);
    } else {
      alter(table_);
      pending_.rows_before = count(table_);
      spec_.rule.one_row_per_key() ? find_changes() : find_new_rows();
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
    return {plan_.loaded.begin(), plan_.loaded.end() - (spec_.stores_every_column() ? 0 : 1)};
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

  void create_plain(const std::string& name, const Schema& columns) {
    session_.execute(fmt::format("CREATE TABLE {} ({}) ENGINE = {} ORDER BY ()", name,
                                 column_definitions(sql_, columns, {}), replication_.engine()));
  }

  // Without the table's path in Keeper, which would make the copy one more replica of it.
  std::string create_copy() {
    std::string create = fmt::format("CREATE TABLE {} AS {}", new_, table_);
    if (!replication_.copies_rows()) return create;
    const std::string engine = about_table(
        R"(replaceRegexpOne(engine_full, '^Replicated(\\w+)\\(\'[^\']*\', \'[^\']*\'(, )?', '\\1('))");
    return fmt::format("{} ENGINE = {}{}", create,
                       pending_.swaps_table(replication_) ? "Replicated" : "", engine);
  }

  std::string about_table(const std::string& expression) {
    return session_
        .strings(fmt::format("SELECT {} FROM system.tables WHERE database = {} AND name = {}",
                             expression, sql_.text_literal(target_.name.schema),
                             sql_.text_literal(target_.name.name)))
        .at(0);
  }

  void check_table() {
    const std::string name = to_string(target_.name);
    if (plan_.action == Action::kRecreate && !pending_.swaps_table(replication_))
      refuse(
          "table {} must be recreated, since its columns or key differ, and floodmark reaches only "
          "one of its replicas. Recreate it ON CLUSTER, with the columns that --dry-run shows for "
          "a "
          "new table.",
          name);
    const bool reads_table = spec_.rule.one_row_per_key() || spec_.cursor || spec_.start_over;
    if (reads_table && hides_rows(session_.connection(), target_.name))
      refuse(
          "a row policy hides rows of {} from this user, so the load could double or delete them. "
          "Load as a user who sees every row.",
          name);
    if (!spec_.erase_old_values) return;
    if (!pending_.replaces)
      refuse("the old values would stay in the parts of {}. Reload it with --full-refresh.", name);
    const std::string views = about_table(
        "arrayStringConcat(arrayMap((d, t) -> d || '.' || t, dependencies_database, "
        "dependencies_table), ', ')");
    if (!views.empty())
      refuse(
          "the old values of {} would stay in what the materialized view {} has made of them. Drop "
          "the view and its rows, and create it again after this run.",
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
    if (session_
            .query("SELECT 1 FROM system.databases WHERE name = " +
                   sql_.text_literal(target_.name.schema))
            .empty())
      session_.execute("CREATE DATABASE IF NOT EXISTS " + sql_.quote(target_.name.schema));
    if (!is_direct_) create_plain(rows_, numbered());
    if (!pending_.replaces) return create_plain(new_, stored_columns());
    session_.execute(plan_.action == Action::kKeep ? create_copy() : create_statement(new_));
    if (plan_.action == Action::kKeep) alter(new_);
  }

  void check_unrepeated(const std::string& rows, bool is_held) {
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

  // Of each key, the row with the highest cursor, else the last.
  std::string winners() {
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
      warn_of_repeated_keys(context_, dropped, spec_.key);
    return rows;
  }

  // The condition on a row that deletes its key.
  std::string is_marked() const {
    return fmt::format("ifNull({}, false)", sql_.quote(spec_.columns.back().name));
  }
  std::string rows_to_keep() {
    return spec_.has_changes() ? filtered(winners(), "NOT " + is_marked()) : winners();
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

  void find_new_rows() {
    add_new(filtered(rows_, fmt::format("{} > {}", kRowNumber, overlap_rows_)));
    if (overlap_rows_ > 0) {
      const std::string seen = filtered(rows_, fmt::format("{} <= {}", kRowNumber, overlap_rows_));
      const std::string held =
          spec_.cursor ? filtered(table_, is_among({spec_.cursor->expression}, seen)) : table_;
      add_new("(" +
              lacking(pending_.columns, spec_.identity.empty() ? pending_.columns : spec_.identity,
                      seen, held) +
              ")");
    }
    counts_.inserted = count(new_);
  }

  // The condition on the rows that go, other than by their key. It adds what it uses to the match.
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

  // ClickHouse replaces whole rows, so a changed row takes along what the read lacks. A new row
  // takes the table's defaults.
  void keep_other_columns(const std::string& matched) {
    const std::string read = std::exchange(new_, table("new"));
    Names definitions = {column_definitions(sql_, stored_columns(), {})};
    Names kept;
    for (const StoredColumn& column : kept_) kept.push_back(column.name);
    // The computed columns come too, since a default may use them.
    for (const Row& column : session_.query(fmt::format(
             "SELECT name, type, default_kind, default_expression FROM system.columns WHERE "
             "database = {} AND table = {} ORDER BY position",
             sql_.text_literal(target_.name.schema), sql_.text_literal(target_.name.name)))) {
      if (!contains(pending_.columns, cell(column, 0)))
        definitions.push_back(fmt::format("{} {} {} {}", sql_.quote(cell(column, 0)),
                                          cell(column, 1), cell(column, 2), cell(column, 3)));
    }
    session_.execute(fmt::format("CREATE TABLE {} ({}) ENGINE = {} ORDER BY ()", new_,
                                 join(definitions), replication_.engine()));
    add_new(filtered(read, "NOT " + is_among(spec_.key, matched)));
    session_.execute(fmt::format(
        "INSERT INTO {} ({}, {}) SELECT {}, {} FROM {} AS t INNER JOIN {} AS s USING ({})", new_,
        sql_.quote_all(pending_.columns), sql_.quote_all(kept),
        sql_.quote_all(pending_.columns, "s"), sql_.quote_all(kept, "t"), matched, read,
        sql_.quote_all(spec_.key)));
    pending_.columns.insert(pending_.columns.end(), kept.begin(), kept.end());
  }

  void find_changes() {
    pending_.match = spec_.key;
    std::string unread = unread_rows();
    if (spec_.has_changes())
      unread += " OR " + is_among(spec_.key, filtered(winners(), is_marked()));
    const std::string matched = is_keyed() ? filtered(table_, is_among(spec_.key, rows_)) : "";
    if (is_keyed()) check_unrepeated(matched, true);
    const std::string print = fingerprint(pending_.columns);
    add_new(spec_.rule.updates()
                ? filtered(rows_to_keep(),
                           fmt::format("{0} NOT IN (SELECT {0} FROM {1})", print, matched))
                : rows_to_keep());
    if (!kept_.empty()) keep_other_columns(matched);
    const std::string rewritten = is_keyed() ? is_among(spec_.key, new_) : "0";
    Schema match;
    for (const std::string& name : pending_.match)
      match.push_back(*find_column(plan_.loaded, name));
    create_plain(table("gone"), match);
    session_.execute(fmt::format("INSERT INTO {} SELECT {} FROM {} WHERE {} OR {}", table("gone"),
                                 sql_.quote_all(pending_.match), table_, rewritten, unread));
    const std::int64_t again = is_keyed() ? count(filtered(table("gone"), rewritten)) : 0;
    counts_.updated = spec_.rule.updates() ? again : 0;
    counts_.inserted = count(new_) - counts_.updated;
    counts_.deleted = count(table("gone")) - counts_.updated;
    if (!spec_.max_deletes) return;
    const std::int64_t gone =
        counts_.deleted + counts_.updated - (is_keyed() ? again : counts_.inserted);
    check_delete_limit(spec_.max_deletes, gone,
                       count(filtered(table_, sql_.condition(spec_.scope))),
                       to_string(target_.name));
  }

  const Dialect& sql_ = dialect();
  Session& session_;
  const Context& context_;
  const LoadTarget& target_;
  const Replication& replication_;
  LoadSpec spec_;
  TablePlan plan_;
  std::optional<Pending>& result_;
  Pending pending_;
  std::string table_;
  std::string rows_;  // Those read, numbered.
  std::string new_;
  std::vector<StoredColumn> kept_;  // The columns that the read lacks, if they keep their values.
  LoadLayout layout_;
  RowCounts counts_;
  std::int64_t overlap_rows_ = 0;
  bool is_direct_ = false;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Load> prepare_load(Session& session, const Context& context,
                                   const LoadTarget& target, const Replication& replication,
                                   const LoadSpec& spec, const std::string& prefix,
                                   std::optional<Pending>& pending) {
  return std::make_unique<ClickHouseLoad>(session, context, target, replication, spec, prefix,
                                          pending);
}

}  // namespace floodmark::clickhouse
