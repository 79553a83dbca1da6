#include "capture/round.h"

#include "base/failure.h"
#include "run/schema_copy.h"

namespace floodmark {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr milliseconds kTick{100};

constexpr LogReader::Limits kOneFlush{INT64_MAX, INT64_MAX};

// A snapshot waits for the source's open transactions, and meanwhile no change is applied.
constexpr seconds kPatienceForCompared{2};
constexpr seconds kPatienceInStream{10};
constexpr seconds kPatienceAtStop{2};

// An idle table's position is stored this often, so that the source can discard its log. Where that
// costs a commit for each table, it waits for the longer time, or for so many bytes.
constexpr seconds kAdvanceEvery{10};
constexpr seconds kAdvanceEachEvery{300};
constexpr std::int64_t kAdvanceEachAfterBytes = std::int64_t{64} << 20;

// Comparisons take at most a tenth of a stream's time.
constexpr int kComparisonShare = 10;

Members operator+(Members first, const Members& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool has_reshaped(const Members& followers) {
  return std::ranges::any_of(followers, &Member::needs_load);
}

Members repaired_afterwards(Members followers) {
  std::erase_if(followers, [](const Member* member) { return member->reason.empty(); });
  return followers;
}

}  // namespace

Round::Round(RunParts& run, ChangeLog& log)
    : run_(run),
      log_(log),
      pool_(run.request, run.request.dry_run ? Access::kRead : Access::kWrite, run.context,
            run.events),
      roster_(run.request, pool_, log, run.outcomes, run.copier),
      committer_(pool_, log, roster_.facts(), run.outcomes, run.copier, run.events, run.started) {}

void Round::announce(const Member& member) {
  Outcome& outcome = member.outcome;
  if (member.way == Way::kCompare &&
      std::exchange(outcome.announced, member.reason) == member.reason)
    return;
  run_.context.warn(
      fmt::format(member.way == Way::kCompare
                      ? fmt::runtime("{}: it is compared, not read from the log, since {}.")
                      : fmt::runtime("{}: it is repaired by a comparison, since {}."),
                  outcome.name, member.reason));
}

// Compared tables use the snapshot too, so that they agree with the others, but they can do
// without.
std::optional<LogSnapshot> Round::take_snapshot() {
  const Members needy = roster_.taking(Way::kCopy) + roster_.taking(Way::kRepair) +
                        repaired_afterwards(roster_.taking(Way::kFollow));
  const Members all = needy + roster_.taking(Way::kCompare);
  if (needy.empty() && (all.empty() || !has_followers())) return std::nullopt;
  std::vector<Relation> relations;
  for (const Member* member : all) relations.push_back(member->request.relation);
  milliseconds patience = run_.context.lock_timeout;
  if (needy.empty()) patience = std::min<milliseconds>(patience, kPatienceForCompared);
  if (options_.stream && has_followers())
    patience = std::min<milliseconds>(patience, kPatienceInStream);
  const SlotState& slot = roster_.facts().state;
  const bool makes_slot = !slot.exists || !slot.loss.empty();
  run_.has_made_slot = run_.has_made_slot || !slot.exists;
  try {
    LogSnapshot snapshot = log_.snapshot(relations, patience);
    if (makes_slot) roster_.note_new_slot(snapshot.at.position);
    return snapshot;
  } catch (const Error& error) {
    if (error.transient() || error.kind() == ErrorKind::kCancelled) throw;
    for (Member* member : needy) run_.outcomes.fail(*member, error);
    return std::nullopt;
  }
}

void Round::catch_up() {
  if (roster_.facts().end.empty()) return;
  const auto start = Clock::now();
  run_.meter.look(log_);
  warn_of_tables();
  roster_.publish();
  std::optional<LogSnapshot> snapshot = take_snapshot();
  const LogSnapshot* held = snapshot ? &*snapshot : nullptr;
  const Members whole = roster_.taking(Way::kRepair) + roster_.taking(Way::kCompare);
  const Members afterwards = repaired_afterwards(roster_.taking(Way::kFollow));
  for (const Member* member : whole + afterwards) announce(*member);
  const LoggedCommit until = snapshot ? snapshot->at : LoggedCommit{roster_.facts().end};
  if (options_.stream && !snapshot && whole.empty() && has_followers() &&
      !has_reshaped(roster_.taking(Way::kFollow)))
    return finish_schemas();

  // The followers reach the snapshot first, so that a table which is new agrees with them at once.
  has_followers() ? read_until(until.position, whole, held)
                  : committer_.commit(std::nullopt, whole, held);
  committer_.commit(std::nullopt, afterwards, held);
  if (snapshot) committer_.copy_each(roster_.taking(Way::kCopy), *snapshot);
  snapshot.reset();
  ++run_.flushes;
  const SlotState& slot = roster_.facts().state;
  if (slot.exists && slot.loss.empty()) log_.confirm(roster_.lowest_position(until.position));
  run_.meter.note_applied(log_, until.position, until.micros);
  finish_schemas();

  const milliseconds interval = log_.options().discover_interval;
  if (!roster_.taking(Way::kCompare).empty())
    compare_at_ =
        Clock::now() +
        std::max<Clock::duration>(interval.count() > 0 ? interval : LogOptions().discover_interval,
                                  (Clock::now() - start) * kComparisonShare);
  check_no_repair_is_due();
}

void Round::warn_of_tables() {
  Names loaded;
  for (const Member* member : roster_.all()) {
    if (!member->target.location.empty()) loaded.push_back(to_string(member->target.name));
  }
  if (std::exchange(run_.noted_tables, loaded) == loaded) return;
  for (const std::string& note : table_notes(run_.request, pool_.tables(), pool_.source(),
                                             pool_.destination(), log_.location(), loaded))
    run_.context.warn(note);
}

void Round::finish_schemas() {
  const Members members = roster_.taking(Way::kFollow) + roster_.taking(Way::kCompare);
  std::vector<CopiedTable> loaded;
  std::vector<TableName> sources;
  for (const Member* member : members) {
    loaded.push_back({&member->request});
    sources.push_back(member->logged.name);
  }
  if (!finish_schema_copies(loaded, pool_.source(), pool_.destination(),
                            static_cast<std::size_t>(run_.request.jobs)))
    return;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (const auto& error = loaded[i].error)
      run_.outcomes.attempt(*members[i], [&] { throw *error; });
  }
  warn_of_other_objects(pool_.source(), sources);
  roster_.link();
}

