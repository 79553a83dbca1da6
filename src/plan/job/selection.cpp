#include "plan/job/selection.h"

#include "plan/job/scope_parser.h"
#include "transform/naming.h"

namespace floodmark {
namespace {

// "*" stays as it is unless something has to be left out of it, or added to it.
void choose_columns(Selection& selection, const Transfer& transfer, const Source& source) {
  const Names hidden = transfer.select.empty() ? source.info().hidden_columns : Names{};
  Names& items = selection.query.columns = transfer.select;
  if (transfer.sql_exclude_columns.empty() && hidden.empty()) return;
  Names all = expanded(transfer.select, source.columns());
  all.insert(all.end(), hidden.begin(), hidden.end());
  for (const std::string& name : transfer.sql_exclude_columns)
    selection.excluded.push_back(all[column_position(all, name, "--sql-exclude-columns")]);
  items.clear();
  for (const std::string& name : all) {
    if (!contains(selection.excluded, name))
      items.push_back(contains(hidden, name) ? source.info().quote(name) : name);
  }
  if (items.empty()) refuse("--sql-exclude-columns leaves no column to load.");
}

std::size_t position_by_either(const Names& read_names, const Names& dest_names,
                               const std::string& name, std::string_view option) {
  const bool by_dest_name = !contains(read_names, name) && contains(dest_names, name);
  return column_position(by_dest_name ? dest_names : read_names, name, option);
}

void choose_key(Selection& selection, const Transfer& transfer, const Source& source,
                const Names& read_names) {
  std::vector<std::size_t> declared;
  for (const std::string& name : source.info().key) {
    const auto position = selection.position_of(name, source.columns());
    if (position) declared.push_back(*position);
  }
  if (declared.size() != source.info().key.size()) declared.clear();
  std::vector<std::size_t> chosen =
      transfer.primary_key.empty() ? declared : std::vector<std::size_t>{};
  const Names dest_names = names_of(selection.offered);
  for (const std::string& name : transfer.primary_key)
    chosen.push_back(position_by_either(read_names, dest_names, name, "--primary-key"));
  for (const std::size_t position : chosen) {
    if (const auto& mask = selection.routes[position].mask; mask && !mask->keeps_apart()) {
      refuse(
          "column \"{}\" is part of the key, and the mask {} {}. Use hash or hmac, or give another "
          "--primary-key.",
          read_names[position], mask->name(),
          mask->is_stable() ? "could merge two keys" : "differs from run to run");
    }
    if (!std::exchange(selection.routes[position].is_key, true))
      selection.key.push_back(dest_names[position]);
  }
  selection.key_is_declared =
      !declared.empty() && std::ranges::all_of(declared, [&](std::size_t position) {
        return selection.routes[position].is_key;
      });
}

void choose_masks(Selection& selection, const Transfer& transfer, const Names& read_names,
                  const Names& dest_names) {
  for (const std::string& given : transfer.mask) {
    auto [name, mask] = Mask::parse(given);
    // The text after the colon is not shown, since after a mistyped algorithm it may be a secret.
    if (contains(name, ":") && !contains(read_names, name) && !contains(dest_names, name))
      refuse("--mask names no known algorithm after \"{}\". Write column:algorithm[:parameter].",
             split(name, ':')[0]);
    const std::size_t position = position_by_either(read_names, dest_names, name, "--mask");
    ColumnRoute& route = selection.routes[position];
    if (route.mask || contains(selection.unmasked, dest_names[position]))
      refuse("--mask names column \"{}\" twice. Keep one mask.", name);
    if (mask.algorithm == Mask::Algorithm::kNone) {
      selection.unmasked.push_back(dest_names[position]);
    } else {
      route.mask = std::move(mask);
    }
  }
}

// Where the rows name their own fields, Email beside email is most likely the same thing.
void check_other_spellings(const Selection& selection, const Names& read_names,
                           const Names& dest_names) {
  for (std::size_t masked = 0; masked < read_names.size(); ++masked) {
    for (std::size_t i = 0; selection.routes[masked].mask && i < read_names.size(); ++i) {
      if (!selection.routes[i].mask && equal_ignoring_case(read_names[i], read_names[masked]) &&
          !contains(selection.unmasked, dest_names[i]))
        refuse(
            "column \"{0}\" is masked, and \"{1}\" is not. Mask that too, or give --mask {1}:none.",
            read_names[masked], read_names[i]);
    }
  }
}

void choose_scope(Selection& selection, const Transfer& transfer, const Schema& columns) {
  selection.dest_scope = selection.query.scope = parse_scope(transfer.scope, columns);
  for (Comparison& comparison : selection.dest_scope) {
    std::string& name = comparison.column.expression;
    const auto position = selection.position_of(name, columns);
    if (!position || selection.routes[*position].hint || selection.routes[*position].mask) {
      refuse(
          "--scope uses column \"{}\", which must be loaded as it is, so that deletes can go by "
          "it. Load it, and leave it out of --columns and --mask.",
          name);
    }
    name = selection.offered[*position].name;
  }
}

}  // namespace

Names Selection::shown() const {
  Names names;
  for (std::size_t i = 0; i < origins.size(); ++i) {
    if (!routes[i].mask) names.push_back(origins[i]);
  }
  return names;
}

std::string Selection::key_in(const BadRow::Cells& cells) const {
  constexpr std::size_t kShownBytes = 60;
  Names parts;
  for (std::size_t i = 0; i < offered.size(); ++i) {
    if (!routes[i].is_key) continue;
    const std::string& name = routes[i].source.name;
    // The cells have the source's names until they are converted.
    const auto cell = cells.find(cells.contains(name) ? name : offered[i].name);
    if (routes[i].mask || cell == cells.end()) return "";
    parts.push_back(name + "=" + excerpt(cell->second, kShownBytes));
  }
  return join(parts);
}

std::optional<std::size_t> Selection::position_of(const std::string& item,
                                                  const Schema& source_columns) const {
  const std::string origin = origin_of(item, source_columns);
  if (!origin.empty()) {
    const auto found = std::ranges::find(origins, origin);
    return found == origins.end() ? std::nullopt
                                  : std::optional<std::size_t>(found - origins.begin());
  }
  const Names items = expanded(query.columns, source_columns);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i] == item ||
        (items[i].starts_with(item) && lower(items[i].substr(item.size())).starts_with(" as ")))
      return i;
  }
  return std::nullopt;
}

