// Runs --before-sql and --after-sql.
#pragma once

#include "plan/job/request.h"

namespace floodmark {

class UserStatements {
 public:
  // Refuses a destination with no SQL, and a statement that would end the load's transaction. The
  // destination's state must be loaded, and it must outlive this.
  UserStatements(const ResolvedRequest& request, Destination& destination);

  bool is_in_transaction() const { return sql_.safety() != UserSql::Safety::kNone; }
  const Names& before() const { return before_; }
  const Names& after() const { return after_; }

  // These fail if a statement does, or if a query gives false, 0, or more than one value.
  void run_before() const { run("--before-sql", before_); }
  void run_after() const { run("--after-sql", after_); }

 private:
  Names statements_of(std::string_view flag, const Names& given) const;
  void run(std::string_view flag, const Names& statements) const;

  UserSql& sql_;
  Names before_;
  Names after_;
};

}  // namespace floodmark
