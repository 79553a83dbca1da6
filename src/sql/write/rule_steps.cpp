#include "sql/write/rule_steps.h"

#include "base/failure.h"

namespace floodmark {

RuleSteps::RuleSteps(SqlConnection& connection, const Context& context, const LoadSpec& spec,
                     const TableInfo& table, TableName name, StagedRows& staged, Staging staging)
    : connection_(connection),
      context_(context),
      spec_(spec),
      table_(table),
      name_(std::move(name)),
      staged_(staged),
      staging_(std::move(staging)),
      counts_{.read = staging_.rows, .deleted = staging_.dropped} {}

bool RuleSteps::is_repeatable() const {
  return !spec_.before_changes && (rule_.updates() || rule_.deletes());
}

void RuleSteps::remove() {
  held_ = spec_.max_deletes ? staging_.dropped + staged_.count_rows() : 0;
  if (rule_.keeps_history()) return;
  staging_.compared&& rule_.remove == WriteRule::Remove::kEverything ? remove_replaced()
                                                                     : remove_current();
}

// An unchanged row counts as deleted and inserted, as in any other replace.
void RuleSteps::remove_replaced() {
  counts_.deleted = staging_.compared.value();
  vanished_ = staged_.delete_unmatched();
  counts_.inserted = counts_.deleted - vanished_ - staged_.delete_matched();
}

void RuleSteps::remove_current() {
  using enum WriteRule::Remove;
  const bool matches = is_keyed() && !staging_.is_new;
  if (matches && rule_.on_match != WriteRule::OnMatch::kNothing && !staging_.key_is_unique)
    staged_.check_target_keys();
  if (!staging_.linked.empty() && rule_.updates() && staging_.key_is_unique &&
      (rule_.deletes() || spec_.has_changes()) && !spec_.soft_delete)
    gone_.emplace(connection_, staged_, table_.key, staging_.linked);
  if (matches && rule_.on_match == WriteRule::OnMatch::kDelete)
    counts_.deleted += staged_.delete_matched();
  switch (rule_.remove) {
    case kNothing: break;
    case kUnmatched: counts_.deleted += vanished_ = staged_.delete_unmatched(); break;
    case kCursorValues:
      counts_.deleted += vanished_ = staged_.delete_cursor_values(rule_.updates());
      break;
    case kEverything:
      if (matches && spec_.max_deletes) vanished_ = staged_.count_unstaged();
      counts_.deleted += staged_.delete_all();
  }
  drop_repeated_keys();
  if (spec_.has_changes() && !staging_.compared) {
    const std::int64_t deleted = staged_.delete_unmatched();
    counts_.deleted += deleted;
    vanished_ += deleted;
  }
  if (gone_) gone_->note_listed(vanished_);
  if (rule_.updates() && spec_.stamps_deletes()) returning_ = staged_.count_returning();
  if (!rule_.one_row_per_key() && !staging_.is_new && staging_.overlap_rows > 0)
    staged_.drop_existing(staging_.overlap_rows);
}

void RuleSteps::drop_repeated_keys() {
  const std::int64_t dropped = is_keyed() ? staged_.drop_repeated_keys() : 0;
  // A strategy that matches by key is expected to keep one row for each, so it needs no warning.
  if (dropped > 0 && !spec_.has_changes() && !spec_.rule.updates() && !spec_.rule.keeps_history())
    warn_of_repeated_keys(context_, dropped, spec_.key);
}

void RuleSteps::write() {
  if (rule_.keeps_history()) return write_history();
  if (!connection_.traits().checks_keys_as_it_goes && !table_.references.empty()) {
    insert_parents_first();
    // Such an engine takes an update of an indexed column for a delete, even if it changes nothing.
    if (rule_.updates()) staged_.skip_unchanged_columns();
  }
  if (rule_.updates()) counts_.updated = staged_.update_changed(staging_.reset);
  counts_.inserted += rule_.updates() ? staged_.insert_unmatched() : staged_.insert_all();
}

// Inserts the rows of a table that refers to itself, one generation at a time.
void RuleSteps::insert_parents_first() {
  const WriteDialect& dialect = connection_.dialect();
  Names has_parents;
  for (const Reference& reference : staging_.linked) {
    if (reference.from != name_ || !is_within(reference.from_columns, names_of(spec_.columns)))
      continue;
    Names cases = {fmt::format("({}) IN (SELECT {} FROM {})",
                               dialect.quote_all(reference.from_columns, "s"),
                               dialect.quote_all(reference.columns), staged_.target())};
    for (const std::string& name : reference.from_columns)
      cases.push_back(dialect.quote_all({name}, "s") + " IS NULL");
    has_parents.push_back(any_of(cases));
  }
  if (has_parents.empty() || !rule_.updates()) return;
  while (const std::int64_t rows =
             connection_.execute(staged_.insert_statement(true, all_of(has_parents))))
    counts_.inserted += rows;
}

void RuleSteps::write_history() {
  if (spec_.versions) {
    counts_ += staged_.apply_logged_versions();
  } else if (drop_repeated_keys(); spec_.key.empty()) {
    counts_.deleted = staged_.retire_unmatched();
    staged_.drop_existing(staging_.rows);
    counts_.inserted = staged_.insert_all();
  } else {
    staged_.check_target_keys();
    counts_.deleted = staged_.retire_unmatched();
    counts_.updated = staged_.retire_changed();
    counts_.inserted = staged_.insert_unmatched() - counts_.updated;
  }
  vanished_ = counts_.deleted;
}

Names RuleSteps::write_statements() {
  if (rule_.keeps_history() || table_.has_rules) return {};
  Names statements = {rule_.updates() ? staged_.update_statement(staging_.reset) : "",
                      staged_.insert_statement(rule_.updates())};
  std::erase(statements, "");
  return statements;
}

void RuleSteps::note_written(std::span<const std::int64_t> rows) {
  if (rows.size() > 1) counts_.updated = rows.front();
  counts_.inserted += rows.back();
}

RowCounts RuleSteps::counts(const TableName& shown) const {
  const bool is_exact = rule_.keeps_history() || (is_keyed() && !staging_.is_new);
  check_delete_limit(
      spec_.max_deletes,
      is_exact ? vanished_ : std::max<std::int64_t>(0, counts_.deleted - counts_.inserted), held_,
      to_string(shown));
  return {counts_.read, counts_.inserted + returning_, counts_.updated - returning_,
          counts_.deleted};
}

}  // namespace floodmark
