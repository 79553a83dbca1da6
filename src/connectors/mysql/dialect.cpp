#include "connectors/mysql/dialect.h"

#include "base/failure.h"
#include "connectors/mysql/client/types.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "data/value_order.h"

namespace floodmark::mysql {
namespace {

constexpr int kKeyCharacters = 768;  // An InnoDB key holds 3,072 bytes.

bool is_string(const Type& type) {
  return (has_text_layout(type) && type.kind != kDecimal) || type.is_nested();
}

std::string time_literal(const Instant& instant) {
  if (!instant.has_four_digit_year() || instant.nanos % 1000 != 0)
    throw BadValue(instant.text(false), "is not a time that MySQL can compare with");
  return fmt::format("TIMESTAMP '{}'", instant.text(false));
}

class MySqlDialect : public WriteDialect {
 public:
  MySqlDialect(std::string exact_collation, bool has_vectors)
      : collation_(std::move(exact_collation)), has_vectors_(has_vectors) {}

  std::string quote(std::string_view name) const override { return enclose(name, '`'); }
  TableName temporary(const std::string& name) const override { return {"", name}; }

  std::string text_literal(std::string_view text) const override {
    std::string sql;
    append_quoted(sql, text);
    return sql;
  }

  std::string literal(const Value& value) const override {
    if (value.kind() == ValueKind::kFloat)
      return fmt::format("{:.16e}", parse_double(value.text()));
    if (is_temporal(value.kind()) && value.kind() != ValueKind::kDate)
      return time_literal(Instant::parse(value.text()));
    return WriteDialect::literal(value);
  }

  std::string interval_parameter(const std::optional<std::string>& flag, End end) const override {
    if (!flag) return end == End::kLow ? "'0000-01-01 00:00:00'" : "'9999-12-31 23:59:59.999999'";
    const auto instant = contains(*flag, ":") ? Instant::try_parse(*flag) : std::nullopt;
    return instant ? text_literal(instant->text(false))
                   : WriteDialect::interval_parameter(flag, end);
  }

  Type stored_type(const Type& type) const override {
    const bool lacks_type = !has_vectors_ && base_name(type) == "vector";
    return mysql::stored_type(lacks_type ? Type::of(kJson) : type, collation_, std::nullopt);
  }
  Type key_type(const Type& type, std::size_t columns) const override {
    return mysql::stored_type(type, collation_, kKeyCharacters / static_cast<int>(columns));
  }
  std::string as_text(const std::string& sql) const override { return "CAST(" + sql + " AS CHAR)"; }
  std::string own_text(std::optional<int> characters) const override {
    return mysql::stored_type(Type::of(kText), collation_, characters).native.name;
  }

  std::string comparable(const std::string& sql, const Cursor& cursor) const override {
    if (cursor.kind >= ValueKind::kText) return WriteDialect::comparable(sql, cursor);
    if (cursor.type.kind != kText) return sql;
    return fmt::format("CAST({} AS {})", sql, is_temporal(cursor.kind) ? "DATETIME(6)" : "DOUBLE");
  }
  bool compares_exactly(const Cursor& cursor) const override {
    return cursor.kind == ValueKind::kText || cursor.type.kind != kText;
  }

  // A zero date does not count as a cursor value.
  std::optional<std::string> infinity(const Cursor& cursor, End end) const override {
    if (!is_temporal(cursor.kind) || end == End::kHigh) return std::nullopt;
    return "TIMESTAMP '0000-01-01 00:00:00'";
  }

  // A FLOAT prints with six digits only.
  std::string printed(const std::string& sql, const Cursor& cursor) const override {
    if (base_name(cursor.type) == "bit") return sql + " + 0";
    return cursor.kind == ValueKind::kFloat ? sql + " + 0e0" : sql;
  }

  // Values are hashed, since sorts and window functions see only the start of a long one.
  std::string exact(const std::string& sql, const Type& type) const override {
    if (!is_string(type) && type.kind != kBinary) return sql;
    return fmt::format("UNHEX(SHA2({}, 256))", sortable(sql, type));
  }
  std::string sortable(const std::string& sql, const Type& type) const override {
    return is_string(type) ? bytewise(sql, type) : sql;
  }

