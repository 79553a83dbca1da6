#include "scratch/duckdb/dialect.h"

#include "base/failure.h"
#include "base/sql_tokens.h"
#include "data/value_order.h"
#include "scratch/duckdb/types.h"

namespace floodmark::duckdb {

// Resolved names always have a schema, so one without is temporary.
std::pair<std::string, TableName> DuckDialect::locate(const TableName& name) const {
  if (name.schema.empty()) return {"temp", {"main", name.name}};
  return {catalog_, name};
}

std::string DuckDialect::table(const TableName& name) const {
  const auto [catalog, local] = locate(name);
  return quote(catalog) + "." + WriteDialect::table(local);
}

std::string DuckDialect::literal(const Value& value) const {
  std::string sql = WriteDialect::literal(value);
  if (is_temporal(value.kind()) && sql.ends_with(" BC'")) {
    sql = replace_all(sql, " BC'", "'");
    sql.insert(sql.find('-') + std::string_view("-01-01").size(), " (BC)");
  }
  return sql;
}

Type DuckDialect::stored_type(const Type& type) const { return duckdb::stored_type(type); }

// Two values may print alike in a UNION, a VARIANT, or JSON inside a struct with no names.
bool DuckDialect::can_read(const Type& type) const {
  return !has_part(type, [](const Type& part) {
    return part.kind == kOther &&
           std::ranges::any_of(tokenize(part.native.name), [](const Token& token) {
             return token.text == "UNION" || token.text == "VARIANT" || token.text == "JSON";
           });
  });
}

std::string DuckDialect::comparable(const std::string& sql, const Cursor& cursor) const {
  return cursor.kind == ValueKind::kUuidV7 ? sql : WriteDialect::comparable(sql, cursor);
}

std::string DuckDialect::bound(const Value& value, const Cursor& cursor) const {
  const bool in_nanoseconds =
      cursor.type.kind == kTimestamp && cursor.type.size == kNanosecondDigits;
  return in_nanoseconds ? "TIMESTAMP_NS " + text_literal(value.text()) : literal(value);
}

bool DuckDialect::compares_exactly(const Cursor& cursor) const {
  return cursor.kind != ValueKind::kDecimal || cursor.type.kind != kText;
}

std::string DuckDialect::printed(const std::string& sql, const Cursor& cursor) const {
  return fmt::format("CAST({} AS VARCHAR)",
                     cursor.kind == ValueKind::kFloat ? "CAST(" + sql + " AS DOUBLE)" : sql);
}

std::string DuckDialect::exact(const std::string& sql, const Type& type) const {
  const bool by_text = has_part(type, [](const Type& part) {
    return part.kind == kText || part.kind == kFloat || part.kind == kInterval ||
           part.kind == kJson || part.kind == kOther;
  });
  return by_text ? bytewise(sql, type) : sql;
}

// Printing a float to compare it costs more than all the rest of a join.
std::string DuckDialect::differs(const std::string& a, const std::string& b,
                                 const Type& type) const {
  if (type.kind != kFloat) return WriteDialect::differs(a, b, type);
  return fmt::format("{0} IS DISTINCT FROM {1} OR signbit({0}) IS DISTINCT FROM signbit({1})", a,
                     b);
}

std::string DuckDialect::hash(const std::string& sql) const {
  return fmt::format("CAST(hash({}) >> 1 AS BIGINT)", sql);
}

std::string DuckDialect::row_id(const std::string& alias, const Schema& columns) const {
  if (std::ranges::any_of(columns, [](const Column& column) {
        return equal_ignoring_case(column.name, "rowid");
      })) {
    refuse(
        "a column named rowid hides DuckDB's row ids. Give a --primary-key, or --rename "
        "rowid:NEW.");
  }
  return alias + ".rowid";
}

// DuckDB loads an index at the first insert. One that it loads after a delete still counts the
// deleted keys, and rejects them as duplicates.
std::string DuckDialect::prepare_target(const TableName& target, const std::string& column) const {
  return fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {0} WHERE false", table(target),
                     quote(column));
}

std::string DuckDialect::bytewise(const std::string& sql, const Type& /*type*/) const {
  return fmt::format("CAST({} AS VARCHAR) COLLATE \"binary\"", sql);
}

}  // namespace floodmark::duckdb
