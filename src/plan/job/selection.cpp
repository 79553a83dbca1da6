#include "plan/job/selection.h"

#include "contract/distinct_reads.h"
#include "data/number_text.h"
#include "plan/job/field_columns.h"
#include "plan/job/field_masks.h"
#include "plan/job/scope_parser.h"
#include "transform/naming.h"

namespace floodmark {
namespace {

// "*" stays as it is unless something has to be left out of it, or added to it. Returns the names
// to exclude that may be fields.
Names choose_columns(Selection& selection, const Transfer& transfer, const Source& source) {
  const Names hidden = transfer.select.empty() ? source.info().hidden_columns : Names{};
  Names& items = selection.query.columns = transfer.select;
  if (transfer.sql_exclude_columns.empty() && hidden.empty()) return {};
  Names all = expanded(transfer.select, source.columns());
  all.insert(all.end(), hidden.begin(), hidden.end());
  Names fields;
  for (const std::string& name : transfer.sql_exclude_columns) {
    const bool may_be_field = contains(name, ".") || (transfer.flatten > 0 && contains(name, "__"));
    const bool is_column = std::ranges::any_of(all, std::bind_front(equal_ignoring_case, name)) &&
                           !Path::parse(name, as_converted(source.columns(), transfer));
    may_be_field && !is_column
        ? fields.push_back(name)
        : selection.excluded.push_back(all[column_position(all, name, "--sql-exclude-columns")]);
  }
  items.clear();
  for (const std::string& name : all) {
    if (!contains(selection.excluded, name))
      items.push_back(contains(hidden, name) ? source.info().quote(name) : name);
  }
  if (items.empty()) refuse("--sql-exclude-columns leaves no column to load.");
  return fields;
}

Names route_names(const Routes& routes) {
  Names names;
  for (const ColumnRoute& route : routes) names.push_back(route.name());
  return names;
}

// As in SQL, a path's column is named after its last step, unless that name is taken.
void name_selected_fields(Routes& routes, const std::map<std::size_t, Path>& paths) {
  for (const auto& [i, path] : paths)
    routes[i].field = {path.alias.empty() ? path.steps.back() : path.alias, path.steps};
  const Names names = route_names(routes);
  for (const auto& [i, path] : paths) {
    if (path.alias.empty() &&
        std::ranges::count_if(names, std::bind_front(equal_ignoring_case, names[i])) > 1)
      routes[i].field.value().name = path.column + "__" + join(path.steps, "__");
  }
}

// A path's item becomes its column's name.
void choose_routes(Selection& selection, const Transfer& transfer, Source& source) {
  const Schema& columns = source.columns();
  const Schema converted = may_have_paths(transfer) ? as_converted(columns, transfer) : Schema{};
  Names items = expanded(selection.query.columns, columns);
  std::map<std::size_t, Path> paths;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (const auto path = Path::parse(items[i], converted)) items[i] = (paths[i] = *path).column;
    selection.origins.push_back(origin_of(items[i], columns));
  }
  if (!paths.empty()) selection.query.columns = items;
  const Query distinct = paths.empty() ? selection.query : without_repeats(selection.query);
  const Schema read = source.schema(distinct);
  const Names read_items = paths.empty() ? items : distinct.columns;
  if (read_items.size() != read.size())
    refuse("each item of --select must be one column, or *. Use a query for more.");

