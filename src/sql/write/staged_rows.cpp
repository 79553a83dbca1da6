#include "sql/write/staged_rows.h"

#include "base/failure.h"
#include "data/time_text.h"

// In all statements here, t is the target and s is the staging table.

namespace floodmark {
namespace {

// Whether two values can be equal to SQL and yet be stored differently, as 1.0 and 1.00 are.
bool has_variants(const Type& type) {
  return type.kind == kFloat || type.kind == kInterval || type.kind == kOther ||
         type.kind == kUntyped || type.kind >= kGeometry ||
         (type.kind == kDecimal && type.size == 0);
}

std::string key_text(const Names& key, Names values) {
  for (std::string& value : values) value = excerpt(value, 40);
  return fmt::format("({}) = ({})", join(key), join(values));
}

}  // namespace

void fail_read_twice(const Names& key, const Names& values) {
  fail(ErrorKind::kData,
       "the key {} was read twice, although the source declares it unique. Check any --columns "
       "conversion of it, or name a fuller key with --primary-key.",
       key_text(key, values));
}

void fail_held_twice(const std::string& table, const Names& key, const Names& values) {
  fail(ErrorKind::kData,
       "table {} holds the key {} more than once. Delete the extra rows, or reload it with "
       "--full-refresh.",
       table, key_text(key, values));
}

std::string own_rows(const Dialect& dialect, const TableName& name, const TableInfo& table) {
  return (table.has_children && !passes_rows_on(table) ? "ONLY " : "") + dialect.table(name);
}

StagedRows::StagedRows(SqlConnection& connection, const LoadSpec& spec, const TableInfo& table,
                       const TableName& target, const TableName& staging)
    : connection_(connection),
      dialect_(connection.dialect()),
      spec_(spec),
      table_(table),
      name_(to_string(target)),
      target_(own_rows(dialect_, target, table)),
      inserted_(dialect_.table(target)),
      staging_(dialect_.table(staging)),
      stored_(names_of(spec.stored_columns())),
      compared_(spec.compared_columns()),
      temporary_stem_("_floodmark_aside_" + (spec.linked.empty() ? "" : short_name(target))) {}

std::string StagedRows::column(std::string_view alias, std::string_view name) const {
  return dialect_.quote_all({std::string(name)}, alias);
}

const Type& StagedRows::type(const std::string& name) const {
  return find_column(spec_.columns, name)->type;
}

std::string StagedRows::key_terms(std::string_view alias) const {
  Names terms;
  for (const std::string& name : spec_.key) {
    const bool exactly =
        type(name).kind == kJson || (type(name).kind == kText && table_.has_collations);
    terms.push_back(exactly ? dialect_.exact(column(alias, name), type(name))
                            : column(alias, name));
  }
  return join(terms);
}

// Plain equality lets the engine use the target's index; the exact one overrules a collation.
std::string StagedRows::same_key(const Names& of_t, const Names& of_s) const {
  Names terms;
  for (std::size_t i = 0; i < spec_.key.size(); ++i) {
    const Type& key_type = type(spec_.key[i]);
    const std::string ours = column("t", of_t[i]);
    const std::string theirs = column("s", of_s[i]);
    if (key_type.kind != kJson) terms.push_back(fmt::format("{} = {}", ours, theirs));
    if (key_type.kind == kJson || (key_type.kind == kText && table_.has_collations))
      terms.push_back(dialect_.exact(ours, key_type) + " = " + dialect_.exact(theirs, key_type));
  }
  return all_of(terms);
}

std::string StagedRows::differs(const Names& names) const {
  Names terms;
  for (const std::string& name : names) {
    if (contains(compared_, name))
      terms.push_back(dialect_.differs(column("t", name), column("s", name), type(name)));
  }
  return terms.empty() ? "1 = 0" : any_of(terms);
}

std::string StagedRows::is_staged(const std::string& condition) const {
  return fmt::format("EXISTS (SELECT 1 FROM {} AS s WHERE {})", staging_,
                     all_of({same_key(), condition}));
}

std::string StagedRows::is_unspared() const {
  return spared_.empty()
             ? ""
             : fmt::format("NOT EXISTS (SELECT 1 FROM {} AS s WHERE {})", spared_, same_key());
}

// Each condition gets a statement of its own, since an OR would keep the engine from using a join.
Names StagedRows::unmatched_conditions() const {
  if (!spec_.has_changes()) return {all_of({in_scope("t"), "NOT " + is_staged(), is_unspared()})};
  Names conditions = {all_of({in_scope("t"), is_staged(column("s", kDeletedColumn))})};
  if (deletes_null_keys_) conditions.push_back(all_of({in_scope("t"), has_null_key()}));
  return conditions;
}

std::string StagedRows::is_null(std::string_view alias, const std::string& name) const {
  return dialect_.is_null(column(alias, name), type(name));
}

std::string StagedRows::has_null_key() const {
  Names cases;
  for (const std::string& name : spec_.key) cases.push_back(is_null("t", name));
  return any_of(cases);
}

std::string StagedRows::is_current(std::string_view alias) const {
  return spec_.validity.empty() ? "" : column(alias, spec_.validity[1]) + " IS NULL";
}

std::string StagedRows::in_scope(std::string_view alias) const {
  const std::string end = spec_.end_column();
  return all_of(
      {end.empty() ? "" : column(alias, end) + " IS NULL", dialect_.condition(spec_.scope, alias)});
}

// Copies the result to a temporary table if the engine cannot use the staging table twice in one
// statement. Returns a SELECT of the same rows.
std::string StagedRows::detached(const std::string& select) {
  if (connection_.traits().nests_subqueries) return select;
  const TableName table = new_temporary();
  connection_.execute(fmt::format("{} AS {}", dialect_.create_staging(table), select));
  return "SELECT * FROM " + dialect_.table(table);
}

TableName StagedRows::new_temporary() {
  return temporaries_.emplace_back(
      dialect_.temporary(fmt::format("{}{}", temporary_stem_, temporaries_.size())));
}

void StagedRows::finish() {
  for (const TableName& table : std::exchange(temporaries_, {})) connection_.drop_staging(table);
}

std::int64_t StagedRows::unstage_where(const std::string& condition) {
  return connection_.execute(dialect_.delete_from(staging_, condition));
}

std::int64_t StagedRows::unstage_rows(const std::string& numbers) {
  return unstage_where(fmt::format("{} IN ({})", dialect_.quote(kRowNumber), detached(numbers)));
}

// Matches rows whose cursor value was staged. NULL gets a condition of its own, since an OR would
// keep the engine from using a join.
Names StagedRows::staged_cursor_conditions(std::string_view alias, const std::string& staged) {
  const std::string& name = spec_.cursor.value().expression;
  const auto value = [&](std::string_view of) {
    const bool exactly = table_.has_collations && type(name).kind == kText;
    return exactly ? dialect_.exact(column(of, name), type(name)) : column(of, name);
  };
  const auto values = [&](const std::string& condition) {
    return detached(
        fmt::format("SELECT {} AS c FROM {} s{}", value("s"), staging_, where(condition)));
  };
  return {fmt::format("{} IN ({})", value(alias), values(staged)),
          fmt::format("{} AND EXISTS ({})", is_null(alias, name),
                      values(all_of({staged, is_null("s", name)})))};
}

// Pairs each row of `left` with a row on the right that is identical in `identity`, one to one,
// and selects the ids of those that found a partner, or of those that did not. Where there is a
// choice, a row that is identical in every column is paired first.
std::string StagedRows::paired_ids(const Side& left, const Names& right_froms,
                                   const Names& identity, bool paired) const {
  Names values;
  Names all;
  Names identifying;
  for (const std::string& name : compared_) {
    all.push_back(fmt::format("c{}", all.size()));
    values.push_back(dialect_.exact(column("r", name), type(name)) + " AS " + all.back());
    if (contains(identity, name)) identifying.push_back(all.back());
  }
  std::string rows =
      fmt::format("SELECT {} AS id, 1 AS side, {} FROM {}", left.id, join(values), left.from);
  for (const std::string& from : right_froms)
    rows += fmt::format(" UNION ALL SELECT NULL, 0, {} FROM {}", join(values), from);
  // The rows on the right sort first. Both functions share one window, since Turso confuses two.
  const auto has_partner = [](const Names& columns, std::string_view order) {
    return fmt::format(
        "CASE WHEN ROW_NUMBER() OVER {0} <= 2 * SUM(1 - side) OVER {0} THEN 1 ELSE 0 END",
        fmt::format("(PARTITION BY {} ORDER BY side, {})", join(columns), order));
  };
  std::string order = "id";
  if (identifying != all) {
    rows = fmt::format("SELECT sides.*, {} AS twin FROM ({}) sides", has_partner(all, order), rows);
    order = "twin DESC, id";
  }
  return fmt::format(
      "SELECT id FROM (SELECT id, side, {} AS paired FROM ({}) sides) pairs WHERE side = 1 AND "
      "paired = {}",
      has_partner(identifying, order), rows, paired ? 1 : 0);
}

// Without the ORDER BY, PostgreSQL expects an early hit, and scans the staging table for each row.
std::vector<Row> StagedRows::of_a_repeated_key(const std::string& list, const std::string& from,
                                               std::string_view alias) {
  return connection_.query(
      dialect_.limited(fmt::format("SELECT {} FROM {} GROUP BY {} HAVING COUNT(*) > 1 ORDER BY 1",
                                   list, from, key_terms(alias)),
                       1));
}

bool StagedRows::has_repeated_key(const std::string& from, std::string_view alias) {
  return !of_a_repeated_key("COUNT(*)", from, alias).empty();
}

std::optional<Names> StagedRows::first_repeated_key(const std::string& from,
                                                    std::string_view alias) {
  // Printing every key costs more than grouping them.
  if (!has_repeated_key(from, alias)) return std::nullopt;
  Names shown;
  for (const std::string& name : spec_.key)
    shown.push_back(fmt::format("MIN({})", dialect_.as_text(column(alias, name))));
  const Row row = of_a_repeated_key(join(shown), from, alias).at(0);
  for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = cell(row, i);
  return shown;
}

void StagedRows::settle_deletes(bool has_null_keys) {
  deletes_null_keys_ = has_null_keys;
  const std::string deletes = column("t", kDeletedColumn);
  unstage_where(all_of({deletes, is_staged(fmt::format("NOT s.{}", kDeletedColumn))}));
  if (has_null_keys) unstage_where(all_of({deletes, has_null_key()}));
}

std::int64_t StagedRows::unstage_deletes(std::int64_t result) {
  if (spec_.has_changes()) unstage_where(column("t", kDeletedColumn));
  return result;
}

std::int64_t StagedRows::drop_repeated_keys() {
  if (spec_.key_is_declared) {
    check_staged_keys();
    return 0;
  }
  // Changes mostly do repeat a key, so looking first would only add to the work.
  if (!spec_.has_changes() && !has_repeated_key(staging_ + " s", "s")) return 0;
  std::string order;
  if (spec_.cursor) {
    const std::string cursor = column("s", spec_.cursor->expression);
    order = dialect_.descending(fmt::format("CASE WHEN NOT {} THEN {} END",
                                            dialect_.is_unset(cursor, *spec_.cursor),
                                            dialect_.comparable(cursor, *spec_.cursor))) +
            ", ";
  }
  return unstage_rows(
      fmt::format("SELECT {1} FROM (SELECT {1}, ROW_NUMBER() OVER (PARTITION BY {2} ORDER BY "
                  "{3}{1} DESC) AS place FROM {0} s) ranked WHERE place > 1",
                  staging_, dialect_.quote(kRowNumber), key_terms("s"), order));
}

std::int64_t StagedRows::drop_existing(std::int64_t rows) {
  const std::string candidate = fmt::format("{} <= {}", dialect_.quote(kRowNumber), rows);
  Names held;
  for (const std::string& condition :
       spec_.cursor ? staged_cursor_conditions("r", candidate) : Names{in_scope("r")}) {
    held.push_back(target_ + " r" + where(condition));
  }
  const Side staged{dialect_.quote(kRowNumber), staging_ + " r" + where(candidate)};
  return unstage_rows(
      paired_ids(staged, held, spec_.identity.empty() ? stored_ : spec_.identity, true));
}

void StagedRows::check_staged_keys() {
  if (const auto repeated = first_repeated_key(staging_ + " s", "s"))
    fail_read_twice(spec_.key, *repeated);
}

std::string StagedRows::select_current(const std::string& condition) const {
  return fmt::format("SELECT {} FROM {} AS t{}", dialect_.quote_all(stored_), target_,
                     where(all_of({in_scope("t"), condition})));
}

void StagedRows::check_target_keys() {
  if (const auto repeated = first_repeated_key(
          target_ + " AS t" + where(all_of({is_current("t"), is_staged()})), "t")) {
    fail_held_twice(name_, spec_.key, *repeated);
  }
}

std::int64_t StagedRows::count_rows() {
  return connection_.count(
      fmt::format("SELECT COUNT(*) FROM {} t{}", target_, where(in_scope("t"))));
}

std::int64_t StagedRows::count_unstaged() {
  return connection_.count(
      fmt::format("SELECT COUNT(*) FROM {} AS t WHERE NOT {}", target_, is_staged()));
}

std::int64_t StagedRows::delete_where(const std::string& condition) {
  if (gone_.empty()) return connection_.execute(dialect_.delete_from(target_, condition));
  return connection_.execute(fmt::format("INSERT INTO {} SELECT {} FROM {} AS t{}", gone_,
                                         dialect_.quote_all(table_.key, "t"), target_,
                                         where(condition)));
}

// TRUNCATE would show older snapshots an empty table, and a foreign key forbids it.
std::int64_t StagedRows::delete_all() { return delete_where(""); }

std::int64_t StagedRows::delete_matched() { return delete_where(is_staged()); }

std::int64_t StagedRows::delete_unmatched() {
  std::int64_t deleted = 0;
  for (const std::string& condition : unmatched_conditions())
    deleted += spec_.soft_delete ? soft_delete_where(condition) : delete_where(condition);
  return unstage_deletes(deleted);
}

Assignments StagedRows::stamped(const std::string& name, const std::string& sql) const {
  Assignments assignments = {{name, sql}};
  for (const auto& [stamp, value] : spec_.stamps)
    assignments.emplace_back(stamp, dialect_.literal(value));
  return assignments;
}

std::int64_t StagedRows::soft_delete_where(const std::string& condition) {
  const auto& [flag, time] = spec_.soft_delete.value();
  const std::string is_live = time ? "" : fmt::format("NOT COALESCE({}, FALSE)", column("t", flag));
  return connection_.execute(update(stamped(flag, time ? dialect_.literal(*time) : "TRUE"), false,
                                    all_of({is_live, condition})));
}

std::int64_t StagedRows::count_returning() {
  return connection_.count(fmt::format("SELECT COUNT(*) FROM {} AS t WHERE {} IS NOT NULL AND {}",
                                       target_, column("t", spec_.end_column()), is_staged()));
}

std::int64_t StagedRows::delete_cursor_values(bool spares_staged) {
  const Cursor& cursor = spec_.cursor.value();
  const Names conditions =
      spec_.interval
          ? Names{dialect_.condition(column("t", cursor.expression), {cursor, spec_.interval})}
          : staged_cursor_conditions("t", "");
  std::int64_t deleted = 0;
  for (const std::string& condition : conditions)
    deleted += delete_where(all_of(
        {in_scope("t"), condition, spares_staged ? "NOT " + is_staged() : "", is_unspared()}));
  return deleted;
}

Names StagedRows::changeable_columns() const {
  Names names = stored_;
  std::erase_if(names, [this](const std::string& name) {
    return (contains(spec_.key, name) && !has_variants(type(name))) || contains(unchanged_, name);
  });
  return names;
}

std::string StagedRows::update(Assignments assignments, bool joins_staging,
                               const std::string& condition) const {
  for (const StoredColumn& stored : table_.columns) {
    if (stored.is_cleared_by_update) assignments.emplace_back(stored.name, "NULL");
    const auto is_this = [&](const std::string& name) {
      return equal_ignoring_case(name, stored.name);
    };
    if (stored.is_stamped_on_update && std::ranges::any_of(stored_, is_this) &&
        std::ranges::none_of(assignments, is_this, &Assignments::value_type::first))
      assignments.emplace_back(stored.name, column("t", stored.name));
  }
  return dialect_.update(target_, assignments, joins_staging ? staging_ + " AS s" : "", condition);
}

void StagedRows::skip_unchanged_columns() {
  Names names = changeable_columns();
  std::erase_if(names, [this](const std::string& name) { return !contains(compared_, name); });
  if (names.empty()) return;
  Names tests;
  for (const std::string& name : names)
    tests.push_back(fmt::format("MAX(CASE WHEN {} THEN 1 ELSE 0 END)", differs({name})));
  const Row changed = connection_
                          .query(fmt::format("SELECT {} FROM {} AS t JOIN {} AS s ON {}",
                                             join(tests), target_, staging_, same_key()))
                          .at(0);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (cell(changed, i) != "1") unchanged_.push_back(names[i]);
  }
}

