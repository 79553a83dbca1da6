#include "plan/checks/mask_checks.h"

#include "base/failure.h"
#include "base/sql_tokens.h"
#include "connectors/registry.h"
#include "plan/job/paths.h"

namespace floodmark {
namespace {

// Returns the source columns that a column name or SQL expression uses, in lower case.
Names names_in(const std::string& item, const Source& source) {
  if (find_column(source.columns(), item) != nullptr) return {lower(item)};
  Names names;
  // SQLite also takes a string for a name, after a dot.
  for (bool is_after_dot = false; const Token& token : tokenize(item)) {
    if (!std::exchange(is_after_dot, token.is(".")) && token.kind != Token::Kind::kWord &&
        token.kind != Token::Kind::kQuotedName)
      continue;
    const auto is_meant = [&token](const Column& column) {
      return equal_ignoring_case(column.name, token.unquoted());
    };
    if (std::ranges::any_of(source.columns(), is_meant)) {
      names.push_back(lower(token.unquoted()));
    } else if (contains(source.info().key_aliases, lower(token.unquoted()))) {
      for (const std::string& name : source.info().key) names.push_back(lower(name));
    }
  }
  return names;
}

void check_unstable(const Job& job, const std::string& column, const Mask& mask) {
  const ResolvedRequest& request = job.request;
  const bool subtracts_whole_rows = request.strategy == kAppend &&
                                    !request.incremental_key.empty() && request.reads_overlap() &&
                                    job.selection.key.empty();
  if (request.strategy == kScd2 || subtracts_whole_rows) {
    refuse(
        "the mask {} on column \"{}\" differs from run to run, so to {} every row would look {}. "
        "Use a mask that does not, such as hash or hmac.",
        mask.name(), column, subtracts_whole_rows ? "append with no key" : "scd2",
        subtracts_whole_rows ? "new" : "changed");
  }
}

// Returns the name under which the log has a mask for this column's values, or "". The source or
// this run may have renamed the column since.
std::string masked_as(const Selection& selection, std::size_t column, const RunLog& log,
                      const ColumnIds& ids) {
  const std::string& name = selection.offered[column].name;
  const std::string& origin = selection.origins[column];
  if (log.masks.contains(name)) return name;
  for (const auto& [held, signature] : log.masks) {
    const std::string was = log.origins.contains(held) ? log.origins.at(held) : held;
    const bool is_renamed = was != origin && ids.contains(origin) && log.column_ids.contains(was) &&
                            log.column_ids.at(was) == ids.at(origin);
    const Column* kept = find_column(selection.offered, held);
    const bool is_moved =
        !origin.empty() && was == origin &&
        (kept == nullptr || selection.origins[kept - selection.offered.data()] != was);
    if (is_renamed || is_moved || (kept == nullptr && equal_folded(held, name))) return held;
  }
  return "";
}

void check_key_copies(const Selection& selection) {
  const auto masked_key = std::ranges::find_if(
      selection.routes, [](const ColumnRoute& route) { return route.is_key && route.mask; });
  if (masked_key == selection.routes.end()) return;
  for (std::size_t i = 0; i < selection.offered.size(); ++i) {
    if (selection.origins[i].empty() ||
        std::ranges::count(connector_kinds(), selection.origins[i], &ConnectorKind::key_copy) ==
            0 ||
        selection.routes[i].mask || contains(selection.unmasked, selection.offered[i].name))
      continue;
    refuse(
        "column \"{0}\" is masked, and {1} may hold the same value. Mask or exclude that too, or "
        "give --mask {1}:none.",
        masked_key->source.name, selection.origins[i]);
  }
}

// Checks a column whose older rows stay in the table. `before` is unset if no run is on record.
void check_is_masked_alike(const Job& job, std::size_t column,
                           const std::optional<std::string>& before, const std::string& table) {
  const std::string& name = job.selection.offered[column].name;
  const auto& mask = job.selection.routes[column].mask;
  const std::string now = mask ? mask->signature() : "";
  if (mask && mask->counts()) {
    refuse(
        "the mask sequential counts from 1 in each run, so in column \"{}\" of {} one number would "
        "stand for different values. Reload it with --full-refresh, and use hmac from then on.",
        name, table);
  }
  if (before && *before != now) {
    refuse(
        "the rows of {} hold column \"{}\" {}, and this run would add it {}. Mask it as before, "
        "or reload with --full-refresh.",
        table, name, before->empty() ? "unmasked" : "masked by " + *before,
        now.empty() ? "unmasked" : "masked by " + now);
  }
  if (!before && mask && !job.request.dest_is_masked) {
    refuse(
        "{} has rows from another program, in which column \"{}\" may be unmasked. Reload it with "
        "--full-refresh, or pass --dest-is-masked if they were masked in the same way.",
        table, name);
  }
}

// Returns the log's masks of fields, also under the new names of columns that were renamed.
RunLog::Masks field_masks_in(const RunLog& log, const Source& source) {
  if (log.field_masks.empty()) return {};
  RunLog renamed{.field_masks = log.field_masks};
  std::map<std::string, std::string> names_by_id;
  for (const auto& [name, id] : source.info().column_ids) names_by_id[id] = name;
  for (const auto& [was, id] : log.column_ids) {
    if (names_by_id.contains(id)) renamed.follow_rename(was, names_by_id.at(id));
  }
  return renamed.field_masks;
}

// A mask on some fields does not stand in for one on the whole column.
bool lacks_mask(const ColumnRoute& route, const std::string& signature) {
  return !route.is_masked_whole() && !signature.starts_with('{');
}

void check_fields_stay_hidden(const Selection& selection, const RunLog::Masks& hidden,
                              const std::string& table) {
  for (const auto& [path, signature] : hidden) {
    if (std::ranges::any_of(selection.field_masks, [&](const auto& given) {
          return leads_to(split(given.first, '.'), split(path, '.'));
        }))
      continue;
    for (std::size_t i = 0; i < selection.routes.size(); ++i) {
      const std::string shown = selection.source_path(i);
      if (!selection.routes[i].is_masked_whole() &&
          are_related(shown.empty() ? selection.routes[i].name() : shown, path))
        refuse(
            "the field {0} was {1} {2}, and this run would load it as it is. Give the option "
            "again, or --mask {0}:none to "
            "load it on purpose.",
            path, signature == "excluded" ? "excluded from" : "masked in", table);
    }
  }
}

}  // namespace

void check_masks(const Job& job, const Source& source) {
  const Selection& selection = job.selection;
  if (!has_mask(selection.routes)) return;
  check_key_copies(selection);
  const Names in_cursor = names_in(job.request.incremental_key, source);
  const Names items = expanded(selection.query.columns, source.columns());
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto& mask = selection.routes[i].mask;
    if (!mask) continue;
    const std::string& column = selection.routes[i].name();
    if (std::ranges::any_of(names_in(items[i], source),
                            [&](const std::string& name) { return contains(in_cursor, name); })) {
      refuse(
          "{}column \"{}\" is masked, and the cursor uses it, so the mark would show its value. "
          "Choose another --incremental-key, or drop the mask.",
          mask->fields.empty() ? "" : "a part of ", column);
    }
    if (!mask->is_stable()) check_unstable(job, column, *mask);
  }
}

