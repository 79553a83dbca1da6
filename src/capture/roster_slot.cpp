// The part of Roster that looks after the slot: which it is, what it publishes, and what log it
// must keep.
#include "base/digest.h"
#include "capture/roster.h"

namespace floodmark {

// The tables keep their slot when others join or leave them. A new one is named after the request,
// so that a run which is killed before its first commit finds it again.
std::string Roster::choose_slot() {
  if (!log_.options().slot.empty()) return log_.options().slot;
  const Members members = named();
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

// Returns the states of the destination's other tables, as far as they can be read. One that is
// missed is repaired when it returns.
std::vector<TableState> Roster::other_tables() {
  std::set<std::string> own;
  for (const Member* member : named()) own.insert(to_string(member->request.table));
  std::vector<TableName> tables;
  std::vector<TableState> states;
  unless_unreadable([&] { tables = pool_.destination().loaded_tables(); });
  std::erase_if(tables, [&own](const TableName& table) { return own.contains(to_string(table)); });
  for (auto& state : read_states(tables, {})) {
    if (state) states.push_back(*std::move(state));
  }
  return states;
}

void Roster::find_absent() {
  std::set<std::string> destinations;
  std::set<std::string> followed = {facts_.slot};
  for (const Member* member : named()) {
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
        const auto& log = member.held_state();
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
  for (Member* member : named()) {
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
  log_.publish(tables, named().at(0)->target.location);
  if (added.empty()) return;
  // Publishing one table can change how the log carries another.
  const Members users = named();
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
    const auto& state = member.held_state();
    if (state &&
        (member.way == Way::kFollow || (member.way != Way::kCompare && is_held(*state, reached))))
      hold(*state);
  }
  for (const auto& [source, state] : absent_) {
    if (is_held(state, reached)) hold(state);
  }
  return lowest;
}

}  // namespace floodmark
