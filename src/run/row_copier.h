// Moves a plan's rows from the source into the load. This class does so in this process.
#pragma once

#include "plan/job/plan.h"

namespace floodmark {

// One plan under way.
struct Copy {
  const Job& job;
  const Plan& plan;
  Source& source;
  Load& load;
  const Context& context;
  std::int64_t rows_read;  // By the whole run, so far.
};

class RowCopier {
 public:
  virtual ~RowCopier() = default;

  // It writes nothing, and is called in a dry run too.
  virtual std::unique_ptr<Load> prepare(const Job& /*job*/, const Plan& plan,
                                        Destination& destination, const TableState& /*target*/) {
    return destination.prepare(plan.spec);
  }
  // Makes the plan's reads in one snapshot, and applies them.
  RowCounts copy_and_apply(Copy copy);

 protected:
  virtual void copy_one(Copy& copy, ReadSnapshot& snapshot, const Read& read);
};

// The plan's reads, in the order that the load wants.
std::vector<Read> reads_for(const LoadLayout& layout, const Plan& plan, const Job& job);

}  // namespace floodmark
