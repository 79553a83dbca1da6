#include "plan/file_ledger.h"

#include "base/failure.h"
#include "ledger/new_files.h"
#include "plan/job/volatile_sql.h"

namespace floodmark {
namespace {

using files::LedgerRoot;

// Returns the table's ledger. One source's checkpoint holds it, but in format 1 each had its own.
LedgerRoot ledger_of(const TableState& target) {
  std::vector<const StoredState*> states;
  for (const StoredState& state : target.states) {
    if (!state.checkpoint.empty()) states.push_back(&state);
  }
  std::ranges::sort(states, std::greater(), &StoredState::updated_at);
  LedgerRoot ledger;
  for (const StoredState* state : states) {
    LedgerRoot found = checkpoint_of(*state, target).files;
    if (ledger.empty()) {
      ledger = std::move(found);
    } else {
      ledger.files += found.files;
      ledger.records += found.records;
    }
  }
  return ledger;
}

// Returns the pages that must be kept in case the commit fails.
std::set<std::string> committed_pages(const TableState& target) {
  std::set<std::string> names;
  for (const StoredState& state : target.states)
    names.merge(checkpoint_or_empty(state, target).files.page_names());
  return names;
}

// Returns the last state that had a ledger, or null.
StoredState* change_ledgers(std::vector<StoredState>& states,
                            const std::function<void(LedgerRoot&)>& change) {
  StoredState* last = nullptr;
  for (StoredState& state : states) {
    Checkpoint checkpoint = Checkpoint::parse(state.checkpoint);
    if (checkpoint.files.empty()) continue;
    change(checkpoint.files);
    state.checkpoint = checkpoint.json();
    last = &state;
  }
  return last;
}

files::LoadRules rules_of(const ResolvedRequest& request) {
  using enum files::LoadRules::Mode;
  files::LoadRules rules{.mode = request.filesystem_incremental ? kEachFileOnce
                                 : request.strategy_is_default  ? kEachContentOnce
                                                                : kEveryFile,
                         .filter = std::string(trim(request.where))};
  rules.filter_is_volatile = is_volatile(request.where);
  rules.has_limit = request.row_limit.has_value();
  rules.hides_values = !request.mask.empty() || !request.sql_exclude_columns.empty() ||
                       (!request.select.empty() && !contains(request.select, "*"));
  if (const auto limit = request.row_limit) rules.filter += fmt::format(" LIMIT {}", *limit);
  Names settings = request.select;
  for (const std::string& name : request.sql_exclude_columns) settings.push_back("-" + name);
  for (const auto& [name, type] : request.columns)
    settings.push_back(fmt::format("{}:{}", name, type));
  for (const std::string& text : request.mask) {
    const auto [name, mask] = Mask::parse(text);
    settings.push_back(name + ":" + mask.signature());
  }
  rules.settings = join(settings);
  return rules;
}

class FileLedger : public SourceState {
 public:
  FileLedger(const ResolvedRequest& request, files::ListedFiles& source)
      : request_(request), source_(source) {}

  bool decides_columns() const override { return loads_once(); }
  void restore(Destination& destination, const TableState& target) override {
    refresh(destination, target);
  }

  // Tells the source which files to read, unless the ledger is unchanged since the last call.
  bool refresh(Destination& destination, const TableState& target) override {
    destination_ = &destination;
    if (!is_recorded()) return false;
    LedgerRoot ledger = request_.full_refresh ? LedgerRoot{} : ledger_of(target);
    if (ledger.empty()) ledger.is_partial = target.has_rows && !request_.full_refresh;
    if (files_ && ledger == found_) return false;
    found_ = std::move(ledger);
    files_.reset();
    files_ = std::make_unique<files::NewFiles>(
        source_, rules_of(request_), found_,
        [this](const std::string& name) { return destination_->read_page(name); });
    source_.choose(files_->parts());
    if (!request_.dry_run) files_->begin_hashing();
    return loads_once();
  }