  std::string differs(const std::string& a, const std::string& b, const Type& type) const override {
    std::string unequal = fmt::format("NOT ({} <=> {})", sortable(a, type), sortable(b, type));
    if (type.kind != kFloat) return unequal;
    return fmt::format("{0} OR ({1} = 0 AND CONCAT({1}) <> CONCAT({2}))", unequal, a, b);
  }

  std::string descending(const std::string& sql) const override { return sql + " DESC"; }
  std::string hash(const std::string& sql) const override { return "CRC32(" + sql + ")"; }

  std::string row_id(const std::string& alias, const Schema& columns) const override {
    Names parts;
    for (const auto& [name, type] : columns) {
      const std::string sql = quote_all({name}, alias);
      parts.push_back(fmt::format("COALESCE(SHA2({}, 256), '')", type.kind == kFloat
                                                                     ? "CAST(" + sql + " AS DOUBLE)"
                                                                     : sortable(sql, type)));
    }
    return fmt::format("SHA2(CONCAT_WS(',', {}), 256)", join(parts));
  }

  std::string update(const std::string& table, const Assignments& assignments,
                     const std::string& joined, const std::string& condition) const override {
    return fmt::format("UPDATE {} AS t{} SET {}{}", table, joined.empty() ? "" : ", " + joined,
                       set_list(assignments, "t"), where(condition));
  }
  std::string delete_from(const std::string& table, const std::string& condition) const override {
    return condition.empty() ? "DELETE FROM " + table
                             : fmt::format("DELETE t FROM {} AS t WHERE {}", table, condition);
  }

  std::string prepare_staging(const TableName& staging, const Schema& key) const override {
    return index(staging, key);
  }
  std::string index_current(const TableName& target, const Schema& key,
                            const std::string& /*valid_to*/) const override {
    return index(target, key);
  }

  Names key_aliases() const override { return {"_rowid"}; }

 protected:
  std::string bytewise(const std::string& sql, const Type& type) const override {
    if (base_name(type) == "vector") return fmt::format("CAST({} AS BINARY)", sql);
    return fmt::format("CAST(CONVERT({} USING utf8mb4) AS BINARY)", sql);
  }

 private:
  std::string index(const TableName& name, const Schema& key) const {
    Names parts;
    for (const auto& [column, type] : key) {
      const std::string base = base_name(type);
      const int room = kKeyCharacters / static_cast<int>(key.size());
      const auto sizes = type_arguments(type.native.name);
      const bool is_long = base.ends_with("text") || base.ends_with("blob") ||
                           (base.starts_with("var") && sizes.at(0) > room);
      // A varchar has a prefix too, since a wide table may have longtext in its place.
      const int prefix = is_long ? std::min(room, 63) : (base.starts_with("var") ? sizes[0] : 0);
      if (type.kind != kJson && type.kind < kGeometry)
        parts.push_back(quote(column) + (prefix > 0 ? fmt::format("({})", prefix) : ""));
    }
    return parts.empty() ? ""
                         : fmt::format("ALTER TABLE {} ADD INDEX ({})", table(name), join(parts));
  }

  std::string collation_;
  bool has_vectors_;
};

}  // namespace

const WriteDialect& dialect(const Server& server) {
  // In plain utf8mb4_bin, 'a' equals 'a '.
  static const MySqlDialect mysql8("utf8mb4_0900_bin", false);
  static const MySqlDialect mysql9("utf8mb4_0900_bin", true);
  static const MySqlDialect mariadb("utf8mb4_nopad_bin", false);
  if (server.is_mariadb) return mariadb;
  return server.version >= Version{9} ? mysql9 : mysql8;
}

void append_quoted(std::string& sql, std::string_view bytes) {
  sql += '\'';
  std::size_t start = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\'' && bytes[i] != '\\') continue;
    sql.append(bytes.substr(start, i + 1 - start));
    start = i;
  }
  sql.append(bytes.substr(start)) += '\'';
}

}  // namespace floodmark::mysql