Selection select_columns(const Transfer& transfer, Source& source, const NameRules& rules,
                         const Context& context) {
  const Schema& columns = source.columns();
  Selection selection{.query = {.where = transfer.where}};
  choose_columns(selection, transfer, source);
  const Schema read = source.schema(selection.query);
  for (const std::string& item : expanded(selection.query.columns, columns))
    selection.origins.push_back(origin_of(item, columns));
  if (selection.origins.size() != read.size())
    refuse("each item of --select must be one column, or *. Use a query for more.");

  selection.routes = routes_of(read, transfer.columns, "--columns");
  const Names names = destination_names(names_of(read), transfer.schema_naming, rules, context);
  choose_masks(selection, transfer, names_of(read), names);
  if (source.info().types_follow_values) check_other_spellings(selection, names_of(read), names);
  for (std::size_t i = 0; i < read.size(); ++i) {
    ColumnRoute& route = selection.routes[i];
    route.strips_nul = transfer.strip_nul && route.source.type.kind == kText &&
                       route.hint.value_or(Type{}).kind != kBinary;
    selection.offered.push_back({names[i], route.offered_type()});
    if (lower(names[i]).starts_with("_floodmark_")) {
      refuse(
          "column names that begin with _floodmark_ are floodmark's own. Rename \"{}\" with AS in "
          "--select.",
          names[i]);
    }
  }
  choose_key(selection, transfer, source, names_of(read));
  choose_scope(selection, transfer, columns);
  return selection;
}

}  // namespace floodmark
