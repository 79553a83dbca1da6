#include "capture/roster.h"

#include "base/digest.h"
#include "base/failure.h"

namespace floodmark {
namespace {

std::string address_of(const std::string& location, const TableName& table) {
  return location + "#" + to_string(table);
}

std::vector<TableName> destinations_of(const Members& members) {
  std::vector<TableName> tables;
  for (const Member* member : members) tables.push_back(member->request.table);
  return tables;
}

Members only_named(Members members) {
  std::erase_if(members, [](const Member* member) { return !member->request.strategy; });
  return members;
}

}  // namespace

Roster::Roster(const TablesRequest& request, WorkerPool& pool, ChangeLog& log, Outcomes& outcomes,
               RowCopier& copier)
    : request_(request), pool_(pool), log_(log), outcomes_(outcomes) {
  name_members();
  if (is_refused_ || only_named(all()).empty()) {
    is_refused_ = is_refused_ || std::ranges::all_of(members_, [](const Member& member) {
                    return member.outcome.error.value().kind() == ErrorKind::kRefused;
                  });
    return;
  }
  log_.use(facts_.slot = choose_slot());
  if (const Names missing = log_.missing_rights(); !missing.empty())
    refuse("the source's log cannot be read: {}.", join(missing, ". Also, "));
  if (!request.dry_run) log_.claim();
  // Until the claim, another run may have been moving the states and the slot on.
  facts_.state = log_.slot_state();
  read_states(only_named(all()));
  check_destinations();
  examine(only_named(all()));
  find_absent();
  check_slot_is_ours();
  choose_ways(copier);
}

Members Roster::all() {
  Members members;
  for (Member& member : members_) members.push_back(&member);
  return members;
}

Members Roster::taking(Way way) {
  Members members = all();
  std::erase_if(members, [way](const Member* member) { return member->way != way; });
  return members;
}

void Roster::name_members() {
  const std::string location = log_.location();
  for (const NamedRequest& table : pool_.tables()) {
    Member& member = members_.emplace_back(Member{members_.size(), outcomes_.of(table)});
    Outcome& outcome = member.outcome;
    const bool waits = outcome.error && Clock::now() < outcome.retry_at;
    if (!waits) outcome.error.reset();
    bool is_about_request = false;
    const bool is_named = outcomes_.attempt(member, [&] {
      IngestRequest named = table.request;
      named.full_refresh = named.full_refresh && !outcome.is_refreshed;
      name_tables(named, pool_.source(), pool_.destination());
      const auto opened = pool_.destination().open_destination(TableName::parse(named.dest_table));
      if (table.refusal) throw Error(*table.refusal);
      is_about_request = true;
      member.request = resolve(named, pool_.source(), *opened);
      is_about_request = false;
      const Relation& relation = member.request.relation;
      if (!relation.is_query()) member.logged.name = log_.resolve(relation.table);
      const std::string name = relation.is_query() ? "query" : to_string(member.logged.name);
      const std::string& state_id = log_.options().state_id;
      if (member.request.state_name.empty())
        member.request.state_name = (state_id.empty() ? location : state_id) + "#" + name;
      member.source_id = member.request.state_name;
      outcome.report.strategy = member.strategy();
    });
    is_refused_ = is_refused_ || (!is_named && is_about_request);
    if (waits) member.way = Way::kFailed;
  }
}

// A table that cannot be read has no state here. If it is a member, it fails.
std::vector<std::optional<TableState>> Roster::read_states(const std::vector<TableName>& tables,
                                                           const Members& members) {
  std::vector<std::optional<TableState>> states(tables.size());
  try {
    if (BulkStates* bulk = pool_.destination().bulk_states(); bulk != nullptr && !tables.empty()) {
      std::ranges::move(bulk->read(tables), states.begin());
      return states;
    }
  } catch (const Error& error) {
    if (error.transient() || error.kind() == ErrorKind::kCancelled ||
        error.kind() == ErrorKind::kBusy)
      throw;
  }
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const auto read = [&] {
      states[i] = pool_.destination().open_destination(tables[i])->load_state(Access::kRead);
    };
    members.empty() ? read() : void(outcomes_.attempt(*members[i], read));
  }
  return states;
}