std::string StagedRows::update_statement(const std::vector<StoredColumn>& reset) const {
  const Names names = changeable_columns();
  const bool resets_all = spec_.erase_old_values && !reset.empty();
  if (names.empty() && !resets_all) return "";
  Assignments assignments;
  for (const std::string& name : names) assignments.emplace_back(name, column("s", name));
  for (const StoredColumn& other : reset) assignments.emplace_back(other.name, other.default_sql);
  return update(assignments, true, all_of({same_key(), resets_all ? "" : differs(names)}));
}

std::int64_t StagedRows::update_changed(const std::vector<StoredColumn>& reset) {
  const std::string sql = update_statement(reset);
  if (sql.empty()) return 0;
  if (!connection_.traits().chains_updates || table_.has_rules) return connection_.execute(sql);
  // A row that is done leaves the staging table, so that its key is not looked up a second time.
  return connection_.execute(fmt::format(
      "WITH done AS ({0} RETURNING s.{2}) DELETE FROM {1} WHERE {2} IN (SELECT {2} FROM done)", sql,
      staging_, kRowNumber));
}

// The time is later than any in the table, so versions stay in order if a clock steps back.
std::string StagedRows::version_time() {
  if (version_time_) return time_literal(*version_time_);
  const Cursor time{.type = dialect_.stored_type(Type::of(kTimestampTz)),
                    .kind = ValueKind::kTimestampTz};
  Names latest;
  for (const std::string& name : spec_.validity) {
    latest.push_back(
        dialect_.printed("MAX(" + dialect_.comparable(dialect_.quote(name), time) + ")", time));
  }
  Instant now = spec_.version_time.value_or(Instant::now());
  const auto rows = connection_.query(fmt::format("SELECT {} FROM {}", join(latest), target_));
  for (const auto& text : rows.at(0)) {
    if (text) now = std::max(now, Instant::parse(*text).plus_micros(1));
  }
  return time_literal(version_time_.emplace(now));
}

