// What a source carries from run to run besides its mark, such as the files that were loaded or an
// inferred schema. The base class serves a source that has nothing of the kind.
#pragma once

#include "plan/job/plan.h"

namespace floodmark {

class SourceState {
 public:
  // Both arguments must outlive the result.
  static std::unique_ptr<SourceState> of(const ResolvedRequest& request, Source& source);
  virtual ~SourceState() = default;

  // Whether the source's columns depend on the stored state. restore() is then called before the
  // table is locked, since the request is checked against those columns first.
  virtual bool decides_columns() const { return false; }
  virtual void restore(Destination& /*destination*/, const TableState& /*target*/) {}
  // Call with the table locked. Returns whether the source's columns may have changed.
  virtual bool refresh(Destination& /*destination*/, const TableState& /*target*/) { return false; }

  virtual bool has_nothing_new() const { return false; }
  // Returns any state that is worth committing although there is nothing new to load.
  virtual std::optional<StateUpdate> idle_update(const TableState& /*target*/) {
    return std::nullopt;
  }

  virtual void add_to(Plan& /*plan*/, const Job& /*job*/, const TableState& /*target*/) {}
  // Call when the rows are applied. Fails if the counts show that they must not be committed.
  virtual void record(Plan& /*plan*/, const RowCounts& /*counts*/, const TableState& /*target*/) {}
};

}  // namespace floodmark
