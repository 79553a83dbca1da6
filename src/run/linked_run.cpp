// This is TableRun::load_linked().
#include <deque>

#include "base/failure.h"
#include "run/table_run.h"
#include "run/version_finder.h"

namespace floodmark {

class TableRun::Linked {
 public:
  Linked(const std::vector<TableRun*>& runs, Connector& source, Connector& destination,
         const std::vector<SharedSnapshot*>& snapshots,
         const std::function<void(std::size_t)>& turn_to)
      : runs_(runs),
        source_(source),
        destination_(destination),
        snapshots_(snapshots),
        turn_to_(turn_to) {}

  bool load() {
    for (TableRun* run : runs_) run->begin();
    for (Retries retries(runs_[0]->first_wait_); !std::ranges::all_of(runs_, &TableRun::is_done);) {
      try {
        if (!commit_once()) return false;
        retries.reset();
      } catch (const WrongGuess& cause) {
        source_.context().trace(cause.what());
      } catch (const CompareInstead& cause) {
        runs_[current_]->versions_problem_ = cause.what();
      } catch (const Error& error) {
        if (!retries.wait_after(error, source_.context())) throw;
      }
    }
    return true;
  }

 private:
  struct Part {
    std::size_t position;
    std::unique_ptr<ChangeFinder> finder;
    std::unique_ptr<Attempt> attempt;
    bool is_staged = false;
  };

  TableRun& turn_to(std::size_t position) {
    turn_to_(current_ = position);
    return *runs_[position];
  }

  bool commit_once() {
    std::vector<TableName> tables;
    tables.reserve(runs_.size());
    for (const TableRun* run : runs_) tables.push_back(run->request_.table);
    const std::shared_ptr<Transaction> transaction = destination_.begin(tables);
    if (!transaction) return false;
    std::deque<Part> parts;
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      if (runs_[i]->is_done_) continue;
      TableRun& run = turn_to(i);
      Part& part = parts.emplace_back(
          i, std::make_unique<VersionFinder>(destination_, *run.copier_, run.versions_problem_),
          run.attempt_at(source_, destination_, transaction.get(), snapshots_[i]));
      part.is_staged = run.stage(*part.attempt, *part.finder);
      part.attempt->source().release();
      // Its children wait until it has all its rows.
      if (!run.is_last_staged_) break;
    }
    for (const Part& part : parts) {
      if (part.is_staged) turn_to(part.position).send(*part.attempt);
    }
    transaction->commit();
    for (const Part& part : parts) runs_[part.position]->land();
    return true;
  }

  const std::vector<TableRun*>& runs_;
  Connector& source_;
  Connector& destination_;
  const std::vector<SharedSnapshot*>& snapshots_;
  const std::function<void(std::size_t)>& turn_to_;
  std::size_t current_ = 0;
};

bool TableRun::load_linked(const std::vector<TableRun*>& runs, Connector& source,
                           Connector& destination, const std::vector<SharedSnapshot*>& snapshots,
                           const std::function<void(std::size_t)>& turn_to) {
  return Linked(runs, source, destination, snapshots, turn_to).load();
}

}  // namespace floodmark