void Round::release() {
  const SlotState& slot = roster_.facts().state;
  if (!slot.exists) return;
  roster_.publish();
  if (slot.loss.empty()) log_.confirm(roster_.lowest_position(roster_.facts().end));
}

void Round::check_no_repair_is_due() {
  if (!repaired_afterwards(roster_.taking(Way::kFollow)).empty())
    throw ExamineAgain("a table needs a repair");
}

LogReader::Limits Round::limits() {
  if (options_.flush_records) return {*options_.flush_records, *options_.flush_records};
  const std::int64_t most = pool_.destination().traits().most_changes;
  return {most / 10, most};
}

std::unique_ptr<LogReader> Round::open_reader(const Members& followers,
                                              const std::optional<LogPosition>& until,
                                              LogReader::Limits limits) {
  std::vector<FollowedTable> tables;
  std::vector<Feed> feeds;
  LogPosition start = followers.at(0)->checkpoint.log.value().position;
  for (const Member* member : followers) {
    tables.push_back(followed_table(*member));
    feeds.push_back(feed_of(*member));
    start = std::min(
        start, member->needs_witness ? roster_.facts().state.confirmed : feeds.back().position);
  }
  return std::make_unique<LogReader>(log_.open(tables, start),
                                     FlushBuilder(std::move(feeds), start, until), limits);
}

// The catalog shows what the log does not. It is read after the flush, so it covers all of that.
void Round::check(const Flush& flush, const Members& followers) {
  std::vector<TableName> tables;
  for (const Member* member : followers) tables.push_back(member->logged.name);
  const std::vector<LoggedTable> found = log_.examine(tables);
  for (std::size_t i = 0; i < followers.size(); ++i) {
    LoggedTable& was = followers[i]->logged;
    const LoggedTable& is = found[i];
    if (followers[i]->way != Way::kFollow) continue;
    const Drift drift = is.definition.empty()
                            ? Drift{"it is gone"}
                            : log_.drift(was.definition, is.definition, followers[i]->next.key);
    if (!drift.gap.empty() || !drift.doubt.empty() || drift.is_reshaped ||
        is.obstacle != was.obstacle || is.has_children != was.has_children ||
        is.identity != was.identity || is.unique != was.unique ||
        is.has_whole_rows != was.has_whole_rows)
      throw ExamineAgain(fmt::format("table {} was altered", to_string(is.name)));
    was.definition = is.definition;
  }
  std::string loss;
  for (std::size_t i = 0; i < followers.size(); ++i) {
    if (!flush.tables[i].loss.empty()) loss = followers[i]->outcome.damage = flush.tables[i].loss;
  }
  if (!loss.empty()) throw ExamineAgain(loss);
}

