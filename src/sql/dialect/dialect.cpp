#include "sql/dialect/dialect.h"

#include "base/failure.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "data/value_order.h"

namespace floodmark {

std::string Dialect::quote_all(const Names& names, std::string_view alias) const {
  Names quoted;
  for (const std::string& name : names)
    quoted.push_back(alias.empty() ? quote(name) : fmt::format("{}.{}", alias, quote(name)));
  return join(quoted);
}

std::string Dialect::table(const TableName& name) const {
  return name.schema.empty() ? quote(name.name) : quote(name.schema) + "." + quote(name.name);
}

std::string Dialect::text_literal(std::string_view text) const {
  if (text.find('\0') != std::string_view::npos)
    throw BadValue(text, "holds a NUL character, so it cannot be a mark or a bound");
  return enclose(text, '\'');
}

std::string Dialect::literal(const Value& value) const {
  switch (value.kind()) {
    case ValueKind::kInteger:
    case ValueKind::kDecimal: return value.text();
    case ValueKind::kFloat: return fmt::format("CAST('{}' AS DOUBLE PRECISION)", value.text());
    case ValueKind::kDate: return "DATE " + text_literal(value.text());
    case ValueKind::kTimestamp: return "TIMESTAMP " + text_literal(value.text());
    case ValueKind::kTimestampTz: return "TIMESTAMPTZ " + text_literal(value.text());
    default: return text_literal(value.text());
  }
}

// The literal has no type, so that it takes the type of whatever the query compares it with.
std::string Dialect::interval_parameter(const std::optional<std::string>& flag, End end) const {
  if (!flag) return end == End::kLow ? "'-infinity'" : "'infinity'";
  if (const auto number = Decimal::try_parse(*flag)) return "(" + number->text() + ")";
  const auto instant = contains(*flag, ":") ? Instant::try_parse(*flag) : std::nullopt;
  return text_literal(instant ? instant->text(true) : *flag);
}

std::string Dialect::comparable(const std::string& sql, const Cursor& cursor) const {
  if (cursor.kind == ValueKind::kText) return cursor.bytewise ? bytewise(sql, cursor.type) : sql;
  // Engines differ on the order of their own UUIDs.
  if (cursor.kind == ValueKind::kUuidV7) return uuid_text(sql);
  if (cursor.type.kind == kBoolean) return fmt::format("CAST({} AS INTEGER)", sql);
  if (cursor.type.kind != kText) return sql;
  // Casting to TIMESTAMPTZ keeps an offset in the text from being ignored.
  if (is_temporal(cursor.kind)) return fmt::format("CAST({} AS TIMESTAMPTZ)", sql);
  const Type type = stored_type(type_of(cursor.kind));
  return fmt::format("CAST({} AS {})", sql,
                     type.kind == kText ? "DOUBLE PRECISION" : type.native.name);
}

std::optional<std::string> Dialect::infinity(const Cursor& cursor, End end) const {
  if (cursor.kind != ValueKind::kFloat && !is_temporal(cursor.kind)) return std::nullopt;
  return end == End::kLow ? "'-infinity'" : "'infinity'";
}

std::string Dialect::order_by(const Schema& columns, std::string_view alias) const {
  Names terms;
  for (const auto& [name, type] : columns)
    terms.push_back(sortable(quote_all({name}, alias), type));
  return terms.empty() ? "" : " ORDER BY " + join(terms);
}

std::string Dialect::apply_window(const std::string& filter, const std::string& sql,
                                  const Cursor& cursor, const Window& window) const {
  const std::string subject = comparable(sql, cursor);
  const auto part = [&](const Edge& edge, char op, End end) -> std::string {
    if (edge.value) {
      return fmt::format("({} {}{} {})", subject, op, edge.included ? "=" : "",
                         bound(*edge.value, cursor));
    }
    const auto limit = infinity(cursor, end);
    return limit ? fmt::format("({} {} {})", subject, op, *limit) : "";
  };
  return all_of({filter, part(window.start, '>', End::kLow), part(window.stop, '<', End::kHigh)});
}

std::string Dialect::is_unset(const std::string& sql, const Cursor& cursor) const {
  const std::string subject = comparable(sql, cursor);
  Names cases = {subject + " IS NULL"};
  if (const auto low = infinity(cursor, End::kLow)) cases.push_back(subject + " <= " + *low);
  if (const auto high = infinity(cursor, End::kHigh)) cases.push_back(subject + " >= " + *high);
  return any_of(cases);
}

std::string Dialect::condition(const std::string& sql, const CursorRange& range) const {
  if (!range.window) return range.with_unset ? is_unset(sql, range.cursor) : "(1=0)";
  std::string inside = apply_window("", sql, range.cursor, *range.window);
  if (inside.empty()) inside = fmt::format("({} IS NOT NULL)", comparable(sql, range.cursor));
  return range.with_unset ? any_of({inside, is_unset(sql, range.cursor)}) : inside;
}

std::string Dialect::condition(const Scope& scope, std::string_view alias) const {
  Names terms;
  for (const auto& [column, op, values] : scope) {
    const std::string name = quote_all({column.expression}, alias);
    Names bounds;
    for (const Value& value : values) bounds.push_back(bound(value, column));
    if (values.empty()) {
      terms.push_back(fmt::format("({} {})", name, op));
    } else {
      const std::string right = op.ends_with("IN") ? "(" + join(bounds) + ")" : bounds[0];
      terms.push_back(fmt::format("({} {} {})", comparable(name, column), op, right));
    }
  }
  return all_of(terms);
}

std::string Dialect::limited(const std::string& select, std::int64_t rows) const {
  return fmt::format("{} LIMIT {}", select, rows);
}

std::string all_of(Names conditions) {
  std::erase(conditions, "");
  return join(conditions, " AND ");
}

std::string any_of(const Names& conditions) {
  constexpr std::ptrdiff_t kGroup = 50;
  Names groups;
  for (auto first = conditions.begin(); first != conditions.end();) {
    const auto last = first + std::min(kGroup, conditions.end() - first);
    groups.push_back(fmt::format("({})", fmt::join(first, last, " OR ")));
    first = last;
  }
  return groups.size() == 1 ? groups[0] : "(" + join(groups, " OR ") + ")";
}

std::string where(const std::string& condition) {
  return condition.empty() ? "" : " WHERE " + condition;
}

}  // namespace floodmark
