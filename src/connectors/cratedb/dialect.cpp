#include "connectors/cratedb/dialect.h"

#include "base/failure.h"
#include "connectors/cratedb/types.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "data/value_order.h"

namespace floodmark::cratedb {
namespace {

class CrateDialect : public Dialect {
 public:
  // A bare decimal may be read as a double.
  std::string literal(const Value& value) const override {
    if (value.kind() == ValueKind::kDecimal)
      return fmt::format("CAST('{}' AS numeric)", value.text());
    if (!is_temporal(value.kind())) return Dialect::literal(value);
    const Instant time = Instant::parse(value.text());
    return fmt::format("CAST({} AS timestamptz)", (time.seconds * 1000) + (time.nanos / 1'000'000));
  }

  std::string interval_parameter(const std::optional<std::string>& flag, End end) const override {
    const std::string given = flag.value_or(end == End::kLow ? "0001-01-01" : "9999-12-31");
    return Instant::try_parse(given) ? literal(Value::parse(ValueKind::kTimestampTz, given))
                                     : Dialect::interval_parameter(given, end);
  }

  Type stored_type(const Type& type) const override { return cratedb::stored_type(type); }
  bool can_read(const Type& type) const override {
    return !type.native.name.starts_with("time with");
  }
  // Its nodes sort text by UTF-16, and hold a sorted table in memory.
  bool can_sort() const override { return false; }

  // An index orders text by UTF-8, and MAX by UTF-16. An expression is ordered as MAX is.
  std::string comparable(const std::string& sql, const Cursor& cursor) const override {
    return cursor.kind == ValueKind::kText && !cursor.bytewise
               ? fmt::format("substr(CAST({} AS text), 1)", sql)
               : Dialect::comparable(sql, cursor);
  }

  std::optional<std::string> infinity(const Cursor& cursor, End end) const override {
    if (cursor.kind != ValueKind::kFloat) return std::nullopt;
    return fmt::format("CAST('{}Infinity' AS double precision)", end == End::kLow ? "-" : "");
  }
  // No range of the index has NaN.
  std::string is_unset(const std::string& sql, const Cursor& cursor) const override {
    if (cursor.kind != ValueKind::kFloat) return Dialect::is_unset(sql, cursor);
    return fmt::format("(coalesce(CAST({} AS text), 'NaN') IN ('NaN', 'Infinity', '-Infinity'))",
                       comparable(sql, cursor));
  }

  std::string printed(const std::string& sql, const Cursor& cursor) const override {
    if (cursor.kind == ValueKind::kFloat) return fmt::format("CAST({} AS double precision)", sql);
    if (!is_temporal(cursor.kind)) return sql;
    return fmt::format("date_format('%Y-%m-%d{}', CAST({} AS timestamptz))",
                       cursor.kind == ValueKind::kDate ? "" : " %H:%i:%s.%f", sql);
  }

  std::string exact(const std::string& sql, const Type& /*type*/) const override { return sql; }
  std::string hash(const std::string& /*sql*/) const override {
    refuse("CrateDB has no function that hashes to an integer. Partition by range or by modulo.");
  }

 protected:
  std::string bytewise(const std::string& sql, const Type& /*type*/) const override { return sql; }
};

}  // namespace

const Dialect& dialect() {
  static const CrateDialect instance;
  return instance;
}

}  // namespace floodmark::cratedb
