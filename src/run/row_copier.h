// Moves a plan's rows from the source into the load. The base class does so in this process.
#pragma once

#include "plan/job/plan.h"

namespace floodmark {

// The arguments for copying one plan's rows.
struct Copy {
  const Job& job;
  const Plan& plan;
  Source& source;
  Load& load;
  const Context& context;
  std::int64_t rows_read;          // Counts the whole run so far.
  BadRowSink* bad_rows = nullptr;  // It is set with --rejects.

  // Returns what the rows must pass before they are written, if anything.
  RowCheck check() const {
    return bad_rows != nullptr ? load.rejecting()->row_check(load.layout().columns) : RowCheck{};
  }
};

class RowCopier {
 public:
  virtual ~RowCopier() = default;

  // Writes nothing, so a dry run calls it too.
  virtual std::unique_ptr<Load> prepare(const Job& /*job*/, const Plan& plan,
                                        Destination& destination, const TableState& /*target*/) {
    return destination.prepare(plan.spec);
  }
  // Whether the rows pass through this process.
  virtual bool is_local() const { return true; }
  // Writes the plan's reads, from one snapshot. `first` works in that snapshot before them, and
  // returns whether they are still needed.
  void copy_all(Copy copy, const std::function<bool(ReadSnapshot&)>& first = {});

 protected:
  virtual void copy_one(Copy& copy, ReadSnapshot& snapshot, const Read& read);
};

// Returns the error with the row named by its key, if that is known, not by its place in the read.
std::optional<Error> named_by_key(const Job& job, const BadRow& bad);

// Returns the plan's reads, sorted by key if the load asks for that.
std::vector<Read> reads_for(const LoadLayout& layout, const Plan& plan, const Job& job);

}  // namespace floodmark