void Roster::read_states(const Members& members) {
  std::vector<std::optional<TableState>> states = read_states(destinations_of(members), members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    Member& member = *members[i];
    if (!states[i]) continue;
    member.target = *std::move(states[i]);
    Outcome& outcome = member.outcome;
    outcome.dest_table = to_string(member.target.name);
    if (const auto sent = std::exchange(outcome.unconfirmed, std::nullopt);
        sent && has_commit(member.target, sent->load_id))
      outcome.note_commit(*sent);
    member.request.full_refresh = member.request.full_refresh && !outcome.is_refreshed;
    outcomes_.attempt(member, [&] {
      if (!facts_.state.history.empty()) adopt_state(member);
      member.stored = stored_text(member.target, member.source_id);
      member.checkpoint = member.request.full_refresh
                              ? Checkpoint{}
                              : checkpoint_of(member.source_id, member.target);
      if (member.request.full_refresh)
        member.before_refresh =
            checkpoint_or_empty({member.source_id, member.stored}, member.target).log;
    });
  }
}

// After a failover the source has another address, and the table's state is under the old one.
void Roster::adopt_state(Member& member) {
  if (!stored_text(member.target, member.source_id).empty() ||
      !pool_.tables()[member.index].request.state_name.empty() || !log_.options().state_id.empty())
    return;
  for (const StoredState& state : member.target.states) {
    const auto log = checkpoint_or_empty(state, member.target).log;
    if (log && log->slot == facts_.slot && log->table == to_string(member.logged.name) &&
        log_.ancestry(log->history, log->position) != Ancestry::kUnrelated)
      member.source_id = member.request.state_name = state.source;
  }
}

// The tables keep their slot when others join or leave them. A new one is named after the request,
// so that a run which is killed before its first commit finds it again.
std::string Roster::choose_slot() {
  if (!log_.options().slot.empty()) return log_.options().slot;
  const Members members = only_named(all());
  const Members first = {members[0]};
  for (const Members& some : {first, members}) {
    read_states(some);
    for (const Member* member : some) {
      for (const StoredState& state : member->target.states) {
        // The state of a table that was emptied still names its slot.
        const auto log = checkpoint_or_empty(state, {.has_rows = true}).log;
        if (log && (state.source == member->source_id ||
                    (log->table == to_string(member->logged.name) &&
                     log_.options().state_id.empty() && contains(log_.slots(), log->slot))))
          return log->slot;
      }
    }
  }
  const std::string location = log_.location();
  Names parts = {location.substr(location.rfind('/')), log_.options().state_id,
                 members[0]->target.location, join(request_.only)};
  for (const IngestRequest& entry : request_.tables)
    parts.insert(parts.end(), {entry.source_table, entry.dest_table, entry.state_name});
  return "floodmark_" + digest_of(join(parts, "\n"), 16);
}

void Roster::check_destinations() {
  const std::string location = log_.location();
  std::map<std::string, Member*> loaders;
  for (Member* member : only_named(all())) {
    if (member->target.location.empty()) continue;
    const bool ignores_case =
        pool_.destination().open_destination(member->request.table)->name_rules().ignores_case;
    const std::string address = address_of(member->target.location, member->target.name);
    // A pattern may match the copies that this run keeps in the source's own database.
    if (address == address_of(location, member->logged.name) && members_.size() > 1) continue;
    const auto [first, is_new] = loaders.emplace(ignores_case ? lower(address) : address, member);
    for (const auto& [one, other] :
         {std::pair(member, first->second), std::pair(first->second, member)}) {
      if (is_new || one->way == Way::kFailed) continue;
      outcomes_.fail(*one, Error(ErrorKind::kRefused,
                                 fmt::format("it would go into {}, as {} does. Give one of them "
                                             "another dest-table, or put * in it.",
                                             to_string(one->target.name), other->outcome.name)));
    }
  }
  for (Member& member : members_) {
    if (!member.request.strategy || !loaders.contains(address_of(location, member.logged.name)))
      continue;
    member.way = Way::kFailed;
    member.request.strategy.reset();
    member.outcome.is_copy = true;
  }
}

