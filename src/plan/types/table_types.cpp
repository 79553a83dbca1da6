#include "plan/types/table_types.h"

#include "plan/types/inferred_keys.h"
#include "plan/types/value_tests.h"

namespace floodmark {
namespace {

using TypedByColumn = std::map<std::string, TypedBy>;

bool is_dated(const Type& type) { return type.kind == kDate || type.is_timestamp(); }

bool is_same_family(const Type& a, const Type& b) {
  return (a.is_number() && b.is_number()) || (is_dated(a) && is_dated(b));
}

// No value can settle these pairs, so the user must, with --columns.
bool never_fits(const Type& stored, const Type& type) {
  if (is_dated(stored) && is_dated(type))
    return (stored.kind == kTimestampTz) != (type.kind == kTimestampTz);
  return !type.inferred && (type.kind == kBinary || stored.kind == kBinary || stored.kind == kJson);
}

// What the table's last load recorded, unless someone has emptied or recreated the table since.
TypedByColumn recorded_types(const TableState& target, bool follows_values) {
  auto last = target.columns ? latest_log(target) : std::nullopt;
  if (!last || (!target.has_rows && last->runs.back().rows.inserted > 0)) return {};
  // A log of format 1 has no origins.
  if (last->origins.empty() && follows_values) {
    for (const Column& column : target.columns.value())
      last->typed_by[column.name] = TypedBy::kOther;
  }
  return std::move(last->typed_by);
}

class TableFit {
 public:
  TableFit(const Job& job, Source& source, const TargetTable& table, Plan& plan)
      : job_(job),
        table_(table),
        spec_(plan.spec),
        routes_(plan.routes),
        follows_values_(source.info().types_follow_values),
        items_(expanded(job.selection.query.columns, source.columns())),
        rows_(source, queries_of(plan), job.completeness(), table.connector.context()),
        starts_over_(spec_.start_over ||
                     (job.request.strategy == kReplace &&
                      table.target.capabilities.replace_starts_over && !spec_.refuse_drift)) {}

  TypedByColumn fit() && {
    find_columns();
    type_first_values();
    std::vector<TrialColumn> trials;
    std::vector<Loaded*> tried;
    for (Loaded& column : columns_) {
      if (auto trial = column.stored ? settle_or_try(column) : std::nullopt) {
        trials.push_back(*std::move(trial));
        tried.push_back(&column);
      }
    }
    rows_.judge(trials);
    for (std::size_t i = 0; i < trials.size(); ++i)
      trials[i].is_accepted ? adopt(*tried[i]) : make_room(*tried[i]);
    keep_keys_apart(key_columns(), rows_, starts_over_);
    return std::move(typed_by_);
  }

 private:
  // A column whose values decide its type.
  struct Loaded {
    std::size_t position;
    ColumnRoute* route;
    std::string name;                 // As the table spells it.
    std::optional<Type> stored;       // Empty if the column gets its type from this load.
    std::optional<TypedBy> typed_by;  // Empty for a column of the user's.

    const Type& type() const { return route->source.type; }
  };

  static std::vector<Query> queries_of(const Plan& plan) {
    std::vector<Query> queries;
    queries.reserve(plan.reads.size());
    for (const Read& read : plan.reads) queries.push_back(read.query);
    return queries;
  }

  Type& offered(const Loaded& column) { return spec_.columns[column.position].type; }

  void find_columns() {
    Routes& routes = routes_;
    const auto follows = [this](const ColumnRoute& route) {
      return follows_values_ || route.source.type.inferred;
    };
    const bool any_follows = std::ranges::any_of(routes, follows);
    typed_by_ = recorded_types(table_.target, any_follows);
    if (!any_follows) return;
    const bool ignores_case = table_.name_rules.ignores_case;
    std::map<std::string, const Column*> held;
    if (const auto& columns = table_.target.columns) {
      for (const Column& column : *columns)
        held[ignores_case ? lower(column.name) : column.name] = &column;
    }
    for (std::size_t i = 0; i < job_.selection.offered.size(); ++i) {
      Loaded column{i, &routes[i], job_.selection.offered[i].name};
      if (const auto found = held.find(ignores_case ? lower(column.name) : column.name);
          found != held.end()) {
        column.name = found->second->name;
        column.stored = found->second->type;
        if (const auto by = typed_by_.find(column.name); by != typed_by_.end())
          column.typed_by = by->second;
      }
      // A table that starts over keeps only the user's types.
      if (starts_over_ && column.typed_by) column.stored.reset();
      const bool is_given = routes[i].hint || routes[i].mask || !follows(routes[i]);
      if (!column.stored)
        typed_by_[column.name] = is_given ? TypedBy::kOther : first_typed_by(column);
      if (column.stored && column.typed_by) follow_hint(column);
      if (!is_given) columns_.push_back(std::move(column));
    }
  }

