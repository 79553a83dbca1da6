// Lets cdc and scd2 read only the rows that were written since the last run, and the keys of the
// ranges that have lost rows. That needs a source with row versions, and proof that the destination
// is as the last run left it. Without them, the plan stays a comparison.
#pragma once

#include "run/change_finder.h"
#include "run/deleted_keys.h"

namespace floodmark {

class VersionFinder : public ChangeFinder {
 public:
  // Given a `problem`, it compares, and stores what lets the next run try again.
  VersionFinder(Connector& destination, const RowCopier& copier, std::string problem)
      : destination_(destination), is_local_(copier.is_local()), problem_(std::move(problem)) {}

  void adjust(Plan& plan, const Job& job, Source& source, Destination& destination,
              const TableState& target) override;
  void copy(const Copy& copy, RowCopier& copier) override;
  RowCounts apply(const Copy& copy) override;
  void settle(Plan& plan, const RowCounts& counts, const Load& load) override;

 private:
  std::string distrust(const Plan& plan, const Job& job, const TableState& target);

  Connector& destination_;
  bool is_local_;
  std::string problem_;
  RowVersions* versions_ = nullptr;  // Null if they can never be used.
  EditCheck* edits_ = nullptr;
  std::optional<VersionState> former_;  // Empty if the table is compared.
  LoadedColumns loaded_;
  VersionScan scan_;
  std::int64_t deletes_ = 0;  // The load counts these as read.
};

}  // namespace floodmark