void Roster::examine(const Members& members) {
  std::vector<TableName> tables;
  for (const Member* member : members) tables.push_back(member->logged.name);
  std::vector<LoggedTable> found = log_.examine(tables);
  for (std::size_t i = 0; i < members.size(); ++i) members[i]->logged = std::move(found[i]);
  facts_.end = log_.end();
}

void Roster::choose_ways(RowCopier& copier) {
  std::vector<std::size_t> unsettled;
  for (Member* member : taking(Way::kFollow)) {
    outcomes_.attempt(*member, [&] {
      if (!choose_way(*member, facts_, log_)) unsettled.push_back(member->index);
      IngestReport& report = member->outcome.report;
      if (report.commits == 0)
        report.plan = {log_.location(),
                       member->target.location,
                       to_string(member->target.name),
                       member->next.loaded.key,
                       {},
                       "",
                       member->target.capabilities.atomicity,
                       ChangeMethod::kLog};
      report.position = member->next.position;
    });
  }
  pool_.each(unsettled, unsettled.size(),
             [&](std::size_t i, Connector& source, Connector& destination) {
               Member& member = members_[i];
               outcomes_.attempt(member, [&] {
                 const IngestReport planned = check_way(member, source, destination, copier);
                 if (request_.dry_run) member.outcome.report = planned;
               });
             });
  // A missing right is better put right before anything is made.
  const auto is_refused = [](const Member& member) {
    return member.outcome.error && member.outcome.error->kind() == ErrorKind::kRefused;
  };
  is_refused_ = std::ranges::all_of(members_, is_refused) ||
                (!facts_.state.exists && std::ranges::any_of(members_, [](const Member& member) {
                  return !member.logged.refusal.empty();
                }));
}

// Returns the states of the destination's other tables, as far as they can be read. One that is
// missed is repaired when it returns.
std::vector<TableState> Roster::other_tables() {
  std::set<std::string> own;
  for (const Member* member : only_named(all())) own.insert(to_string(member->request.table));
  std::vector<TableName> tables;
  std::vector<TableState> states;
  const auto tolerating_failure = [](const std::function<void()>& read) {
    try {
      read();
    } catch (const Error& error) {
      if (error.transient() || error.kind() == ErrorKind::kCancelled ||
          error.kind() == ErrorKind::kBusy)
        throw;
    }
  };
  tolerating_failure([&] { tables = pool_.destination().loaded_tables(); });
  std::erase_if(tables, [&own](const TableName& table) { return own.contains(to_string(table)); });
  tolerating_failure([&] {
    for (auto& state : read_states(tables, {})) states.push_back(std::move(state).value());
  });
  return states;
}

void Roster::find_absent() {
  std::set<std::string> destinations;
  std::set<std::string> followed = {facts_.slot};
  for (const Member* member : only_named(all())) {
    destinations.insert(address_of(member->target.location, member->target.name));
    locations_.insert(member->target.location);
    if (member->checkpoint.log) followed.insert(member->checkpoint.log->slot);
  }
  for (const TableState& target : other_tables()) {
    if (destinations.contains(address_of(target.location, target.name))) continue;
    locations_.insert(target.location);
    for (const StoredState& state : target.states) {
      const auto log = checkpoint_or_empty(state, target).log;
      if (log) followed.insert(log->slot);
      if (log && log->slot == facts_.slot) absent_.push_back({TableName::parse(log->table), *log});
    }
  }
  if (facts_.state.exists) return;
  for (const auto& [slot, destination] : log_.destinations()) {
    if (followed.contains(slot) || !locations_.contains(destination)) continue;
    pool_.source().context().warn(
        fmt::format("no table follows the slot {0} any more, and it makes the source keep its log. "
                    "Run: floodmark capture drop --slot {0}",
                    slot));
  }
}

