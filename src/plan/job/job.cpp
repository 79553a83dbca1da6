#include "plan/job/job.h"

#include "base/failure.h"
#include "base/secrets.h"
#include "base/sql_tokens.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "data/value_order.h"
#include "plan/job/volatile_sql.h"

namespace floodmark {
namespace {

constexpr std::string_view kHiddenCursor = "_floodmark_cursor";

// Drops layout and comments, which change no row, and any secrets.
std::string normalized(const std::string& sql, const Source& source) {
  if (!source.info().takes_sql) return redact(trim(sql));
  Names words;
  for (const Token& token : tokenize(sql)) words.emplace_back(token.text);
  return redact(join(words, " "));
}

Edge interval_edge(const std::optional<std::string>& flag, ValueKind kind,
                   std::string_view option) {
  if (!flag) return {};
  // A date cursor takes the days that begin inside the interval.
  if (const auto instant = Instant::try_parse(*flag);
      instant && kind == ValueKind::kDate && !instant->is_midnight()) {
    return {Value::parse(kind, date_text(static_cast<std::int32_t>(instant->day()))),
            option == "--interval-end"};
  }
  return {parse_option(option, kind, *flag)};
}

void check_source(const Job& job, const Source& source, const NameRules& rules) {
  const std::string_view name = to_string(job.request.strategy.value());
  const WriteRule rule = job.spec.rule;
  check_is_whole(job.request, rule, source);
  if (rule.updates() && job.selection.key.empty()) {
    refuse("{} needs a key, and {} declares none{}. Give --primary-key.", name,
           describe(source.info().relation),
           source.info().key.empty() ? "" : " among the columns loaded");
  }
  for (const std::string& validity : job.spec.validity) {
    const bool taken = std::ranges::any_of(job.selection.offered, [&](const Column& column) {
      return rules.same(column.name, validity);
    });
    if (taken || validity.size() > rules.max_bytes) {
      refuse("scd2 cannot add the column \"{}\": {}. Choose other names with --validity-columns.",
             validity, taken ? "the source has one" : "its name is too long");
    }
  }
}

// Adds a last column to the read, which the load uses but does not store.
void add_hidden_column(Job& job, const std::string& item, const Column& hidden, LastColumn role) {
  Selection& selection = job.selection;
  if (selection.query.columns.empty()) selection.query.columns = {"*"};
  selection.query.columns.push_back(item);
  selection.routes.push_back({.source = hidden});
  job.spec.columns.push_back(hidden);
  job.spec.last_column = role;
}

// Tells the load which column is the cursor. If it is not stored but the load must choose among
// rows with the same key, it is read as a hidden column.
void choose_load_cursor(Job& job, Cursor& cursor, const Source& source) {
  Selection& selection = job.selection;
  // A cursor kind that only one system has reaches the load as a plain integer or text.
  const ValueKind arriving = cursor.kind > ValueKind::kText
                                 ? cursor_kind(cursor.type).value_or(ValueKind::kText)
                                 : cursor.kind;
  if (const auto position = selection.position_of(cursor.expression, source.columns())) {
    const auto& hint = selection.routes[*position].hint;
    const ValueKind kind =
        hint && hint->kind != kText ? cursor_kind(*hint).value_or(ValueKind::kText) : arriving;
    job.spec.cursor = {.expression = selection.offered[*position].name, .kind = kind};
  } else if (job.spec.rule.one_row_per_key() && !selection.key.empty() &&
             !selection.key_is_declared) {
    const bool is_name = find_column(source.columns(), cursor.expression) != nullptr;
    const std::string sql =
        is_name ? source.info().quote(cursor.expression) : parenthesized(cursor.expression);
    const Column hidden{std::string(kHiddenCursor), cursor.type};
    add_hidden_column(job, fmt::format("{} AS {}", sql, kHiddenCursor), hidden,
                      LastColumn::kCursor);
    job.spec.cursor = {.expression = hidden.name, .kind = arriving};
  }
}

// A change log decides which row of a key wins, and which rows delete their key.
void add_deleted_column(Job& job, Source& source) {
  KeyedLog* log = source.keyed_log();
  if (log == nullptr || !job.spec.rule.one_row_per_key()) return;
  for (const ColumnRoute& route : job.selection.routes) {
    if (route.is_key && route.field)
      refuse(
          "the key {} is inside another field, and messages are matched only by their own fields. "
          "Use such a field, or the message key, as --primary-key.",
          route.name());
  }
  if (job.repeatable_key.empty()) return;
  log->read_changes_by(job.repeatable_key);
  const std::string name(kDeletedColumn);
  add_hidden_column(job, name, {name, Type::of(kBoolean)}, LastColumn::kDeleted);
}

void check_cursor(Job& job, Cursor& cursor) {
  const ResolvedRequest& request = job.request;
  if (cursor.is_log_position && request.strategy == kDeleteInsert)
    refuse(
        "delete+insert deletes by the cursor, and one offset occurs in many partitions. Use append "
        "or merge.");
  if (!job.cursor_is_stored() && request.strategy == kDeleteInsert) {
    refuse(
        "delete+insert deletes by the cursor, and {} is not among the columns loaded. Add it with "
        "--select.",
        cursor.expression);
  }
  if (!job.cursor_is_stored() && request.strategy == kAppend && !cursor.is_log_position &&
      request.reads_overlap()) {
    refuse(
        "append cannot tell which rows at the mark it has loaded, since the cursor {} is not among "
        "the columns loaded. Add it with --select, or pass --cursor-boundary open and accept that "
        "ties may be missed.",
        cursor.expression);
  }
  if (request.strategy == kDeleteInsert && request.interval_start && request.interval_end) {
    if (job.spec.cursor.value().kind != cursor.kind) {
      refuse(
          "delete+insert cannot delete an interval of {} once --columns has changed how it sorts. "
          "Cast it in a query instead.",
          cursor.expression);
    }
    cursor.bytewise = true;  // The destination must agree on what lies in the interval.
  }
  if (cursor.guessed && cursor.kind == ValueKind::kText) return;
  if (request.step) check_step(*request.step, cursor.kind, "--step");
  if (const auto lookback = request.lookback_step) check_step(*lookback, cursor.kind, "--lookback");
  const auto [expression, start, stop] = job.interval(cursor.kind);
  if (start.value && stop.value && compare(*start.value, *stop.value) > 0)
    refuse("--interval-start is after --interval-end.");
}

Names repeatable_key_of(const Selection& selection, WriteRule rule) {
  Names key;
  for (std::size_t i = 0; i < selection.origins.size(); ++i) {
    if (selection.routes[i].is_key)
      key.push_back(selection.routes[i].field ? "" : selection.origins[i]);
  }
  return rule.one_row_per_key() && !selection.key_is_declared && !contains(key, "") ? key : Names{};
}

// Returns destination names. The user may have given either side's.
Names partition_columns(const ResolvedRequest& request, const Selection& selection) {
  Names names = request.partition_by;
  for (std::string& name : names) {
    for (std::size_t i = 0; i < selection.routes.size(); ++i) {
      const std::string theirs = selection.routes[i].name();
      if (name == theirs) name = selection.offered[i].name;
      // A transform names its column last, as in bucket(16, id).
      for (const char* before : {"(", " ", ","}) {
        if (name.ends_with(before + theirs + ")"))
          name.replace(name.size() - theirs.size() - 1, theirs.size(), selection.offered[i].name);
      }
    }
  }
  return names;
}

Schema sort_key_of(const Selection& selection, const Source& source) {
  Schema key;
  for (const std::string& name :
       selection.key_is_declared&& source.info().can_sort ? selection.key : Names{}) {
    const std::size_t i = column_position(names_of(selection.offered), name, "the key");
    const ColumnRoute& route = selection.routes[i];
    const Column* column = find_column(source.columns(), selection.origins[i]);
    if (column == nullptr || column->type.loose || route.hint || route.strips_nul || route.mask ||
        route.field)
      return {};
    key.push_back(*column);
  }
  return key;
}

Names volatile_columns_of(const Selection& selection, const Source& source) {
  const bool takes_sql = source.info().takes_sql;
  Names aliases = takes_sql ? volatile_aliases(source.info().relation.sql) : Names{};
  for (const std::string& item : selection.query.columns) {
    if (takes_sql && find_column(source.columns(), item) == nullptr)
      std::ranges::copy(volatile_aliases(item), std::back_inserter(aliases));
  }
  Names columns;
  for (std::size_t i = 0; i < selection.offered.size(); ++i) {
    const ColumnRoute& route = selection.routes[i];
    if (contains(aliases, lower(route.source.name)) || (route.mask && !route.mask->is_stable()))
      columns.push_back(selection.offered[i].name);
  }
  return columns;
}

// A rejected row is shown as text, so its key and its plain values do not travel verbatim.
void make_printable(Schema& columns, const Names& key) {
  for (auto& [name, type] : columns) {
    const bool is_plain =
        !type.loose && type.kind <= kUuid && type.kind != kDecimal && type.kind != kInterval;
    if (is_plain || contains(key, name))
      type.native.reach = std::min(type.native.reach, NativeType::Reach::kPortable);
  }
}

// A log has the columns that * leaves out, too.
void trace_hidden_columns(Selection& selection, const Source& source) {
  Schema hidden;
  for (const std::string& name : source.info().hidden_columns) hidden.push_back({name});
  const Names items = expanded(selection.query.columns, source.columns());
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (selection.origins[i].empty()) selection.origins[i] = origin_of(items[i], hidden);
  }
}

// If no value shows the cursor's kind, infers it from the interval flags.
void guess_from_flags(Cursor& cursor, const ResolvedRequest& request) {
  const std::string flag = request.interval_start.value_or(request.interval_end.value_or(""));
  if (!cursor.guessed || flag.empty()) return;
  if (Instant::try_parse(flag)) {
    if (!is_temporal(cursor.kind)) cursor.kind = ValueKind::kTimestamp;
  } else if (!is_numeric(cursor.kind)) {
    cursor.kind = cursor.type.kind != kText && Decimal::try_parse(flag) ? ValueKind::kDecimal
                                                                        : ValueKind::kText;
  }
}

}  // namespace

