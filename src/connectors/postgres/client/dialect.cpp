#include "connectors/postgres/client/dialect.h"

#include "base/failure.h"
#include "connectors/postgres/client/types.h"
#include "sql/connection/reader.h"

namespace floodmark::postgres {
namespace {

class PostgresDialect : public WriteDialect {
 public:
  TableName temporary(const std::string& name) const override { return {"pg_temp", name}; }

  Type stored_type(const Type& type) const override { return postgres::stored_type(type); }

  Type key_type(const Type& type, std::size_t /*columns*/) const override {
    return postgres::key_type(type);
  }

  bool writes_directly(const WireColumn& column) const override {
    return column.transport == Transport::kVerbatim ||
           (column.type.kind != kOther && !column.type.is_nested());
  }

  std::string convert(const std::string& sql, const Type& from, const Type& to) const override {
    // A list is staged as an array's text.
    if (is_vector(to) && from.kind == kText)
      return WriteDialect::convert(fmt::format("CAST({} AS real[])", sql), from, to);
    const bool has_no_cast =
        is_money(from) || has_part(from, [](const Type& part) { return part.kind == kEnum; });
    return WriteDialect::convert(has_no_cast ? as_printed(sql, from) : sql, from, to);
  }

  // IS NULL would also be true of a row value whose fields are all NULL.
  std::string is_null(const std::string& sql, const Type& type) const override {
    return type.kind == kStruct || type.kind == kOther ? fmt::format("num_nulls({}) = 1", sql)
                                                       : WriteDialect::is_null(sql, type);
  }

  std::string comparable(const std::string& sql, const Cursor& cursor) const override {
    if (cursor.kind == ValueKind::kUuidV7) return sql;
    return is_money(cursor.type) ? fmt::format("CAST({} AS NUMERIC)", sql)
                                 : WriteDialect::comparable(sql, cursor);
  }

  std::optional<std::string> infinity(const Cursor& cursor, End end) const override {
    if (cursor.type.kind != kDecimal) return WriteDialect::infinity(cursor, end);
    return end == End::kLow ? "NUMERIC '-infinity'" : "NUMERIC 'infinity'";
  }

  std::string printed(const std::string& sql, const Cursor& cursor) const override {
    return cursor.kind == ValueKind::kFloat ? fmt::format("CAST({} AS DOUBLE PRECISION)", sql)
                                            : sql;
  }

  std::string exact(const std::string& sql, const Type& type) const override {
    switch (type.kind) {
      case kText: return sql + " COLLATE \"C\"";
      case kDecimal: return type.size == 0 ? bytewise(sql, type) : sql;
      case kFloat: return fmt::format("float8send({})", sql);
      case kInterval:
      case kJson:
      case kOther: return bytewise(sql, type);
      default: return type.kind >= kGeometry ? bytewise(sql, type) : sql;
    }
  }

  std::string hash(const std::string& sql) const override {
    return fmt::format("hashtext(CAST({} AS TEXT))", sql);
  }

  std::string row_id(const std::string& alias, const Schema& /*columns*/) const override {
    return fmt::format("CAST({0}.tableoid AS TEXT) || CAST({0}.ctid AS TEXT)", alias);
  }

  std::string insert_into(const std::string& table, const std::string& columns) const override {
    return WriteDialect::insert_into(table, columns) + " OVERRIDING SYSTEM VALUE";
  }

  // A crash empties an unlogged table. The row count in the part's receipt detects that.
  std::string create_part(const TableName& part) const override {
    return "CREATE UNLOGGED TABLE " + table(part);
  }

  // Autovacuum never analyses a temporary table. One column is enough to measure its size.
  std::string prepare_staging(const TableName& staging, const Schema& key) const override {
    return fmt::format("ANALYZE {}{}", table(staging),
                       key.empty() ? "" : " (" + quote_all(names_of(key)) + ")");
  }

  std::string index_current(const TableName& target, const Schema& key,
                            const std::string& valid_to) const override {
    return fmt::format("CREATE INDEX ON {} ({}) WHERE {} IS NULL", table(target),
                       quote_all(names_of(key)), quote(valid_to));
  }

 protected:
  std::string bytewise(const std::string& sql, const Type& type) const override {
    const bool cast_differs = type.kind == kOther;
    return (cast_differs ? as_printed(sql, type) : fmt::format("CAST({} AS TEXT)", sql)) +
           " COLLATE \"C\"";
  }
};

}  // namespace

const WriteDialect& dialect() {
  static const PostgresDialect instance;
  return instance;
}

// IS NULL would also be true of a row value whose fields are all NULL, so this uses num_nulls.
std::string as_printed(const std::string& sql, const Type& type) {
  if (is_money(type)) return fmt::format("CAST(CAST({} AS NUMERIC) AS TEXT)", sql);
  return fmt::format("CASE WHEN num_nulls({0}) = 0 THEN format('%s', {0}) END", sql);
}

std::string with_printed_columns(const std::string& select, const WireSchema& columns,
                                 const std::function<bool(const WireColumn&)>& is_printed) {
  Names names;
  Names values;
  for (const WireColumn& column : columns) {
    const std::string& name = names.emplace_back(fmt::format("c{}", names.size()));
    values.push_back(is_printed(column) ? as_printed(name, column.type) : name);
  }
  return reshaped(select, names, values);
}

}  // namespace floodmark::postgres