std::string StagedRows::time_literal(const Instant& instant) const {
  return dialect_.literal(Value::parse(ValueKind::kTimestampTz, instant.text(true)));
}

std::int64_t StagedRows::retire_where(const std::string& condition, bool joins_staging) {
  return connection_.execute(
      update(stamped(spec_.validity[1], version_time()), joins_staging, condition));
}

std::int64_t StagedRows::retire_changed() {
  const Names names = changeable_columns();
  if (names.empty()) return 0;
  return retire_where(all_of({is_current("t"), same_key(), differs(names)}), true);
}

std::int64_t StagedRows::retire_unmatched() {
  if (!spec_.key.empty()) {
    std::int64_t retired = 0;
    for (const std::string& condition : unmatched_conditions()) retired += retire_where(condition);
    return unstage_deletes(retired);
  }
  Schema columns = spec_.columns;
  for (const StoredColumn& other : table_.columns) columns.push_back({other.name, other.type});
  const Side current{dialect_.row_id("r", columns), target_ + " r" + where(in_scope("r"))};
  const std::string ids = paired_ids(current, {staging_ + " r"}, stored_, false);
  const std::string id = dialect_.row_id("t", columns);
  return connection_.traits().has_row_ids
             ? retire_where(fmt::format("{} IN ({})", id, detached(ids)))
             : retire_by_content(id, ids);
}