void check_is_whole(const ResolvedRequest& request, WriteRule rule, const Source& source) {
  if (!rule.needs_whole_read()) return;
  const std::string_view name = to_string(request.strategy.value());
  if (source.info().full_scan == Wholeness::kNever) {
    refuse(
        "{} needs a source that returns all its rows, or unread ones would look deleted, and {} "
        "may not. Use upsert.",
        name, describe(source.info().relation));
  }
  if (source.info().full_scan == Wholeness::kIfVouched && !request.source_is_complete) {
    refuse(
        "{} needs a source that returns all its rows, or unread ones would look deleted. If it "
        "does, pass --source-is-complete.",
        name);
  }
}

std::string source_id_of(const ResolvedRequest& request, const Source& source) {
  if (!request.state_name.empty()) return request.state_name;
  const Relation& relation = source.info().relation;
  return fmt::format("{}#{}", source.info().location,
                     relation.is_query() ? "query" : to_string(relation.table));
}

Job::Job(const ResolvedRequest& request, Source& source, const NameRules& rules,
         const Context& context, const KnownDocuments& known)
    : request(request), selection(select_columns(request, source, rules, context, known)) {
  const Relation& relation = source.info().relation;
  source_id = source_id_of(request, source);
  spec = {.rule = rule_of(request.strategy.value()),
          .columns = selection.offered,
          .key = selection.key,
          .key_is_declared = selection.key_is_declared,
          .scope = selection.dest_scope,
          .validity = request.strategy == kScd2 ? request.validity_columns : Names{},
          .start_over = request.full_refresh,
          .refuse_drift = request.schema_change == SchemaDrift::kFail,
          .max_deletes = request.delete_limit,
          .partition_by = partition_columns(request, selection)};
  // Every table is followed by default, and one with no key is mirrored by replacing its rows.
  if (request.from_log && request.strategy == kCdc && spec.key.empty() && spec.scope.empty())
    spec.rule = rule_of(kReplace);
  if (!request.soft_delete.empty() && spec.key.empty())
    refuse("--soft-delete needs a key, and {} declares none. Give --primary-key.",
           describe(relation));
  spec.linked = request.linked;
  spec.is_always_staged = request.has_user_sql() || !request.rejects.empty();
  if (!request.rejects.empty()) {
    spec.rejects = TableName::parse(request.rejects);
    make_printable(spec.columns, spec.key);
  }
  if (request.from_log) trace_hidden_columns(selection, source);
  check_source(*this, source, rules);

  repeatable_key = repeatable_key_of(selection, spec.rule);
  add_deleted_column(*this, source);
  volatile_columns = volatile_columns_of(selection, source);
  if (request.incremental_key.empty()) {
    sort_key = sort_key_of(selection, source);
    spec.can_sort = !sort_key.empty() && !request.row_limit;
    return;
  }

  Cursor& found = cursor.emplace(source.cursor(request.incremental_key));
  guess_from_flags(found, request);
  if (!spec.has_changes()) choose_load_cursor(*this, found, source);
  check_cursor(*this, found);
  // The load still ranks and deletes by the cursor, but there is no window to read.
  if (!source.info().is_readable) {
    cursor.reset();
    return;
  }
  const bool is_name = find_column(source.columns(), found.expression) != nullptr;
  fingerprint = {is_name ? found.expression : normalized(found.expression, source),
                 normalized(request.where + "\n" + request.scope, source),
                 normalized(relation.sql, source) + source.info().definition};
}

Completeness Job::completeness() const {
  const bool removes = spec.start_over || spec.rule.remove != WriteRule::Remove::kNothing;
  return removes && !request.source_is_complete ? Completeness::kEveryRow
                                                : Completeness::kVisibleRows;
}

Window Job::interval(ValueKind kind) const {
  return {request.incremental_key, interval_edge(request.interval_start, kind, "--interval-start"),
          interval_edge(request.interval_end, kind, "--interval-end")};
}

}  // namespace floodmark
