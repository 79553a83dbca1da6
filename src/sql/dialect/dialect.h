// How one engine spells a read. It knows nothing of connections or strategies. The defaults are
// standard SQL, which PostgreSQL and DuckDB follow.
//
// Arguments named `sql` are expressions that are already quoted.
#pragma once

#include "contract/destination.h"

namespace floodmark {

enum class End : std::uint8_t { kLow, kHigh };

class Dialect {
 public:
  virtual ~Dialect() = default;

  // Names and literals.

  virtual std::string quote(std::string_view name) const { return enclose(name, '"'); }
  // Returns "alias"."a", "alias"."b", or the names alone if there is no alias.
  std::string quote_all(const Names& names, std::string_view alias = "") const;
  virtual std::string table(const TableName& name) const;

  virtual std::string literal(const Value& value) const;
  virtual std::string text_literal(std::string_view text) const;
  // Returns the SQL that replaces :interval_start or :interval_end. The flag may be absent.
  virtual std::string interval_parameter(const std::optional<std::string>& flag, End end) const;

  // The closest exact type that this engine has, with its native name.
  virtual Type stored_type(const Type& type) const = 0;
  // False for a type whose values cannot be read exactly.
  virtual bool can_read(const Type& /*type*/) const { return true; }
  // See SourceInfo::key_aliases.
  virtual Names key_aliases() const { return {}; }

  // Comparing.

  // An expression that orders as the cursor's kind does, and a value to compare it with.
  virtual std::string comparable(const std::string& sql, const Cursor& cursor) const;
  virtual std::string bound(const Value& value, const Cursor& /*cursor*/) const {
    return literal(value);
  }
  // False where comparable() only comes close, which is enough to sort by but not to delete by.
  virtual bool compares_exactly(const Cursor& /*cursor*/) const { return true; }
  // Empty if the cursor has no infinities. NaN must sort above the high one.
  virtual std::optional<std::string> infinity(const Cursor& cursor, End end) const;
  // Wraps a comparable() expression, so that SqlReader::query() returns its exact text.
  virtual std::string printed(const std::string& sql, const Cursor& cursor) const = 0;
  // An expression that is equal for two values only if they are stored identically.
  virtual std::string exact(const std::string& sql, const Type& type) const = 0;

  // Returns a UUID as text that sorts as its bytes do.
  std::string uuid_text(const std::string& sql) const {
    return "LOWER(" + bytewise(sql, Type::of(kUuid)) + ")";
  }

  // An expression that sorts text byte by byte.
  virtual std::string sortable(const std::string& sql, const Type& type) const {
    return exact(sql, type);
  }

  // Returns a condition that all rows meet, and that makes a very wide table's quicker to read.
  virtual std::string wide_row_hint(const std::string& /*last_column*/) const { return ""; }

  // False if it cannot give a whole table in that order.
  virtual bool can_sort() const { return true; }
  // Returns an ORDER BY clause that sorts text byte by byte, or "" for no columns.
  std::string order_by(const Schema& columns, std::string_view alias) const;
  // An integer expression that is always the same for the same value.
  virtual std::string hash(const std::string& sql) const = 0;

  // The user's filter and a window as one condition, each part in parentheses. `sql` is the
  // window's expression. An unset edge adds nothing, except to keep infinities out.
  std::string apply_window(const std::string& filter, const std::string& sql, const Cursor& cursor,
                           const Window& window) const;
  // True where the cursor is NULL, NaN or infinite.
  virtual std::string is_unset(const std::string& sql, const Cursor& cursor) const;
  std::string condition(const std::string& sql, const CursorRange& range) const;
  std::string condition(const Scope& scope, std::string_view alias = "") const;

  virtual std::string limited(const std::string& select, std::int64_t rows) const;

 protected:
  // Text that compares byte by byte.
  virtual std::string bytewise(const std::string& sql, const Type& type) const = 0;
};

// Joins the conditions that are not empty with AND. They must need no parentheses.
std::string all_of(Names conditions);
// Joins with OR, in nested groups that keep a wide table within the engines' expression depth.
std::string any_of(const Names& conditions);
// Returns " WHERE condition", or "" for an empty condition.
std::string where(const std::string& condition);

}  // namespace floodmark
