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
  virtual RowCounts copy_and_apply(const Copy& copy, RowCopier& copier) {
    return copier.copy_and_apply(copy);
  }
  // Completes the plan's checkpoint once the rows are applied.
  virtual void settle(Plan& /*plan*/, const RowCounts& /*counts*/, const Load& /*load*/) {}
};

}  // namespace floodmark