// While a table awaits its repair, the others must not move ahead of it. A limit on deletes is for
// the whole run. An altered table must not stop between two of its definitions. A change may need
// the rows of a compared table. Each of these makes all the changes one flush.
void Round::read_until(const LogPosition& until, const Members& whole,
                       const LogSnapshot* snapshot) {
  const Members followers = roster_.taking(Way::kFollow);
  const bool limits_deletes =
      !options_.stream && std::ranges::any_of(followers, [](const Member* member) {
        return member->request.delete_limit.has_value();
      });
  const bool is_one_flush = limits_deletes || !roster_.taking(Way::kRepair).empty() ||
                            has_reshaped(followers) ||
                            std::ranges::any_of(followers, &Member::is_linked_to_compared);
  auto reader = open_reader(followers, until, is_one_flush ? kOneFlush : limits());
  for (bool is_last = false; !is_last;) {
    run_.context.cancel.throw_if_cancelled();
    run_.meter.look(log_);
    const std::optional<Flush> flush = reader->take(false, kTick);
    if (!flush) continue;
    is_last = flush->is_last;
    if (is_last) reader.reset();
    check(*flush, followers);
    committer_.commit(MemberFlush{*flush, followers}, is_last ? whole : Members{}, snapshot);
    if (is_last || is_advance_due(*flush)) committer_.advance({*flush, followers});
    ++run_.flushes;
    if (!is_last) reader->confirm(roster_.lowest_position(flush->end));
    run_.meter.note_applied(log_, flush->end, flush->last_commit_micros);
  }
}

bool Round::is_advance_due(const Flush& flush) {
  const auto waited = Clock::now() - advanced_at_;
  if (waited < kAdvanceEvery) return false;
  const auto is_far_behind = [&](const Member* member) {
    return log_.bytes_between(member->checkpoint.log.value().position, flush.end) >
           kAdvanceEachAfterBytes;
  };
  if (pool_.destination().bulk_states() == nullptr && waited < kAdvanceEachEvery &&
      std::ranges::none_of(roster_.taking(Way::kFollow), is_far_behind))
    return false;
  advanced_at_ = Clock::now();
  return true;
}

Clock::time_point Round::next_examination() {
  Clock::time_point time = compare_at_;
  for (const Member* member : roster_.taking(Way::kFailed)) {
    if (member->outcome.error) time = std::min(time, member->outcome.retry_at);
  }
  return time;
}

void Round::idle_until(Clock::time_point time) {
  pool_.close_connections();
  while (Clock::now() < time) {
    if (!roster_.facts().end.empty()) run_.meter.look(log_);
    run_.context.cancel.sleep(kTick);
  }
}

void Round::follow() {
  const milliseconds discover_interval = log_.options().discover_interval;
  const Members followers = roster_.taking(Way::kFollow);
  if (followers.empty())
    return idle_until(std::min(next_examination(), Clock::now() + LogOptions().discover_interval));
  auto reader = open_reader(followers, std::nullopt, limits());
  const bool is_file = !pool_.destination().traits().file.empty();
  run_.is_following = true;
  auto flush_at = Clock::now() + std::min(options_.flush_interval, kTick);
  auto discover_at =
      discover_interval.count() > 0 ? Clock::now() + discover_interval : Clock::time_point::max();
  for (auto give_up_at = Clock::time_point::max(); Clock::now() < give_up_at;) {
    run_.context.cancel.throw_if_cancelled();
    run_.meter.look(log_);
    const bool stops = options_.stop.cancelled();
    if (stops) give_up_at = std::min(give_up_at, Clock::now() + kPatienceAtStop);
    const auto left = std::chrono::ceil<milliseconds>(flush_at - Clock::now());
    const std::optional<Flush> flush =
        reader->take(stops || left.count() <= 0, left.count() > 0 ? std::min(left, kTick) : kTick);
    if (!flush) continue;
    flush_at = Clock::now() + options_.flush_interval;

    check(*flush, followers);
    committer_.commit(MemberFlush{*flush, followers}, {}, nullptr);
    const bool ends = stops || Clock::now() >= next_examination();
    if (ends || is_advance_due(*flush)) committer_.advance({*flush, followers});
    ++run_.flushes;
    reader->confirm(roster_.lowest_position(flush->end));
    run_.meter.note_applied(log_, flush->end, flush->last_commit_micros);
    if (ends) {
      reader.reset();
      return log_.confirm(roster_.lowest_position(flush->end));
    }
    check_no_repair_is_due();
    if (Clock::now() >= discover_at) {
      if (roster_.is_out_of_date()) return;
      discover_at = Clock::now() + discover_interval;
    }
    // Nobody else can open a database file while we have it open.
    if (is_file && (flush->records == 0 || options_.flush_interval >= seconds(1)))
      pool_.close_connections();
  }
}

}  // namespace floodmark
