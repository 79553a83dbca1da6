#include "run/version_finder.h"

#include "plan/checks/loaded_columns.h"

namespace floodmark {
namespace {

// The last change of a key wins, so a key that is wrongly taken for deleted cannot hide its new
// row.
void read_only_changes(Plan& plan, const std::string& filter) {
  const Column deleted{std::string(kDeletedColumn), Type::of(kBoolean)};
  plan.reads.at(0).query.where = filter;
  plan.routes.push_back({.source = deleted, .is_constant = true, .constant = "false"});
  plan.spec.columns.push_back(deleted);
  plan.spec.last_column = LastColumn::kDeleted;
  plan.spec.rule.remove = WriteRule::Remove::kNothing;
  plan.spec.key_is_declared = plan.spec.can_sort = false;
}

// Explains why this job can never use row versions, whatever its destination, or returns "".
std::string obstacle_to_versions(const Job& job, Source& source) {
  if (std::string part = unsteady_part(job); !part.empty()) return part;
  if (job.spec.rejects) return "it has --rejects";
  if (job.request.has_user_sql()) return "--before-sql or --after-sql may change its rows";
  if (source.row_versions() == nullptr) return "the source has no row versions";
  if (std::string obstacle = source.row_versions()->obstacle(); !obstacle.empty()) return obstacle;
  const Selection& selection = job.selection;
  if (!selection.key_is_declared || selection.key.size() != source.info().key.size())
    return "its key is not the source's primary key";
  return "";
}

}  // namespace

void VersionFinder::adjust(Plan& plan, const Job& job, Source& source, Destination& destination,
                           const TableState& target) {
  if (!job.spec.rule.needs_whole_read()) return;
  plan.method = ChangeMethod::kComparison;
  plan.method_reason = obstacle_to_versions(job, source);
  if (!plan.method_reason.empty()) return;
  edits_ = is_local_ ? destination.edit_check() : nullptr;
  if (edits_ == nullptr) {
    plan.method_reason =
        is_local_ ? "the destination cannot prove that it was not edited" : "it runs on a cluster";
    return;
  }
  versions_ = source.row_versions();
  loaded_ = loaded_columns(job);
  plan.spec.has_checkpoint = true;
  if (!job.request.full_refresh) former_ = checkpoint_of(job.source_id, target).versions;

  plan.method_reason = distrust(plan, job, target);
  const bool is_trusted = plan.method_reason.empty();
  const bool is_intact =
      edits_->is_intact(is_trusted ? former_.value().seal : "",
                        is_trusted ? former_.value().rows : 0, plan.spec.end_column());
  if (is_trusted && !is_intact)
    plan.method_reason = "the destination may have been edited since the last run";
  if (!plan.method_reason.empty()) return former_.reset();
  plan.method = ChangeMethod::kRowVersions;
  read_only_changes(plan, versions_->filter(former_.value().versions));
}

std::string VersionFinder::distrust(const Plan& plan, const Job& job, const TableState& target) {
  if (!problem_.empty()) return problem_;
  if (!former_) return "no earlier run has recorded its row versions";
  std::string difference = difference_from(former_->loaded, job, plan, target);
  return difference.empty() ? versions_->distrust(former_->versions) : difference;
}

void VersionFinder::copy(const Copy& copy, RowCopier& copier) {
  if (versions_ == nullptr) return copier.copy_all(copy);
  copier.copy_all(copy, [&](ReadSnapshot& snapshot) {
    scan_ = versions_->scan(former_ ? former_->versions : "");
    if (!former_) return true;
    if (!scan_.shrunken.empty()) deletes_ = write_deleted_keys(copy, snapshot, destination_, scan_);
    return scan_.candidates > 0;
  });
}

RowCounts VersionFinder::apply(const Copy& copy) {
  RowCounts counts = copy.load.apply();
  counts.read -= deletes_;
  // The table had the former rows, and now has every row that was written since. So it lacks none,
  // and if the count is right, it has none too many.
  if (former_ && former_->rows + counts.inserted - counts.deleted != scan_.rows)
    throw CompareInstead("its row versions did not account for every row");
  return counts;
}

void VersionFinder::settle(Plan& plan, const RowCounts& counts, const Load& /*load*/) {
  if (versions_ == nullptr) return;
  // With nothing new, the old state is as good, and a lake then needs no new version.
  if (former_ && counts.read == 0 && counts.deleted == 0) {
    plan.checkpoint.versions = former_;
  } else if (std::string seal = edits_->seal(); !seal.empty()) {
    plan.checkpoint.versions = {scan_.state, std::move(seal), scan_.rows, loaded_};
  }
  plan.checkpoint.had_rows = plan.checkpoint.had_rows && scan_.rows > 0;
}

}  // namespace floodmark
