#pragma once

#include "run/row_copier.h"

namespace floodmark {

// Turns a plan that reads rows into one that reads only their changes. The base class leaves it as
// it is. One object serves one commit.
class ChangeFinder {
 public:
  virtual ~ChangeFinder() = default;

  // Writes nothing, so a dry run calls it too.
  virtual void adjust(Plan& /*plan*/, const Job& /*job*/, Source& /*source*/,
                      Destination& /*destination*/, const TableState& /*target*/) {}
  virtual void copy(const Copy& copy, RowCopier& copier) { copier.copy_all(copy); }
  virtual RowCounts apply(const Copy& copy) { return copy.load.apply(); }
  // Runs a step of the load, and explains its failure.
  virtual void explaining(const Copy& copy, const std::function<void()>& step) {
    try {
      step();
    } catch (const BadRow& bad) {
      if (const auto named = named_by_key(copy.job, bad)) throw Error(*named);
      throw;
    }
  }
  // Completes the plan's checkpoint once the rows are applied.
  virtual void settle(Plan& /*plan*/, const RowCounts& /*counts*/, const Load& /*load*/) {}
};

}  // namespace floodmark
