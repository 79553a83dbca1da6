#include "capture/changes/flush.h"

namespace floodmark {
namespace {

// Up to three flushes exist at once: one that is applied, one that waits, and one that is filled.
constexpr std::size_t kBytesInMemory = std::size_t{12} << 20;

bool has_same_key(const Feed& feed, LogRow before, LogRow after) {
  return std::ranges::all_of(feed.key, [&](std::size_t part) {
    return before[feed.origins[part]] == after[feed.origins[part]];
  });
}

}  // namespace

FlushBuilder::FlushBuilder(std::vector<Feed> feeds, LogPosition start,
                           std::optional<LogPosition> until)
    : feeds_(std::move(feeds)),
      progress_(feeds_.size()),
      start_(std::move(start)),
      until_(std::move(until)) {
  for (std::size_t i = 0; i < feeds_.size(); ++i) {
    if (feeds_[i].witness) unverified_.push_back(i);
  }
  start_flush();
  FlushBuilder::reach(start_);
}

void FlushBuilder::start_flush() {
  const auto file = std::make_shared<SpillFile>();
  flush_.tables.assign(feeds_.size(), {ChangeSpool(file)});
  flush_.records = 0;
  bytes_in_memory_ = 0;
}

Flush FlushBuilder::take() {
  for (const std::size_t table : unverified_) flush_.tables[table].is_verified = false;
  Flush taken{std::move(flush_.tables), flush_.end, flush_.records, flush_.last_commit_micros,
              flush_.is_last};
  start_flush();
  return taken;
}

void FlushBuilder::begin(const LoggedCommit& commit) {
  reach(commit.position);
  if (flush_.is_last) return;
  is_open_ = true;
  commit_ = commit;
  flush_.last_commit_micros = commit.micros;
  micros_ = std::max(commit.micros, micros_ + 1);
}

void FlushBuilder::reach(const LogPosition& position) {
  is_open_ = false;
  flush_.is_last = flush_.is_last || (until_ && position >= *until_);
  flush_.end = flush_.is_last ? until_.value() : std::max(flush_.end, position);
  check_witnesses(flush_.end);
}

void FlushBuilder::check_witnesses(const LogPosition& position) {
  std::erase_if(unverified_, [&](std::size_t table) {
    if (position < feeds_[table].position) return false;
    // A copy's position is where the next transaction may commit, so nothing need be found there.
    const LoggedCommit& witness = feeds_[table].witness.value();
    const bool is_replayed = witness.micros == LoggedCommit::kNoTime ? witness.position > start_
                                                                     : witness.position >= start_;
    if (progress_[table].replayed != (is_replayed ? std::optional(witness) : std::nullopt)) {
      flush_.tables[table].loss =
          "the server has restarted, and its log may not be the one that was read before";
      has_loss_ = true;
    }
    return true;
  });
}

// Notes that the open transaction changes the table. Returns false if the table has that change.
bool FlushBuilder::is_new_to(std::size_t table) {
  if (flush_.is_last) return false;
  Feed& feed = feeds_.at(table);
  Progress& progress = progress_[table];
  if (commit_.position < feed.position) {
    progress.replayed = commit_;
    return false;
  }
  if (progress.transaction != commit_.position) {
    TableChanges& changes = flush_.tables[table];
    progress.transaction = commit_.position;
    progress.first_row = changes.spool.rows();
    changes.last_change = commit_;
    changes.latest_micros = feed.latest_micros = std::max(micros_, feed.latest_micros + 1);
  }
  return true;
}

void FlushBuilder::lose(std::size_t table, const std::string& reason) {
  if (flush_.is_last || (is_open_ && !is_new_to(table))) return;
  if (flush_.tables.at(table).loss.empty()) flush_.tables[table].loss = reason;
  has_loss_ = true;
}

void FlushBuilder::change(std::size_t table, Operation operation, LogRow before, LogRow after) {
  if (!is_new_to(table) || has_loss_) return;
  const Feed& feed = feeds_[table];
  if (operation == Operation::kTruncate) return truncate(table);
  if (feed.key.empty() && feed.strategy == kCdc && operation != Operation::kInsert)
    return lose(table, "a row was changed or deleted, and it has no key to find that row by");
  if (operation == Operation::kDelete) return add(table, operation, before, {});
  if (before.empty() || has_same_key(feed, before, after)) return add(table, operation, after, {});
  add(table, Operation::kDelete, before, {});
  add(table, Operation::kInsert, after, before);
}

void FlushBuilder::truncate(std::size_t table) {
  TableChanges& changes = flush_.tables[table];
  switch (feeds_[table].strategy) {
    // What remains is all new, so comparing it costs only what changed.
    case kCdc: return lose(table, "it was truncated");
    case kUpsert: return;
    case kAppend: return add(table, Operation::kTruncate, {}, {});
    default:
      // No reader of the source has seen what this transaction wrote before.
      if (feeds_[table].strategy == kScd2)
        changes.spool.retract_from(std::exchange(progress_[table].first_row, changes.spool.rows()));
      if (changes.truncations.empty() || changes.truncations.back() != changes.latest_micros)
        changes.truncations.push_back(changes.latest_micros);
  }
}

void FlushBuilder::add(std::size_t table, Operation operation, LogRow row, LogRow former) {
  const Feed& feed = feeds_[table];
  TableChanges& changes = flush_.tables[table];
  const bool is_delete = operation == Operation::kDelete;
  if (is_delete && feed.strategy == kUpsert) return;
  change_.operation = operation;
  change_.position = commit_.position;
  change_.micros = changes.latest_micros;
  // A row that merge marks as deleted keeps its values. Only append records those of a delete.
  const bool has_only_key = is_delete && feed.strategy != kAppend;
  change_.cells.assign(
      feed.origins.size(),
      {is_delete && feed.strategy == kMerge ? LogCell::State::kUnsent : LogCell::State::kNull});
  for (std::size_t i = 0; i < feed.origins.size() && !row.empty(); ++i) {
    const LogCell& cell = row[feed.origins[i]];
    const bool is_taken = !has_only_key || std::ranges::find(feed.key, i) != feed.key.end();
    if (is_taken && !(is_delete && cell.state == LogCell::State::kUnsent)) change_.cells[i] = cell;
    if (change_.cells[i].state == LogCell::State::kUnsent) changes.unsent.insert(i);
  }
  change_.former_key.clear();
  for (std::size_t part = 0; part < feed.key.size() && !former.empty(); ++part)
    change_.former_key.push_back(former[feed.origins[feed.key[part]]]);

  changes.has_deletes = changes.has_deletes || is_delete;
  ++flush_.records;
  bytes_in_memory_ += changes.spool.add(change_);
  if (bytes_in_memory_ < kBytesInMemory) return;
  for (TableChanges& each : flush_.tables) each.spool.spill();
  bytes_in_memory_ = 0;
}

}  // namespace floodmark