// Without row ids, identical rows share an id. A group retired in part needs its own UPDATE.
std::int64_t StagedRows::retire_by_content(const std::string& id, const std::string& ids) {
  const std::string going =
      detached(fmt::format("SELECT id, COUNT(*) AS going FROM ({}) ids GROUP BY id", ids));
  const std::string groups = detached(fmt::format(
      "SELECT g.id, MIN(going) AS going, COUNT(*) AS held FROM ({}) g, {} t WHERE {} GROUP BY g.id",
      going, target_, all_of({"g.id = " + id, in_scope("t")})));
  std::int64_t retired =
      retire_where(fmt::format("{} IN (SELECT id FROM ({}) g WHERE going = held)", id, groups));
  for (const Row& row :
       connection_.query(fmt::format("SELECT id, going FROM ({}) g WHERE going < held", groups)))
    retired += retire_where(
        fmt::format("{} = {} LIMIT {}", id, dialect_.text_literal(cell(row, 0)), cell(row, 1)));
  return retired;
}

// This is a join because SQLite builds an automatic index for one, but not for NOT EXISTS.
std::string StagedRows::insert_statement(bool only_unmatched, const std::string& condition) {
  const std::string rest = only_unmatched
                               ? fmt::format(" LEFT JOIN {} AS t ON {} WHERE {}", target_,
                                             all_of({same_key(), is_current("t")}),
                                             all_of({is_null("t", spec_.key[0]), condition}))
                               : where(condition);
  std::string columns = dialect_.quote_all(stored_);
  std::string values = dialect_.quote_all(stored_, "s");
  if (!spec_.validity.empty()) {
    columns += ", " + dialect_.quote_all(spec_.validity);
    values += ", " + version_time() + ", NULL";
  }
  return fmt::format("{} SELECT {} FROM {} s{}", dialect_.insert_into(inserted_, columns), values,
                     staging_, rest);
}

std::int64_t StagedRows::insert_all() { return connection_.execute(insert_statement(false)); }

std::int64_t StagedRows::insert_unmatched() { return connection_.execute(insert_statement(true)); }

}  // namespace floodmark
