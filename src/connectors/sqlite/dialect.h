#pragma once

#include "sql/dialect/write_dialect.h"

namespace floodmark::sqlite {

class SqliteDialect : public WriteDialect {
 public:
  std::string table(const TableName& name) const override;
  TableName temporary(const std::string& name) const override { return {"temp", name}; }
  std::string literal(const Value& value) const override;
  std::string interval_parameter(const std::optional<std::string>& flag, End end) const override;
  Type stored_type(const Type& type) const override;
  std::string convert(const std::string& sql, const Type& from, const Type& to) const override;
  std::string comparable(const std::string& sql, const Cursor& cursor) const override;
  std::string bound(const Value& value, const Cursor& cursor) const override;
  std::optional<std::string> infinity(const Cursor& cursor, End end) const override;
  std::string is_unset(const std::string& sql, const Cursor& cursor) const override;
  std::string printed(const std::string& sql, const Cursor& /*cursor*/) const override {
    return sql;
  }
  std::string exact(const std::string& sql, const Type& type) const override;
  std::string hash(const std::string& sql) const override;
  std::string row_id(const std::string& alias, const Schema& columns) const override;
  std::string insert_into(const std::string& table, const std::string& columns) const override;
  std::string update(const std::string& table, const Assignments& assignments,
                     const std::string& joined, const std::string& condition) const override;
  std::string prepare_staging(const TableName& staging, const Schema& key) const override;

  // SQLite reads a wide row's header again for each column past those that it has reached.
  std::string wide_row_hint(const std::string& last_column) const override {
    return "typeof(" + last_column + ") <> ''";
  }
  Names key_aliases() const override { return {"rowid", "oid", "_rowid_"}; }

 protected:
  std::string bytewise(const std::string& sql, const Type& type) const override;
};

const WriteDialect& dialect();

}  // namespace floodmark::sqlite