bool record_field_masks(const Job& job, const Source& source, const TableState& target,
                        const RunLog& latest, RunLog& log) {
  const Selection& selection = job.selection;
  const std::string table = to_string(target.name);
  log.field_masks = field_masks_in(latest, source);
  check_fields_stay_hidden(selection, log.field_masks, table);
  log.unseen_fields = selection.unseen_fields;
  std::ranges::copy_if(
      latest.unseen_fields, std::back_inserter(log.unseen_fields),
      [&](const std::string& path) { return !selection.field_masks.contains(path); });
  bool erases = false;
  for (const auto& [path, signature] : selection.field_masks) {
    const bool is_new = std::exchange(log.field_masks[path], signature) != signature;
    if (signature == "none") log.field_masks.erase(path);
    const bool is_held = std::ranges::any_of(latest.origins, [&](const auto& origin) {
      return are_related(origin.second.empty() ? origin.first : origin.second, path);
    });
    if (!is_new || signature == "none" || !is_held || !target.columns) continue;
    if (target.has_rows && !job.request.starts_over())
      refuse(
          "the field {} is now masked or left out, and {} holds its values from earlier runs. "
          "Reload it with --full-refresh.",
          path, table);
    erases = true;
  }
  return erases;
}

void check_masks_are_given(const Selection& selection, const Source& source,
                           const TableState& target) {
  const RunLog latest = latest_log(target);
  check_fields_stay_hidden(selection, field_masks_in(latest, source), to_string(target.name));
  const RunLog::Masks& stored = latest.masks;
  for (std::size_t i = 0; i < selection.offered.size(); ++i) {
    const auto mask = stored.find(selection.offered[i].name);
    if (mask != stored.end() &&
        (!selection.routes[i].mask || selection.routes[i].mask->signature() != mask->second))
      refuse(
          "column \"{}\" was loaded masked by {}, so its values would be shown as differences. "
          "Give the same --mask, or leave the column out.",
          mask->first, mask->second);
  }
}

MaskChanges mask_changes(const Job& job, const Source& source, const TableState& target,
                         const RunLog& latest) {
  const bool rows_stay = target.has_rows && !job.rewrites_every_row();
  MaskChanges changes{latest.masks};
  for (std::size_t i = 0; i < job.selection.offered.size(); ++i) {
    const std::string& name = job.selection.offered[i].name;
    const auto& mask = job.selection.routes[i].mask;
    const std::string former = masked_as(job.selection, i, latest, source.info().column_ids);
    if (!former.empty() && lacks_mask(job.selection.routes[i], latest.masks.at(former)) &&
        !contains(job.selection.unmasked, name)) {
      refuse(
          "column \"{0}\" of {1} is masked by {2}, and this run would load it unmasked. Give the "
          "mask again, or --mask {0}:none to unmask it on purpose.",
          name, to_string(target.name), latest.masks.at(former));
    }
    if (find_column(job.selection.offered, former) == nullptr) changes.masks.erase(former);
    mask ? void(changes.masks[name] = mask->signature()) : void(changes.masks.erase(name));
    const std::string before =
        equal_folded(former, name) && !former.empty() ? latest.masks.at(former) : "";
    const bool is_held = target.columns && has_column(target, name);
    if (is_held && rows_stay)
      check_is_masked_alike(job, i, latest.runs.empty() ? std::nullopt : std::optional(before),
                            to_string(target.name));
    // A column that an earlier reload dropped may still be in the table's older versions.
    const bool may_be_kept = is_held ? !rows_stay : target.columns && job.request.full_refresh;
    if (may_be_kept && mask && before != mask->signature()) changes.hides_old_values = true;
  }
  return changes;
}

}  // namespace floodmark
