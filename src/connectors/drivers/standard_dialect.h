// Writes standard SQL, with the few departures of well-known databases. It supports only reads,
// replace and append.
#pragma once

#include "sql/dialect/write_dialect.h"

namespace floodmark::drivers {

// In the patterns, {} is the value.
struct Vendor {
  std::string_view name;  // It is sought in the driver's vendor name, without spaces.
  char quote = '"';
  bool has_escapes = false;                              // A backslash in a string is an escape.
  std::string_view limit = " FETCH FIRST {} ROWS ONLY";  // If empty, TOP is used.
  const char* current_schema = "SELECT CURRENT_SCHEMA";
  const char* local_time = "SELECT LOCALTIMESTAMP";
  std::string_view string = "{}";
  std::string_view binary_value = "X'{}'";
  std::string_view boolean = "BOOLEAN";
  std::string_view integer = "BIGINT";
  std::string_view floating = "DOUBLE PRECISION";
  std::string_view decimal = "DECIMAL";
  std::string_view text = "VARCHAR";
  std::string_view short_text = "VARCHAR({})";
  std::string_view binary = "BLOB";
  std::string_view timestamp = "TIMESTAMP";
  std::string_view instant = "TIMESTAMP WITH TIME ZONE";
  bool casts_times = false;  // The vendor has no date or time literals.
  std::string_view except = "EXCEPT";
};

class StandardDialect : public WriteDialect {
 public:
  // An unknown vendor gets standard SQL.
  explicit StandardDialect(const std::string& vendor);
  static Names vendors();

  const Vendor& vendor() const { return *vendor_; }
  // Returns a SELECT of the server's type name for the one column of `select`, or "" if no bound
  // depends on that name.
  std::string type_name_of(const std::string& select) const;
  std::string binary_literal(std::string_view bytes) const;
  // `text` is the value's exact text.
  std::string typed_literal(const Type& type, const std::string& text) const;

  std::string quote(std::string_view name) const override { return enclose(name, vendor_->quote); }
  std::string text_literal(std::string_view text) const override;
  std::string literal(const Value& value) const override;
  std::string bound(const Value& value, const Cursor& cursor) const override;
  std::string interval_parameter(const std::optional<std::string>& flag, End end) const override;
  Type stored_type(const Type& type) const override;
  bool can_read(const Type& type) const override { return type.kind != kOther; }
  std::string own_text(std::optional<int> characters) const override;

  std::optional<std::string> infinity(const Cursor& /*cursor*/, End /*end*/) const override {
    return std::nullopt;
  }
  std::string printed(const std::string& sql, const Cursor& /*cursor*/) const override {
    return sql;
  }
  std::string exact(const std::string& sql, const Type& /*type*/) const override { return sql; }
  std::string hash(const std::string& sql) const override;
  std::string row_id(const std::string& alias, const Schema& columns) const override;

  // Temporary tables differ too much, so staging tables are real ones, beside the target.
  void stage_in(std::string schema) { staging_schema_ = std::move(schema); }
  TableName temporary(const std::string& name) const override {
    return {staging_schema_, name + suffix_};
  }
  std::string create_staging(const TableName& staging) const override {
    return "CREATE TABLE " + table(staging);
  }
  std::string delete_from(const std::string& table, const std::string& condition) const override {
    return "DELETE FROM " + table + where(condition);
  }
  std::string limited(const std::string& select, std::int64_t rows) const override;

  // These are SQLite's and MySQL's, since either may be behind the driver.
  Names key_aliases() const override { return {"rowid", "oid", "_rowid_", "_rowid"}; }

 protected:
  std::string bytewise(const std::string& sql, const Type& type) const override;

 private:
  const Vendor* vendor_;
  std::string staging_schema_;
  std::string suffix_ = "_" + random_id().substr(0, 8);
};

}  // namespace floodmark::drivers
