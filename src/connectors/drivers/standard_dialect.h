// Standard SQL, with the few spellings in which well-known databases depart from it. It has what
// reads, replace and append need.
#pragma once

#include "sql/dialect/write_dialect.h"

namespace floodmark::drivers {

struct Vendor;

class StandardDialect : public WriteDialect {
 public:
  // One that it does not know gets the standard's spellings.
  explicit StandardDialect(const std::string& vendor);
  static Names vendors();

  // A SELECT of the session's schema.
  std::string current_schema() const;
  // A SELECT of the time on the server's wall clock.
  std::string local_time() const;
  // A SELECT of the server's name for the type of the one column of `select`. Empty where no bound
  // depends on that.
  std::string type_name_of(const std::string& select) const;
  std::string_view except() const;
  std::string binary_literal(std::string_view bytes) const;
  // From a value's exact text.
  std::string typed_literal(const Type& type, const std::string& text) const;

  std::string quote(std::string_view name) const override;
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

  // Those of SQLite and MySQL, either of which may be behind the driver.
  Names key_aliases() const override { return {"rowid", "oid", "_rowid_", "_rowid"}; }

 protected:
  std::string bytewise(const std::string& sql, const Type& type) const override;

 private:
  const Vendor* vendor_;
  std::string staging_schema_;
  std::string suffix_ = "_" + random_id().substr(0, 8);
};

}  // namespace floodmark::drivers
