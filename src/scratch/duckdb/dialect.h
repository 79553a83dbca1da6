#pragma once

#include "sql/dialect/write_dialect.h"

namespace floodmark::duckdb {

// Names are qualified with the catalog, since a schema may have the same name as the file.
class DuckDialect : public WriteDialect {
 public:
  explicit DuckDialect(std::string catalog) : catalog_(std::move(catalog)) {}

  // The catalog that a table is in, and its name there.
  std::pair<std::string, TableName> locate(const TableName& name) const;

  std::string table(const TableName& name) const override;
  TableName temporary(const std::string& name) const override { return {"", name}; }
  std::string literal(const Value& value) const override;
  Type stored_type(const Type& type) const override;
  // DuckDB cannot index an interval, a list, a struct or a map.
  Type key_type(const Type& type, std::size_t /*columns*/) const override {
    return stored_type(type.kind == kInterval || type.is_nested() ? Type::of(kText) : type);
  }

  bool can_read(const Type& type) const override;
  std::string comparable(const std::string& sql, const Cursor& cursor) const override;
  std::string bound(const Value& value, const Cursor& cursor) const override;
  bool compares_exactly(const Cursor& cursor) const override;
  std::string printed(const std::string& sql, const Cursor& cursor) const override;
  std::string exact(const std::string& sql, const Type& type) const override;
  std::string differs(const std::string& a, const std::string& b, const Type& type) const override;
  std::string hash(const std::string& sql) const override;
  std::string row_id(const std::string& alias, const Schema& columns) const override;

  std::string prepare_target(const TableName& target, const std::string& column) const override;

 protected:
  std::string bytewise(const std::string& sql, const Type& type) const override;

 private:
  std::string catalog_;
};

}  // namespace floodmark::duckdb
