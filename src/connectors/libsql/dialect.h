// This is SQLite's dialect without floodmark's SQL functions, which a remote server lacks.
#pragma once

#include "connectors/sqlite/dialect.h"
#include "sql/dialect/literal_rows.h"

namespace floodmark::libsql {

class RemoteDialect : public sqlite::SqliteDialect {
 public:
  // No request may rely on an earlier one's session, so staging tables are real ones, whose names
  // get this suffix.
  void set_staging_suffix(std::string suffix) { suffix_ = std::move(suffix); }

  TableName temporary(const std::string& name) const override { return {"", name + suffix_}; }
  std::string create_staging(const TableName& staging) const override {
    return "CREATE TABLE " + table(staging);
  }

  std::string literal(const Value& value) const override;
  std::string convert(const std::string& sql, const Type& from, const Type& to) const override;
  std::string comparable(const std::string& sql, const Cursor& cursor) const override;
  std::string bound(const Value& value, const Cursor& cursor) const override;
  bool compares_exactly(const Cursor& cursor) const override;
  std::optional<std::string> infinity(const Cursor& cursor, End end) const override;
  std::string exact(const std::string& sql, const Type& type) const override;
  std::string hash(const std::string& sql) const override;

 protected:
  std::string bytewise(const std::string& sql, const Type& type) const override;

 private:
  std::string suffix_;
};

LiteralWriter literal_writer(const WireColumn& column);

}  // namespace floodmark::libsql