  // --columns can make text of numbers or dates that floodmark inferred. Only whole numbers keep
  // their spelling by that, so no others may be what a later load knows a row by.
  void follow_hint(const Loaded& column) {
    const Type& stored = column.stored.value();
    const ColumnRoute& route = *column.route;
    const bool is_matched = route.is_key || spec_.rule.keeps_history() ||
                            contains(spec_.identity, spec_.columns[column.position].name);
    if (route.hint && route.hint->kind == kText && !route.mask &&
        (is_matched ? takes_codes(column) : stored.is_number() || stored.kind == kDate))
      spec_.retyped.push_back(spec_.columns[column.position].name);
  }

  static TypedBy first_typed_by(const Loaded& column) {
    const Type& type = column.type();
    if (type.kind == kUntyped) return TypedBy::kNothing;
    if (type.kind == kJson) return TypedBy::kJson;
    // As text, 1,000 would not equal the 1000 that was loaded, so such a column stays a number.
    return type.kind == kInteger && type.has_spellings ? TypedBy::kOther : TypedBy::kValues;
  }

  // Whether the values that the table holds pass the test, for each of these columns.
  std::vector<TrialColumn> judge_held(const std::vector<const Loaded*>& columns,
                                      const std::function<ValueTest(const Type&)>& test) const {
    std::vector<TrialColumn> trials(columns.size());
    if (columns.empty() || !table_.target.has_rows) return trials;
    const auto held = table_.connector.open_source({.table = job_.request.table});
    Query query;
    for (const Loaded* column : columns) query.columns.push_back(column->name);
    const Schema types = held->schema(query);
    for (std::size_t i = 0; i < trials.size(); ++i)
      trials[i] = {query.columns[i], {types[i].name, types[i].type}, test(types[i].type)};
    TrialRead(*held, {query}, Completeness::kEveryRow, table_.connector.context()).judge(trials);
    return trials;
  }

  // A column with no values was created as text. Another program may have filled it since.
  void type_first_values() {
    std::vector<const Loaded*> waiting;
    for (const Loaded& column : columns_) {
      const TypeKind kind = column.type().kind;
      if (!column.stored || column.typed_by != TypedBy::kNothing || kind == kUntyped) continue;
      typed_by_[column.name] = first_typed_by(column);
      if (kind != kText && column.stored->kind == kText && column.stored->size == 0)
        waiting.push_back(&column);
    }
    const auto trials = judge_held(waiting, [](const Type&) { return are_all_null(); });
    for (std::size_t i = 0; i < trials.size(); ++i) {
      if (!trials[i].is_accepted) continue;
      Loaded& column = columns_[waiting[i] - columns_.data()];
      column.stored.reset();
      spec_.retyped.push_back(spec_.columns[column.position].name);
    }
  }

  TrialColumn trial_of(const Loaded& column, const Type& read_for, ValueTest test = {}) const {
    WireColumn wire = column.route->read_as({column.name, read_for});
    // A file then has no remark to make on a type that the column will not get.
    if (wire.type.inferred && wire.type.kind == kText) wire.transport = Transport::kText;
    return {items_[column.position], wire, std::move(test)};
  }

  // Whether the table is asked to compare the column with values of the source's kind.
  bool is_compared(const Loaded& column) const {
    const std::string& name = spec_.columns[column.position].name;
    return (spec_.interval && spec_.cursor && spec_.cursor->expression == name) ||
           std::ranges::any_of(spec_.scope, [&name](const Comparison& comparison) {
             return comparison.column.expression == name;
           });
  }

  // Returns what must be read to know whether the stored type can stay.
  std::optional<TrialColumn> settle_or_try(const Loaded& column) {
    const Type& type = column.type();
    const Type& stored = column.stored.value();
    if (takes_codes(column) && first_typed_by(column) == TypedBy::kOther)
      typed_by_[column.name] = TypedBy::kOther;
    // One number among the strings must not put quotes around them all.
    column.route->unquotes_json = type.kind == kJson && stored.kind == kText &&
                                  column.typed_by.value_or(TypedBy::kValues) == TypedBy::kValues;
    const bool may_round = stored.kind == kFloat && stored.size == 32 && type.is_number();
    if (holds(stored, type) && !may_round) {
      if (starts_over_) adopt(column);
      return std::nullopt;
    }
    const bool is_alike = is_same_family(stored, type) || stored.kind == kText;
    if (never_fits(stored, type) || (!is_alike && is_compared(column))) return std::nullopt;
    // SQLite's type leaves the family of its earlier values only for one that does not fit.
    if (type.loose && !is_alike && column.typed_by == TypedBy::kValues && !starts_over_) {
      take_strays(column);
      return std::nullopt;
    }
    if (type.kind == kText && stored.is_timestamp())
      return trial_of(column, type, match_zone_of(stored));
    if (type.kind == kText && stored.is_number() && column.typed_by)
      return trial_of(column, type,
                      takes_codes(column) ? are_numbers_and_no_codes() : are_no_codes());
    const bool has_wider = is_alike || stored.kind == type.kind;
    // The read itself names the first value that does not fit, or the doubt about 1.234.
    if ((!has_wider && !starts_over_) || (type.may_be_whole && stored.kind == kInteger)) {
      adopt(column);
      return std::nullopt;
    }
    TrialColumn trial = trial_of(column, stored.kind == kText ? stored : type);
    trial.accepts = fit_in(trial.wire.carried_type(), stored);
    return trial;
  }

