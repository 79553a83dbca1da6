#include "sql/read/select_builder.h"

#include "base/failure.h"
#include "base/sql_tokens.h"

namespace floodmark {
namespace {

std::string bind_interval(const Dialect& dialect, const Relation& relation) {
  std::string bound;
  const char* copied = relation.sql.data();
  for (const Token& token : tokenize(relation.sql)) {
    const bool start = token.text == ":interval_start";
    if (!start && token.text != ":interval_end") continue;
    bound.append(copied, token.text.data());
    bound += start ? dialect.interval_parameter(relation.interval_start, End::kLow)
                   : dialect.interval_parameter(relation.interval_end, End::kHigh);
    copied = token.text.data() + token.text.size();
  }
  return bound.append(copied);
}

}  // namespace

SelectBuilder::SelectBuilder(const Dialect& dialect, const Relation& relation, Names columns)
    : dialect_(&dialect),
      name_(relation.is_query() ? bind_interval(dialect, relation) + " floodmark_query"
                                : dialect.table(relation.table)),
      from_(relation.without_children ? "ONLY " + name_ : name_),
      columns_(std::move(columns)),
      is_table_(!relation.is_query()) {}

std::string SelectBuilder::operand(const std::string& item) const {
  return contains(columns_, item) ? dialect_->quote(item) : parenthesized(item);
}

std::string SelectBuilder::head(const Query& query, const std::string& list) const {
  if (contains(query.hint, "*/") || contains(query.hint, "/*"))
    refuse("a hint cannot hold /* or */. Give the text between them.");
  return fmt::format("SELECT {}{} FROM {}", query.hint.empty() ? "" : "/*+ " + query.hint + " */ ",
                     list, from_);
}

std::string SelectBuilder::column_list(const Query& query) const {
  Names items;
  for (const std::string& item : query.columns) {
    // An item may end in "AS name", so it cannot stay in parentheses.
    const std::string sql = operand(item);
    items.push_back(sql.starts_with('(') ? sql.substr(1, sql.size() - 2) : sql);
  }
  return items.empty() ? "*" : join(items);
}

std::string SelectBuilder::condition(const Bucket& bucket) const {
  const std::string column = operand(bucket.column);
  const std::string number = bucket.hashed ? dialect_->hash(column) : column;
  return fmt::format("(COALESCE(ABS({} % {}), 0) = {})", number, bucket.count, bucket.index);
}

std::string SelectBuilder::condition(const Superseded& superseded,
                                     const std::string& filter) const {
  const std::string unset =
      dialect_->is_unset(operand(superseded.cursor.expression), superseded.cursor);
  const std::string key = dialect_->quote_all(superseded.key);
  const auto keys = [&](const std::string& rows) {
    return fmt::format("SELECT {} FROM {}{}", key, from_, where(all_of({filter, rows})));
  };
  // The inner list keeps the outer one short. MySQL had no INTERSECT before 8.0.31.
  return fmt::format("(NOT {0} OR CASE WHEN ({1}) IN ({2}) THEN 0 ELSE 1 END = 1)", unset, key,
                     keys(fmt::format("NOT {} AND ({}) IN ({})", unset, key, keys(unset))));
}

std::string SelectBuilder::condition(const Query& query) const {
  Names parts = {query.where.empty() ? "" : parenthesized(query.where),
                 dialect_->condition(query.scope)};
  if (query.without) parts.push_back(condition(*query.without, all_of(parts)));
  for (const CursorRange& range : query.ranges)
    parts.push_back(dialect_->condition(operand(range.cursor.expression), range));
  Names alternatives;
  for (const CursorRange& range : query.alternatives)
    alternatives.push_back(dialect_->condition(operand(range.cursor.expression), range));
  if (!alternatives.empty()) parts.push_back(any_of(alternatives));
  if (query.bucket) parts.push_back(condition(*query.bucket));
  parts.push_back(query.slice);
  return all_of(parts);
}

// It names only a column that is read, since working out another's value could fail.
std::string SelectBuilder::wide_row_hint(const Query& query) const {
  constexpr std::size_t kWide = 200;
  const bool reads_all = query.columns.empty() || contains(query.columns, "*");
  if (!is_table_ || (reads_all ? columns_ : query.columns).size() <= kWide) return "";
  const auto last = std::find_if(columns_.rbegin(), columns_.rend(), [&](const std::string& name) {
    return reads_all || contains(query.columns, name);
  });
  return last == columns_.rend() ? "" : dialect_->wide_row_hint(dialect_->quote(*last));
}

std::string SelectBuilder::select(const Query& query) const {
  // ORDER BY names the table, or it would mean a result column of the same name.
  const std::string sql = head(query, column_list(query)) +
                          where(all_of({condition(query), wide_row_hint(query)})) +
                          dialect_->order_by(query.order, name_);
  return query.limit ? dialect_->limited(sql, *query.limit) : sql;
}

Probe SelectBuilder::probe(const Query& query) const {
  return {select(query),
          head(query, column_list(query)) + where(all_of({condition(query), "1=0"}))};
}

std::string SelectBuilder::bounds(const Query& query, const Cursor& cursor) const {
  const std::string subject = dialect_->comparable(operand(cursor.expression), cursor);
  const auto extremes = [&](const std::string& sql) {
    return dialect_->printed("MIN(" + sql + ")", cursor) + ", " +
           dialect_->printed("MAX(" + sql + ")", cursor);
  };
  // Not every engine has MIN and MAX for UUIDs, and an index serves this as well.
  if (cursor.kind == ValueKind::kUuidV7) {
    std::string rows = head(query, subject + " AS floodmark_cursor") +
                       where(all_of({condition(query), subject + " IS NOT NULL"}));
    if (query.limit)
      rows = "SELECT * FROM (" + dialect_->limited(rows + " ORDER BY 1", *query.limit) + ") lowest";
    const auto end = [&](const std::string& order) {
      return dialect_->uuid_text("(" + dialect_->limited(rows + order, 1) + ")");
    };
    return fmt::format("SELECT {} AS low, {} AS high", end(" ORDER BY 1"), end(" ORDER BY 1 DESC"));
  }
  if (!query.limit) return head(query, extremes(subject)) + where(condition(query));
  const std::string rows =
      head(query, subject + " AS floodmark_cursor") + where(condition(query)) + " ORDER BY 1";
  return fmt::format("SELECT {} FROM ({}) lowest", extremes("floodmark_cursor"),
                     dialect_->limited(rows, *query.limit));
}

}  // namespace floodmark