// A copy of the destination has its states too. Two that shared a slot would take each other's
// changes.
void Roster::check_slot_is_ours() {
  const std::string owner = facts_.state.exists ? log_.destinations()[facts_.slot] : "";
  if (owner.empty() || locations_.contains(owner) || locations_.contains("")) return;
  // A destination with several hosts may fail over during a run.
  if (std::ranges::any_of(
          members_, [](const Member& member) { return !member.outcome.report.position.empty(); }))
    return;
  const bool is_followed =
      !absent_.empty() || std::ranges::any_of(members_, [this](const Member& member) {
        const auto& log = member.checkpoint.log ? member.checkpoint.log : member.before_refresh;
        return log && log->slot == facts_.slot;
      });
  if (!is_followed)
    refuse("the slot {} serves another destination, {}. Give another with slot= in the URI.",
           facts_.slot, owner);
  if (log_.options().slot.empty())
    refuse(
        "the slot {0} serves {1}. If this is that destination at a new address, add slot={0} to "
        "the source's URI. If it is a copy, add "
        "slot= with a new name.",
        facts_.slot, owner);
}

bool Roster::is_held(const LogState& state, const LogPosition& reached) const {
  return state.slot == facts_.slot && state.position >= facts_.state.confirmed &&
         log_.bytes_between(state.position, reached) <= facts_.state.held_bytes;
}

void Roster::publish() {
  std::vector<TableName> tables;
  Members added;
  for (Member* member : only_named(all())) {
    const LoggedTable& logged = member->logged;
    const bool stays =
        member->way == Way::kFailed && logged.is_published && logged.obstacle.empty();
    if (member->way < Way::kCompare || stays) tables.push_back(logged.name);
    if (member->way < Way::kCompare && !logged.is_published) added.push_back(member);
  }
  std::vector<TableName> held;
  for (const auto& [source, state] : absent_) {
    if (is_held(state, facts_.end)) held.push_back(source);
  }
  for (const LoggedTable& table : log_.examine(held)) {
    if (table.is_published && table.obstacle.empty()) tables.push_back(table.name);
  }
  if (tables.empty() && !facts_.state.exists) return;
  log_.publish(tables, only_named(all()).at(0)->target.location);
  if (added.empty()) return;
  // Publishing one table can change how the log carries another.
  const Members users = only_named(all());
  std::vector<LoggedTable> before;
  for (const Member* member : users) before.push_back(member->logged);
  examine(users);
  for (std::size_t i = 0; i < users.size(); ++i) {
    const LoggedTable& now = users[i]->logged;
    const bool is_changed =
        users[i]->way == Way::kFollow ? now.definition != before[i].definition : !now.is_published;
    if (users[i]->way < Way::kCompare &&
        (is_changed || !now.obstacle.empty() || now.unlogged_columns != before[i].unlogged_columns))
      throw ExamineAgain("a table changed while it was being published");
  }
}

void Roster::note_new_slot(const LogPosition& position) {
  facts_.state.exists = true;
  facts_.state.loss.clear();
  facts_.state.confirmed = position;
}

LogPosition Roster::lowest_position(const LogPosition& reached) const {
  LogPosition lowest = reached;
  // A position from before a restart is checked against the log below it, so that must stay too.
  const auto hold = [&](const LogState& state) {
    lowest = std::min(
        lowest, state.history == facts_.state.history ? state.position : facts_.state.confirmed);
  };
  for (const Member& member : members_) {
    const auto& state = member.checkpoint.log ? member.checkpoint.log : member.before_refresh;
    if (state &&
        (member.way == Way::kFollow || (member.way != Way::kCompare && is_held(*state, reached))))
      hold(*state);
  }
  for (const auto& [source, state] : absent_) {
    if (is_held(state, reached)) hold(state);
  }
  return lowest;
}

bool Roster::is_out_of_date() {
  if (!std::ranges::equal(list_requests(request_, pool_.source(), pool_.destination()),
                          pool_.tables(), {}, &NamedRequest::name, &NamedRequest::name))
    return true;
  const Members followers = taking(Way::kFollow);
  const auto states = read_states(destinations_of(followers), followers);
  for (std::size_t i = 0; i < followers.size(); ++i) {
    const Member& member = *followers[i];
    if (!states[i] || stored_text(*states[i], member.source_id) != member.stored ||
        !checkpoint_of(member.source_id, *states[i]).log)
      return true;
  }
  return false;
}

}  // namespace floodmark
