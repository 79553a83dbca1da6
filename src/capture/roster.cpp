#include "capture/roster.h"

#include "base/failure.h"

namespace floodmark {
namespace {

std::vector<TableName> destinations_of(const Members& members) {
  std::vector<TableName> tables;
  for (const Member* member : members) tables.push_back(member->request.table);
  return tables;
}

}  // namespace

Roster::Roster(const TablesRequest& request, WorkerPool& pool, ChangeLog& log, Outcomes& outcomes,
               RowCopier& copier)
    : request_(request), pool_(pool), log_(log), outcomes_(outcomes) {
  name_members();
  if (is_refused_ || named().empty()) {
    is_refused_ = is_refused_ || std::ranges::all_of(members_, [](const Member& member) {
                    return member.outcome.error.value().kind() == ErrorKind::kRefused;
                  });
    return;
  }
  if (log_.has_slots()) log_.use(facts_.slot = choose_slot());
  if (const Names missing = log_.missing_rights(); !missing.empty())
    refuse("the source's log cannot be read: {}.", join(missing, ". Also, "));
  if (!request.dry_run) log_.claim();
  // Until the claim, another run may have been moving the states and the slot on.
  facts_.state = log_.slot_state();
  read_states(named());
  check_destinations();
  examine(named());
  if (log_.has_slots()) {
    find_absent();
    check_slot_is_ours();
  }
  link();
  choose_ways(copier);
  note_compared_links();
}

void Roster::link() {
  std::size_t number = 0;
  for (const LinkedGroup& group : pool_.linked_groups()) {
    ++number;
    for (std::size_t rank = 0; rank < group.positions.size(); ++rank) {
      Member& member = members_[group.positions[rank]];
      member.request.linked = group.tables;
      member.group = number;
      member.rank = rank;
    }
  }
  note_compared_links();
}

void Roster::note_compared_links() {
  std::set<std::size_t> groups;
  for (const Member* member : taking(Way::kCompare)) groups.insert(member->group);
  for (Member& member : members_)
    member.is_linked_to_compared = member.group != 0 && groups.contains(member.group);
}

Members Roster::all() {
  Members members;
  for (Member& member : members_) members.push_back(&member);
  return members;
}

Members Roster::named() {
  Members members = all();
  std::erase_if(members, [](const Member* member) { return !member->request.strategy; });
  return members;
}

std::string Roster::address_of(const std::string& location, const TableName& table) {
  return location + "#" + to_string(table);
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
      member.request.findings = outcome.findings;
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

void Roster::unless_unreadable(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.transient() || error.kind() == ErrorKind::kCancelled ||
        error.kind() == ErrorKind::kBusy)
      throw;
  }
}

// A table that cannot be read has no state here. If it is a member, it fails.
std::vector<std::optional<TableState>> Roster::read_states(const std::vector<TableName>& tables,
                                                           const Members& members) {
  std::vector<std::optional<TableState>> states(tables.size());
  if (BulkStates* bulk = pool_.destination().bulk_states(); bulk != nullptr && !tables.empty())
    unless_unreadable([&] { std::ranges::move(bulk->read(tables), states.begin()); });
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (states[i]) continue;
    const auto read = [&] {
      states[i] = pool_.destination().open_destination(tables[i])->load_state(Access::kRead);
    };
    members.empty() ? unless_unreadable(read) : void(outcomes_.attempt(*members[i], read));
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
        log_.trace(member.logged, *log).is_related)
      member.source_id = member.request.state_name = state.source;
  }
}

void Roster::check_destinations() {
  const std::string location = log_.location();
  std::map<std::string, Member*> loaders;
  for (Member* member : named()) {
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
                 const IngestReport planned = check_way(member, log_, source, destination, copier);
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
