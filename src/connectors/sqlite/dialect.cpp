#include "connectors/sqlite/dialect.h"

#include "base/failure.h"
#include "connectors/sqlite/functions.h"
#include "connectors/sqlite/types.h"
#include "data/number_text.h"
#include "data/value_order.h"

namespace floodmark::sqlite {
namespace {

bool is_number_in_text(const Cursor& cursor) {
  return is_numeric(cursor.kind) && affinity_of(cursor.type) == Affinity::kText;
}

}  // namespace

std::string SqliteDialect::table(const TableName& name) const {
  return (name.schema.empty() ? "main" : name.schema) + "." + quote(name.name);
}

std::string SqliteDialect::literal(const Value& value) const {
  if (!is_numeric(value.kind())) return text_literal(value.text());
  return try_parse_integer(value.text()) ? value.text()
                                         : fmt::format("floodmark_real('{}')", value.text());
}

// The query compares with what the table holds, so the flag goes as it was typed. All numbers
// sort below all text, so these defaults bound times stored as either.
std::string SqliteDialect::interval_parameter(const std::optional<std::string>& flag,
                                              End end) const {
  if (!flag) return end == End::kLow ? "(-9223372036854775807)" : "'9999-12-31 23:59:59.999'";
  return Decimal::try_parse(*flag) ? WriteDialect::interval_parameter(flag, end)
                                   : text_literal(*flag);
}

Type SqliteDialect::stored_type(const Type& type) const { return sqlite::stored_type(type); }

std::string SqliteDialect::convert(const std::string& sql, const Type& /*from*/,
                                   const Type& to) const {
  return fmt::format("floodmark_convert({}, {})", sql, text_literal(to.native.name));
}

std::string SqliteDialect::comparable(const std::string& sql, const Cursor& cursor) const {
  if (cursor.kind == ValueKind::kUuidV7) return uuid_text(sql);
  if (is_temporal(cursor.kind)) return fmt::format("floodmark_instant({})", sql);
  if (is_number_in_text(cursor)) return sql + " COLLATE floodmark_decimal";
  return cursor.kind == ValueKind::kText && cursor.bytewise ? bytewise(sql, cursor.type) : sql;
}

std::string SqliteDialect::bound(const Value& value, const Cursor& cursor) const {
  if (is_temporal(cursor.kind)) return text_literal(sortable_text(Instant::parse(value.text())));
  return is_number_in_text(cursor) ? text_literal(value.text()) : literal(value);
}

std::optional<std::string> SqliteDialect::infinity(const Cursor& cursor, End end) const {
  if (is_number_in_text(cursor)) return end == End::kLow ? "'-Infinity'" : "'Infinity'";
  if (cursor.kind != ValueKind::kFloat) return std::nullopt;
  return end == End::kLow ? "-9e999" : "9e999";
}

// For a NOT NULL column, SQLite turns IS NULL into a constant, and then scans the whole table for
// the OR around it. IS +NULL avoids that.
std::string SqliteDialect::is_unset(const std::string& sql, const Cursor& cursor) const {
  const std::string subject = comparable(sql, cursor);
  return replace_all(WriteDialect::is_unset(sql, cursor), subject + " IS NULL",
                     subject + " IS +NULL");
}

std::string SqliteDialect::exact(const std::string& sql, const Type& /*type*/) const {
  return fmt::format("floodmark_exact({})", sql);
}

std::string SqliteDialect::hash(const std::string& sql) const {
  return fmt::format("floodmark_hash({})", sql);
}

std::string SqliteDialect::row_id(const std::string& alias, const Schema& columns) const {
  for (const std::string_view name : {"rowid", "_rowid_", "oid"}) {
    if (std::ranges::none_of(columns, [name](const Column& column) {
          return equal_ignoring_case(column.name, name);
        })) {
      return fmt::format("{}.{}", alias, name);
    }
  }
  refuse(
      "columns named rowid, _rowid_ and oid hide SQLite's row ids. Give a --primary-key, or "
      "--rename one.");
}

// OR ABORT overrules a table's own ON CONFLICT IGNORE or REPLACE, which would drop rows.
std::string SqliteDialect::insert_into(const std::string& table, const std::string& columns) const {
  return fmt::format("INSERT OR ABORT INTO {} ({})", table, columns);
}

std::string SqliteDialect::update(const std::string& table, const Assignments& assignments,
                                  const std::string& joined, const std::string& condition) const {
  return WriteDialect::update("OR ABORT " + table, assignments, joined, condition);
}

std::string SqliteDialect::prepare_staging(const TableName& staging, const Schema& key) const {
  if (key.empty()) return "";
  return fmt::format("CREATE INDEX {} ON {} ({})", table({staging.schema, staging.name + "_key"}),
                     quote(staging.name), quote_all(names_of(key)));
}

std::string SqliteDialect::bytewise(const std::string& sql, const Type& type) const {
  return type.kind == kUuid ? fmt::format("floodmark_convert({}, 'UUID')", sql)
                            : sql + " COLLATE BINARY";
}

const WriteDialect& dialect() {
  static const SqliteDialect instance;
  return instance;
}

}  // namespace floodmark::sqlite
