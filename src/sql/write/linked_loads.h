// Applies the staged loads of one transaction in an order that keeps every foreign key:
//
//   1. Rows to which nothing refers are deleted, children first. That frees their unique values.
//   2. Rows are updated and inserted, parents first.
//   3. The other rows are deleted, children first.
//
// In the last two, the tables of a circle go at once.
#pragma once

#include "sql/write/rule_steps.h"

namespace floodmark {

class LinkedLoads {
 public:
  // The steps must last until apply() or forget().
  void enlist(RuleSteps& steps) { enlisted_.push_back(&steps); }
  void forget(RuleSteps& steps) { std::erase(enlisted_, &steps); }
  // Does nothing if all that were enlisted have been applied.
  void apply(SqlConnection& connection);

 private:
  std::vector<RuleSteps*> enlisted_;
};

}  // namespace floodmark