  // With no strategy named, files that are all empty are an error.
  bool has_nothing_new() const override {
    if (!loads_once() || request_.full_refresh || source_.listed().empty()) return false;
    return (request_.filesystem_incremental || files_->parts().size() < source_.listed().size()) &&
           source_.is_exhausted();
  }

  // Records the files' new names and versions, so that the next run need not read them again.
  std::optional<StateUpdate> idle_update(const TableState& target) override {
    if (found_.empty()) return std::nullopt;
    StateUpdate update{target.states, PageUpdate{files_->save(), committed_pages(target)}};
    if (files_->root() == found_) return std::nullopt;
    StoredState* holder = change_ledgers(update.states, [](LedgerRoot& ledger) { ledger = {}; });
    Checkpoint checkpoint = Checkpoint::parse(holder->checkpoint);
    checkpoint.files = files_->root();
    checkpoint.had_rows = target.has_rows;
    holder->checkpoint = checkpoint.json();
    return update;
  }

  // If the files may have been loaded before, makes the load skip rows that the table has, so that
  // record() can detect them from the counts.
  void add_to(Plan& plan, const Job& job, const TableState& target) override {
    plan.spec.has_checkpoint = is_recorded();
    if (!loads_once() || !target.has_rows || request_.full_refresh) return;
    if (found_.empty() && request_.filesystem_incremental) {
      refuse(
          "the table has rows but no record of loaded files, so --filesystem-incremental might "
          "double them. Reload it with --full-refresh, or choose another --dest-table.");
    }
    suspicion_ = files_->suspicion();
    if (found_.is_partial) {
      suspicion_ =
          "it has rows from files that are not on record. Reload it from all its files with "
          "--full-refresh, or name only new files with a plain --incremental-strategy append, "
          "which adds every row that it reads";
    }
    if (suspicion_.empty()) return;
    plan.spec.identity = names_of(job.selection.offered);
    std::erase_if(plan.spec.identity, [&](const std::string& name) {
      return !has_column(target, name) || contains(job.volatile_columns, name);
    });
    if (plan.spec.identity.empty())
      refuse("the rows cannot be compared with those of {}, and {}.", to_string(target.name),
             suspicion_);
    plan.reads.at(0).kind = ReadKind::kOverlap;
  }

  // Puts the ledger into this source's checkpoint, and takes it out of the others'.
  void record(Plan& plan, const RowCounts& counts, const TableState& target) override {
    if (!suspicion_.empty() && counts.inserted < counts.read)
      fail(ErrorKind::kData,
           "nothing was loaded, since {} has {} of the {} rows read already, and {}.",
           to_string(target.name), counts.read - counts.inserted, counts.read, suspicion_);
    if (!is_recorded()) {
      plan.checkpoint.files.is_partial = true;
      change_ledgers(plan.state.states, [](LedgerRoot& ledger) { ledger.is_partial = true; });
      return;
    }
    change_ledgers(plan.state.states, [](LedgerRoot& ledger) { ledger = {}; });
    plan.state.pages = {files_->save(), committed_pages(target)};
    plan.checkpoint.files = files_->root();
  }

 private:
  bool is_recorded() const {
    return request_.strategy == kAppend && request_.incremental_key.empty();
  }
  // Whether the run skips the files that are loaded.
  bool loads_once() const {
    return is_recorded() && (request_.filesystem_incremental || request_.strategy_is_default);
  }

  const ResolvedRequest& request_;
  files::ListedFiles& source_;
  Destination* destination_ = nullptr;
  LedgerRoot found_;  // The stored ledger from which the files were chosen.
  std::unique_ptr<files::NewFiles> files_;
  std::string suspicion_;
};

}  // namespace

std::unique_ptr<SourceState> file_ledger(const ResolvedRequest& request,
                                         files::ListedFiles& source) {
  return std::make_unique<FileLedger>(request, source);
}

}  // namespace floodmark