  // The other names may be those of fields, and are checked once those are known.
  std::map<std::string, std::string> types = transfer.columns;
  std::erase_if(types, [&](const auto& given) {
    return may_have_paths(transfer) &&
           std::ranges::none_of(names_of(read), std::bind_front(equal_ignoring_case, given.first));
  });
  const Routes routes = routes_of(read, types, "--columns");
  for (std::size_t i = 0; i < items.size(); ++i)
    selection.routes.push_back(
        routes[paths.empty() ? i : std::ranges::find(read_items, items[i]) - read_items.begin()]);
  name_selected_fields(selection.routes, paths);
}

// Returns the name of the column that holds exactly this path, or else `name`.
std::string column_for(const Selection& selection, const std::string& name) {
  const auto path = field_named(selection, name);
  for (const ColumnRoute& route : selection.routes) {
    if (path && route.field && route.source.name == path->column &&
        route.field->path == path->steps)
      return route.name();
  }
  return name;
}

void check_types_are_used(const Selection& selection, const Transfer& transfer) {
  Names names = route_names(selection.routes);
  for (const ColumnRoute& route : selection.routes) names.push_back(route.source.name);
  for (const auto& [name, type] : transfer.columns) {
    const std::string column = column_for(selection, name);
    const bool vouches =
        contains(name, ".") && (contains(transfer.sql_exclude_columns, name) ||
                                std::ranges::any_of(transfer.mask, [&](const std::string& mask) {
                                  return Mask::parse(mask).first == name;
                                }));
    if (!vouches && std::ranges::none_of(names, std::bind_front(equal_ignoring_case, column)))
      column_position(names, name, "--columns");
  }
}

// Returns the masks that are for whole columns.
Names mask_fields(Selection& selection, const Transfer& transfer, const Names& excluded,
                  Source& source, const KnownDocuments& known, const Context& context) {
  Names others;
  std::vector<std::pair<Path, std::optional<Mask>>> masks;
  for (const std::string& name : excluded) {
    const auto path = field_named(selection, name);
    if (!path) column_position(route_names(selection.routes), name, "--sql-exclude-columns");
    if (!path)
      refuse("--sql-exclude-columns names \"{}\" in other letter case than its field has.", name);
    masks.emplace_back(*path, std::nullopt);
  }
  for (const std::string& given : transfer.mask) {
    const auto [name, mask] = Mask::parse(given);
    const auto path = may_have_paths(transfer) ? field_named(selection, name) : std::nullopt;
    path ? void(masks.emplace_back(*path, mask)) : others.push_back(given);
  }
  // An exclusion may remove the last route by which a later path is found.
  std::ranges::stable_partition(masks, [](const auto& each) { return each.second.has_value(); });
  for (const auto& [path, mask] : masks)
    mask_field(selection, path, mask, transfer.columns.contains(path.text()), source, known,
               context);
  return others;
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
    chosen.push_back(
        position_by_either(read_names, dest_names, column_for(selection, name), "--primary-key"));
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
  selection.key_is_declared = !declared.empty() && !source.info().key_may_repeat &&
                              std::ranges::all_of(declared, [&](std::size_t position) {
                                return selection.routes[position].is_key;
                              });
}

void choose_masks(Selection& selection, const Names& masks, const Names& read_names,
                  const Names& dest_names) {
  for (const std::string& given : masks) {
    auto [name, mask] = Mask::parse(given);
    // The text after the colon is not shown, since after a mistyped algorithm it may be a secret.
    if (contains(name, ":") && !contains(read_names, name) && !contains(dest_names, name))
      refuse("--mask names no known algorithm after \"{}\". Write column:algorithm[:parameter].",
             split(name, ':')[0]);
    const std::size_t position = position_by_either(read_names, dest_names, name, "--mask");
    ColumnRoute& route = selection.routes[position];
    const bool lifts = mask.algorithm == Mask::Algorithm::kNone;
    if ((route.mask && (!lifts || route.mask->fields.empty())) ||
        contains(selection.unmasked, dest_names[position]))
      refuse("--mask names column \"{}\" twice. Keep one mask.", name);
    if (route.field && !lifts)
      refuse("--mask names column \"{}\", which is a field. Name it by its path, {}.", name,
             selection.source_path(position));
    // Fields that are taken from the column are as secret as it is.
    for (ColumnRoute& other : selection.routes) {
      if (other.field && other.source.name == route.source.name && !lifts) other.mask = mask;
    }
    if (lifts) {
      selection.unmasked.push_back(dest_names[position]);
    } else {
      route.mask = std::move(mask);
    }
  }
  // With --rename, one name may be a column's old name and another's new one.
  for (std::size_t i = 0; i < read_names.size(); ++i) {
    const auto other =
        static_cast<std::size_t>(std::ranges::find(dest_names, read_names[i]) - dest_names.begin());
    if (selection.routes[i].mask && other < dest_names.size() && !selection.routes[other].mask &&
        !contains(selection.unmasked, dest_names[other]))
      refuse(
          "--mask hides the source's column \"{0}\", but \"{1}\" is loaded under that name. Mask "
          "that too, or give --mask {1}:none.",
          read_names[i], read_names[other]);
  }
}

// Returns "a" for "a_2", if a file with so many columns could have got that name by a repeat.
std::string_view without_repeat_number(std::string_view name, std::size_t columns) {
  const auto bar = name.rfind('_');
  if (bar == std::string_view::npos) return name;
  const std::int64_t number = try_parse_integer(name.substr(bar + 1)).value_or(0);
  return number > 1 && std::cmp_less_equal(number, columns) ? name.substr(0, bar) : name;
}

// Refuses to load what may be a masked or excluded column under another spelling.
void check_other_spellings(const Selection& selection, const SourceInfo& source,
                           const Names& read_names, const Names& dest_names) {
  if (!source.names_follow_rows) return;
  const std::size_t columns = read_names.size() + selection.excluded.size();
  std::map<std::string, std::string> hidden;
  for (const std::string& name : selection.excluded) hidden[folded(name)] = name;
  for (std::size_t i = 0; i < read_names.size(); ++i) {
    if (selection.routes[i].is_masked_whole()) hidden[folded(read_names[i])] = read_names[i];
  }
  for (std::size_t i = 0; i < read_names.size(); ++i) {
    auto other = hidden.find(folded(read_names[i]));
    if (other == hidden.end() && source.numbers_repeats)
      other = hidden.find(folded(without_repeat_number(read_names[i], columns)));
    if (other == hidden.end() || other->second == read_names[i] ||
        selection.routes[i].is_masked_whole() || contains(selection.unmasked, dest_names[i]))
      continue;
    const bool is_excluded = contains(selection.excluded, other->second);
    refuse("column \"{0}\" is {2}, and \"{1}\" is not. {3} that too, or give --mask {1}:none.",
           other->second, read_names[i], is_excluded ? "excluded" : "masked",
           is_excluded ? "Exclude" : "Mask");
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

std::string Selection::source_path(std::size_t column) const {
  const auto& field = routes[column].field;
  return field ? Path{origins[column].empty() ? routes[column].source.name : origins[column],
                      field->path}
                     .text()
               : origins[column];
}

Names Selection::shown() const {
  Names names;
  for (std::size_t i = 0; i < origins.size(); ++i) {
    if (!routes[i].mask) names.push_back(source_path(i));
  }
  return names;
}

bool Selection::reaches(const std::string& path) const {
  Names starts = flattened;
  for (std::size_t i = 0; i < origins.size(); ++i) {
    if (!routes[i].is_masked_whole()) starts.push_back(source_path(i));
  }
  return std::ranges::any_of(starts, [&path](const std::string& start) {
    return path == start || path.starts_with(start + ".");
  });
}

std::string Selection::key_in(const BadRow::Cells& cells) const {
  constexpr std::size_t kShownBytes = 60;
  Names parts;
  for (std::size_t i = 0; i < offered.size(); ++i) {
    if (!routes[i].is_key) continue;
    const std::string& name = routes[i].source.name;
    // The cells have the source's names until they are converted.
    const auto cell = cells.find(cells.contains(name) ? name : offered[i].name);
    if (routes[i].mask || routes[i].field || cell == cells.end()) return "";
    parts.push_back(name + "=" + excerpt(cell->second, kShownBytes));
  }
  return join(parts);
}

std::optional<std::size_t> Selection::position_of(const std::string& item,
                                                  const Schema& source_columns) const {
  const std::string origin = origin_of(item, source_columns);
  if (!origin.empty()) {
    for (std::size_t i = 0; i < origins.size(); ++i) {
      if (origins[i] == origin && !routes[i].field) return i;
    }
    return std::nullopt;
  }
  const Names items = expanded(query.columns, source_columns);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (routes[i].field
            ? source_path(i) == item
            : items[i] == item || (items[i].starts_with(item) &&
                                   lower(items[i].substr(item.size())).starts_with(" as ")))
      return i;
  }
  return std::nullopt;
}

Selection select_columns(const Transfer& transfer, Source& source, const NameRules& rules,
                         const Context& context, const KnownDocuments& known) {
  Selection selection{.query = {.where = transfer.where}};
  const Names excluded_fields = choose_columns(selection, transfer, source);
  choose_routes(selection, transfer, source);
  add_field_columns(selection, transfer, source, known, context);
  check_types_are_used(selection, transfer);
  const Names masks = mask_fields(selection, transfer, excluded_fields, source, known, context);

  const Names read = route_names(selection.routes);
  std::map<std::string, std::string> renamed;
  for (const auto& [old, name] : transfer.rename)
    renamed[read[column_position(read, column_for(selection, old), "--rename")]] = name;
  const Names names = destination_names(read, transfer.schema_naming, rules, context, renamed);
  choose_masks(selection, masks, read, names);
  check_other_spellings(selection, source.info(), read, names);
  for (std::size_t i = 0; i < read.size(); ++i) {
    ColumnRoute& route = selection.routes[i];
    // A mask must see the document's own text, whatever type the other values suggest.
    if (route.field && route.field->is_inferred && route.mask && route.is_masked_whole() &&
        route.mask->takes_text())
      route.field->type = Type::of(kText);
    route.strips_nul = transfer.strip_nul && route.unmasked_type().kind != kBinary &&
                       has_part(route.field ? route.field->type : route.source.type,
                                [](const Type& part) { return part.kind == kText; });
    if (std::ranges::any_of(selection.field_masks, [&](const auto& field) {
          return field.second == "none" && are_related(field.first, selection.source_path(i));
        }))
      selection.unmasked.push_back(names[i]);
    selection.offered.push_back({names[i], route.offered_type()});
    if (renamed.contains(read[i])) selection.renamed.push_back(names[i]);
  }
  choose_key(selection, transfer, source, read);
  choose_scope(selection, transfer, source.columns());
  return selection;
}

}  // namespace floodmark
