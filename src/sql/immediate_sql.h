#pragma once

#include "sql/connection/reader.h"

namespace floodmark {

// The user's statements, on an engine with no transactions.
class ImmediateSql : public UserSql {
 public:
  // Both must outlive it. `before_query` makes the table's latest rows visible.
  ImmediateSql(SqlReader& session, const TableName& table, std::function<void()> before_query = {})
      : session_(session), table_(table), before_query_(std::move(before_query)) {}

  Safety safety() const override { return Safety::kNone; }
  std::string quoted_table() const override { return session_.dialect().table(table_); }
  void perform(const std::string& statement) override { session_.query(statement); }
  Rows ask(const std::string& query) override {
    if (before_query_) before_query_();
    return session_.query(query);
  }

 private:
  SqlReader& session_;
  const TableName& table_;
  std::function<void()> before_query_;
};

}  // namespace floodmark
