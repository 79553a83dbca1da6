#include "plan/checks/column_history.h"

#include "base/failure.h"
#include "transform/naming.h"

namespace floodmark {
namespace {

std::string id_in(const ColumnIds& ids, const std::string& column) {
  const auto found = ids.find(column);
  return found != ids.end() ? found->second : "";
}

void rename_key(std::map<std::string, std::string>& map, const std::string& from,
                const std::string& to) {
  if (auto entry = map.extract(from)) map[to] = entry.mapped();
}

// Maps each column that the table still has to its source column. A log of format 1 has no origins,
// but its checkpoint may name the columns that were loaded.
RunLog::Origins held_origins(const TableState& target, const std::string& source_id,
                             const RunLog& last) {
  if (!target.columns) return {};
  RunLog::Origins origins = last.origins;
  const auto state = std::ranges::find(target.states, source_id, &StoredState::source);
  if (origins.empty() && state != target.states.end()) {
    for (const std::string& name : checkpoint_or_empty(*state, target).identity)
      origins[name] = name;
  }
  std::erase_if(origins, [&](const auto& entry) { return !has_column(target, entry.first); });
  return origins;
}

// The table's columns that hold values of a source column which the selection leaves out, or masks
// under another name.
Names withheld_columns(const Selection& selection, const Source& source,
                       const RunLog::Origins& origins, const RunLog& last) {
  const Names shown = selection.shown();
  Names withheld;
  for (const auto& [held, origin] : origins) {
    const bool is_in_source = find_column(source.columns(), origin) != nullptr ||
                              std::ranges::any_of(selection.excluded, [&](const std::string& name) {
                                return origin == name || origin.starts_with(name + ".");
                              });
    const bool is_left_field = !is_in_source && !selection.reaches(origin) &&
                               std::ranges::any_of(source.columns(), [&](const Column& column) {
                                 return origin.starts_with(column.name + ".");
                               });
    // A document's column gives way to its fields once it has some.
    const auto typed_by = last.typed_by.find(held);
    const bool is_flattened =
        contains(selection.flattened, origin) &&
        (last.documents.contains(origin) ||
         (typed_by != last.typed_by.end() && typed_by->second == TypedBy::kNothing));
    if ((is_in_source || is_left_field) && find_column(selection.offered, held) == nullptr &&
        !contains(shown, origin) && !is_flattened)
      withheld.push_back(held);
  }
  return withheld;
}

// Refuses to load a column that was excluded. Returns the exclusions that stay in force, including
// the new names of renamed columns.
Names check_exclusions_hold(const Selection& selection, const Source& source, const RunLog& last,
                            const std::string& table) {
  const ColumnIds ids = source.info().column_ids;
  Names guarded = last.excluded;
  for (const auto& [name, id] : ids) {
    if (!contains(guarded, name) && std::ranges::any_of(last.excluded, [&](const std::string& was) {
          return id_in(last.column_ids, was) == id;
        }))
      guarded.push_back(name);
  }
  const Names before = guarded;
  for (std::size_t i = 0; i < selection.offered.size(); ++i) {
    const std::string& read = selection.routes[i].source.name;
    const auto is_this = [&](const std::string& name) {
      const bool differs_in_case =
          equal_folded(name, read) && find_column(source.columns(), name) == nullptr;
      return name == read || name == selection.origins[i] || differs_in_case;
    };
    if (std::ranges::none_of(before, is_this)) continue;
    if (!selection.routes[i].mask && !contains(selection.unmasked, selection.offered[i].name)) {
      refuse(
          "column \"{0}\" was excluded from {1}, and this run would load it. Give "
          "--sql-exclude-columns again, or --mask {0}:none to load it on purpose.",
          read, table);
    }
    std::erase_if(guarded, is_this);
  }
  return guarded;
}

// Whether a column of the table would get the values of another source column than it holds, by
// --rename or by a swap. Refuses that if some of its rows would stay as they are.
bool reuses_a_name(const Job& job, const Source& source, const TableState& target,
                   const RunLog::Origins& held) {
  const Selection& selection = job.selection;
  for (std::size_t i = 0; i < selection.offered.size(); ++i) {
    const std::string& name = selection.offered[i].name;
    const std::string was = held.contains(name) ? held.at(name) : "";
    if (find_column(source.columns(), was) == nullptr || selection.origins[i].empty() ||
        was == selection.origins[i] ||
        !(contains(selection.renamed, name) || contains(selection.origins, was)))
      continue;
    if (!target.has_rows || job.rewrites_every_row()) return true;
    refuse(
        "column \"{}\" of {} holds the source's \"{}\", and this run would add \"{}\" to it. Name "
        "the columns as before, or reload with --full-refresh.",
        name, to_string(target.name), was, selection.origins[i]);
  }
  return false;
}

// A log of format 1 does not say whether an excluded column that the table has was ever loaded.
void check_excluded_were_never_loaded(const Job& job, const TableState& target) {
  const ResolvedRequest& request = job.request;
  if (request.dest_is_masked || request.strategy == kUpsert) return;
  for (const std::string& name : job.selection.excluded) {
    if (!has_column(target,
                    request.schema_naming == SchemaNaming::kSnakeCase ? snake_case(name) : name))
      continue;
    refuse(
        "column \"{}\" is left out, but {} may hold its values from earlier runs. Reload with "
        "--full-refresh, or drop the column there. If it is the table's own, pass --dest-is-masked "
        "once.",
        name, to_string(target.name));
  }
}

// A table with no recorded origins may hold an amount as its server printed it, such as $15.00.
void check_were_not_text(const Job& job, const TableState& target) {
  for (const auto& [name, type] : job.selection.offered) {
    const Column* held = find_column(target.columns.value(), name);
    if (type.native.was_text && held != nullptr && held->type.kind == kText) {
      refuse(
          "column \"{}\" is {}, which is loaded as a number, and the rows of {} hold it as "
          "text. Reload the table with --full-refresh.",
          name, type.native.name, to_string(target.name));
    }
  }
}

}  // namespace

Renames renamed_columns(const Job& job, const Source& source, const TableState& target) {
  const ColumnIds ids = source.info().column_ids;
  if ((ids.empty() && job.selection.renamed.empty()) || !target.columns || job.request.full_refresh)
    return {};
  const bool may_rename = target.capabilities.renames_columns && target.states.size() == 1;
  const RunLog log = log_of(target, job.source_id);
  const Names loaded = names_of(job.selection.offered);
  Renames renames;
  for (const auto& [held, origin] : log.origins) {
    const std::string id = id_in(log.column_ids, origin);
    const bool has_moved = !id.empty() && id != id_in(ids, origin);
    if (!has_moved && (origin.empty() || contains(loaded, held))) continue;
    for (std::size_t i = 0; i < loaded.size(); ++i) {
      const std::string& now = job.selection.origins[i];
      const bool has_new_name = has_column(target, loaded[i]);
      const bool can_follow = has_column(target, held) ? may_rename && !has_new_name : has_new_name;
      const bool is_same = has_moved ? id_in(ids, now) == id
                                     : now == origin && contains(job.selection.renamed, loaded[i]);
      if (is_same && can_follow) renames.emplace(held, loaded[i]);
    }
  }
  return renames;
}

TableState after_renames(const Job& job, TableState target, const Renames& renames) {
  StoredState& state = state_for(target.states, job.source_id);
  Checkpoint checkpoint = Checkpoint::parse(state.checkpoint);
  RunLog log = RunLog::parse(state.runs);
  for (const auto& [from, to] : renames) {
    for (Column& column : target.columns.value()) {
      if (column.name == from) column.name = to;
    }
    std::ranges::replace(target.key, from, to);
    std::ranges::replace(checkpoint.identity, from, to);
    std::ranges::replace(log.released_forms, from, to);
    const std::string was = log.origins.at(from);
    const std::string& is =
        job.selection.origins[column_position(names_of(job.selection.offered), to, "a rename")];
    if (checkpoint.fingerprint.cursor == was) checkpoint.fingerprint.cursor = is;
    rename_key(log.masks, from, to);
    log.follow_rename(was, is);
    rename_key(log.column_ids, was, is);
    log.origins.erase(from);
    log.origins[to] = is;
  }
  state.checkpoint = checkpoint.json();
  state.runs = log.json();
  return target;
}

void forget_recreated_columns(const Source& source, const RunLog& log, Checkpoint& checkpoint) {
  const ColumnIds ids = source.info().column_ids;
  const auto differs = [&](const std::string& column) {
    const std::string was = id_in(log.column_ids, column);
    const std::string is = id_in(ids, column);
    return !was.empty() && !is.empty() && was != is;
  };
  const std::string& cursor = checkpoint.fingerprint.cursor;
  if (differs(cursor) && checkpoint.mark && checkpoint.mark->kind() == ValueKind::kInteger &&
      !checkpoint.unreached)
    checkpoint.doubted = true;
  // If every id differs, the whole table was restored or rebuilt, so no single column is suspect.
  if (std::ranges::none_of(ids, [&](const auto& entry) {
        return id_in(log.column_ids, entry.first) == entry.second;
      }))
    return;
  for (const auto& [held, origin] : log.origins) {
    if (origin != cursor && differs(origin)) std::erase(checkpoint.identity, held);
  }
}

Names withheld_names(const Job& job) {
  const Selection& selection = job.selection;
  Names names;
  for (const std::string& name : selection.excluded) {
    Names steps = split(name, '.');
    if (job.request.schema_naming == SchemaNaming::kSnakeCase)
      for (std::string& step : steps) step = snake_case(step);
    names.push_back(join(steps, "."));
  }
  for (std::size_t i = 0; i < selection.offered.size(); ++i) {
    if (selection.routes[i].mask) names.push_back(selection.offered[i].name);
  }
  return names;
}

bool record_columns(const Job& job, const Source& source, const TableState& target,
                    const RunLog& latest, RunLog& log) {
  const Selection& selection = job.selection;
  // A source with no runs on record may have moved, so the table's latest log stands in for it.
  const RunLog last = log.runs.empty() ? latest : log;
  log.excluded = check_exclusions_hold(selection, source, last, to_string(target.name));
  if (last.origins.empty() && target.has_rows && !job.rewrites_every_row())
    check_were_not_text(job, target);
  const bool starts_over = job.request.starts_over();
  if (last.has_format_1() && target.has_rows && !starts_over)
    check_excluded_were_never_loaded(job, target);
  const RunLog::Origins held = held_origins(target, job.source_id, last);
  const Names withheld = withheld_columns(selection, source, held, last);
  const bool moves_secrets =
      !log.runs.empty() && reuses_a_name(job, source, target, held) && !withheld_names(job).empty();
  // upsert exists to update some columns and keep the others.
  const bool keeps_on_purpose =
      job.request.strategy == kUpsert && selection.excluded.empty() && !has_mask(selection.routes);
  if (!withheld.empty() && target.has_rows && !starts_over && !keeps_on_purpose) {
    refuse(
        "column \"{}\" is left out, but {} holds its values from earlier runs. Reload with "
        "--full-refresh, or drop the column there; to keep the values, rename it there.",
        withheld[0], to_string(target.name));
  }

  log.origins = starts_over || !target.has_rows ? RunLog::Origins{} : held;
  const Names& hidden = source.info().hidden_columns;
  for (std::size_t i = 0; i < selection.offered.size(); ++i) {
    const std::string& read = selection.routes[i].source.name;
    log.origins[selection.offered[i].name] =
        contains(hidden, read) ? read : selection.source_path(i);
  }
  log.column_ids = source.info().column_ids;
  for (const std::string& name : selection.excluded) {
    if (!contains(log.excluded, name)) log.excluded.push_back(name);
  }
  // A query does not show which columns it leaves out, so any that it stops returning count.
  const bool query_drops_some = source.info().relation.is_query() && job.request.full_refresh &&
                                std::ranges::any_of(held, [&](const auto& entry) {
                                  return find_column(selection.offered, entry.first) == nullptr;
                                });
  return moves_secrets || query_drops_some ||
         (!withheld.empty() && (starts_over || !target.has_rows));
}

}  // namespace floodmark