  // Whole numbers are the same as text, so a column that only seemed to hold them can become text.
  static bool takes_codes(const Loaded& column) {
    return column.typed_by == TypedBy::kValues && column.stored.value().kind == kInteger;
  }

  // Other types would respell the values that the table holds, so the load is refused. A date may
  // have lost its midnight, and then only a key finds its row again.
  void take_strays(const Loaded& column) {
    const TypeKind stored = column.stored.value().kind;
    const bool is_found_by_key = stored == kDate && !spec_.key.empty() && !column.route->is_key;
    if (column.type().kind == kText && (stored == kInteger || is_found_by_key))
      spec_.retyped.push_back(spec_.columns[column.position].name);
  }

  void adopt(const Loaded& column) {
    Type& type = offered(column) = column.stored.value();
    type.native.reach = std::min(type.native.reach, NativeType::Reach::kPortable);
    if (spec_.cursor && spec_.cursor->expression == spec_.columns[column.position].name &&
        type.kind != kText && type.kind != kUntyped && !is_same_family(type, column.type()))
      spec_.cursor->kind = cursor_kind(type).value_or(ValueKind::kText);
  }

  // Some value does not fit. Where no wider type is found, the load is refused or names that value.
  void make_room(Loaded& column) {
    if (starts_over_) {
      column.stored.reset();
      typed_by_[column.name] = first_typed_by(column);
    } else if (const auto wider = wider_type(column)) {
      column.stored = offered(column) = *wider;
      spec_.retyped.push_back(spec_.columns[column.position].name);
    } else if (column.type().kind != kText) {
      adopt(column);
    }
  }

  std::optional<Type> wider_type(const Loaded& column) const {
    const Type& type = column.type();
    const Type& stored = column.stored.value();
    const bool is_spelt_key = column.route->is_key && type.inferred && has_fraction(type);
    if (stored.kind == kText || (takes_codes(column) && (type.kind == kText || is_spelt_key)))
      return Type::of(kText);
    if (stored.kind == kFloat && type.is_number()) return Type::floating(64);
    if (type.kind != kFloat) return widen(stored, type);
    // A decimal of the user's stays exact.
    if ((column.typed_by == TypedBy::kValues || stored.kind == kInteger) &&
        judge_held({&column}, fit_in_double)[0].is_accepted)
      return Type::floating(64);
    Type seen = type;
    if (!type.inferred) {
      std::vector trial{trial_of(column, type, count_digits(seen))};
      rows_.judge(trial);
    }
    return widen(stored,
                 Type::decimal(std::max(seen.digits_seen, 1) + seen.places_seen, seen.places_seen));
  }

  std::vector<KeyColumn> key_columns() {
    std::vector<KeyColumn> key;
    for (std::size_t i = 0; i < job_.selection.offered.size(); ++i) {
      const ColumnRoute& route = routes_[i];
      if (!route.is_key) continue;
      const auto column = std::ranges::find(columns_, i, &Loaded::position);
      key.push_back({items_[i], route, spec_.columns[i].type, column != columns_.end()});
      if (column == columns_.end()) continue;
      key.back().stored = column->stored;
      key.back().was_inferred = column->typed_by == TypedBy::kValues;
    }
    return key;
  }

  const Job& job_;
  const TargetTable& table_;
  LoadSpec& spec_;
  Routes& routes_;
  bool follows_values_;
  Names items_;
  TrialRead rows_;
  bool starts_over_;
  TypedByColumn typed_by_;
  std::vector<Loaded> columns_;
};

}  // namespace

void fit_to_table(const Job& job, Source& source, const TargetTable& table, Plan& plan) {
  if (!job.rewrites_every_row()) check_built_keys(job.selection, source.columns(), table.target);
  plan.log.typed_by = TableFit(job, source, table, plan).fit();
}

}  // namespace floodmark
