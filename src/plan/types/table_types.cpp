#include "plan/types/table_types.h"

#include "plan/types/inferred_keys.h"
#include "plan/types/open_types.h"
#include "plan/types/value_tests.h"

namespace floodmark {
namespace {

using TypedByColumn = std::map<std::string, TypedBy>;

bool is_same_family(const Type& a, const Type& b) {
  return (a.is_number() && b.is_number()) || (a.is_dated() && b.is_dated());
}

// No values can reconcile these pairs of types, so the user must, with --columns.
bool never_fits(const Type& stored, const Type& type) {
  if (stored.is_dated() && type.is_dated())
    return (stored.kind == kTimestampTz) != (type.kind == kTimestampTz);
  return !type.inferred && (type.kind == kBinary || stored.kind == kBinary || stored.kind == kJson);
}

Type innermost_element(const Type& type) {
  return type.kind == kList ? innermost_element(type.children[0].type) : type;
}

bool may_be_rounded(const Type& type) {
  return type.kind == kInteger || (type.kind == kDecimal && type.size != 0) ||
         ((type.is_timestamp() || type.kind == kTime) && type.size < kMicrosecondDigits);
}

// Such a struct or map is read from JSON instead. PostgreSQL refuses to round to an integer.
bool may_round_fields(const Type& type) {
  return innermost_element(type).is_nested() && has_part(type, [&type](const Type& part) {
           return may_be_rounded(part) &&
                  (part.kind != kInteger || type.native.engine != "postgresql");
         });
}

// What the table's last load recorded, unless someone has emptied or recreated the table since.
TypedByColumn recorded_types(const TableState& target, const RunLog& last, bool follows_values) {
  if (!target.columns || last.runs.empty() ||
      (!target.has_rows && last.runs.back().rows.inserted > 0))
    return {};
  TypedByColumn typed_by = last.typed_by;
  if (last.has_format_1() && follows_values) {
    for (const Column& column : *target.columns) typed_by[column.name] = TypedBy::kOther;
  }
  return typed_by;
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
        rows_(source, plan.queries(), job.completeness(), table.connector.context()),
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
    rows_.test(trials);
    for (std::size_t i = 0; i < trials.size(); ++i)
      trials[i].is_accepted ? adopt(*tried[i]) : widen_to_fit(*tried[i]);
    keep_keys_apart(key_columns(), rows_, starts_over_);
    return std::move(typed_by_);
  }

 private:
  // A column whose values decide its type.
  struct Loaded {
    std::size_t position;
    ColumnRoute* route;
    Column* offered;                  // Its entry in the load's spec.
    std::string name;                 // As the table spells it.
    std::optional<Type> stored;       // Empty if the column gets its type from this load.
    std::optional<TypedBy> typed_by;  // Empty if the user created the column.

    const Type& type() const { return route->source.type; }
  };

  void retype(const Loaded& column) { spec_.retyped.push_back(column.offered->name); }

  void find_columns() {
    const auto follows = [this](const ColumnRoute& route) {
      return follows_values_ || route.source.type.inferred;
    };
    const bool any_follows = std::ranges::any_of(routes_, follows);
    typed_by_ = recorded_types(table_.target, table_.latest_log, any_follows);
    if (!any_follows) return;
    const bool ignores_case = table_.name_rules.ignores_case;
    std::map<std::string, const Column*> held;
    if (const auto& columns = table_.target.columns) {
      for (const Column& column : *columns)
        held[ignores_case ? lower(column.name) : column.name] = &column;
    }
    for (std::size_t i = 0; i < job_.selection.offered.size(); ++i) {
      ColumnRoute& route = routes_[i];
      Loaded column{i, &route, &spec_.columns[i], job_.selection.offered[i].name};
      if (const auto found = held.find(ignores_case ? lower(column.name) : column.name);
          found != held.end()) {
        column.name = found->second->name;
        column.stored = found->second->type;
        if (const auto by = typed_by_.find(column.name); by != typed_by_.end())
          column.typed_by = by->second;
      }
      // A table that starts over keeps only the user's types.
      if (starts_over_ && column.typed_by) column.stored.reset();
      const bool is_given = route.hint || route.mask || route.field || !follows(route);
      if (!column.stored)
        typed_by_[column.name] = is_given ? TypedBy::kOther : first_typed_by(column);
      if (column.stored && column.typed_by && !route.field) follow_hint(column);
      if (!is_given) columns_.push_back(std::move(column));
    }
  }

  // --columns can turn an inferred number or date column into text. Only integers keep their exact
  // text that way, so only they may change if later loads match rows by the column.
  void follow_hint(const Loaded& column) {
    const Type& stored = column.stored.value();
    const ColumnRoute& route = *column.route;
    const bool is_matched = route.is_key || spec_.rule.keeps_history() ||
                            contains(spec_.identity, column.offered->name);
    if (route.hint && route.hint->kind == kText && !route.mask &&
        (is_matched ? may_become_text(column) : stored.is_number() || stored.kind == kDate))
      retype(column);
  }

  static TypedBy first_typed_by(const Loaded& column) {
    const Type& type = column.type();
    if (type.kind == kUntyped) return TypedBy::kNothing;
    if (type.kind == kJson) return TypedBy::kJson;
    // As text, 1,000 would not equal the 1000 that was loaded, so such a column stays a number.
    return type.kind == kInteger && type.has_spellings ? TypedBy::kOther : TypedBy::kValues;
  }

  // Runs the test on the values that the table holds in each of these columns.
  std::vector<TrialColumn> test_stored(const std::vector<const Loaded*>& columns,
                                       const std::function<ValueTest(const Type&)>& test) const {
    Names names;
    for (const Loaded* column : columns) names.push_back(column->name);
    return table_.test_stored(names,
                              [&test](std::size_t /*i*/, const Type& type) { return test(type); });
  }

  // Types the columns that were created as text for lack of values, if they are still all NULL.
  void type_first_values() {
    std::vector<const Loaded*> waiting;
    for (const Loaded& column : columns_) {
      const TypeKind kind = column.type().kind;
      if (!column.stored || column.typed_by != TypedBy::kNothing || kind == kUntyped) continue;
      typed_by_[column.name] = first_typed_by(column);
      if (kind != kText && column.stored->kind == kText && column.stored->size == 0)
        waiting.push_back(&column);
    }
    const auto trials = test_stored(waiting, [](const Type&) { return are_all_null(); });
    for (std::size_t i = 0; i < trials.size(); ++i) {
      if (!trials[i].is_accepted) continue;
      Loaded& column = columns_[waiting[i] - columns_.data()];
      column.stored.reset();
      retype(column);
    }
  }

  TrialColumn trial_of(const Loaded& column, const Type& read_for, ValueTest test = {}) const {
    WireColumn wire = column.route->read_as({column.name, read_for});
    // Reading plain text keeps a file from warning about a type that the column will not get.
    if (wire.type.inferred && wire.type.kind == kText) wire.transport = Transport::kText;
    return {items_[column.position], wire, std::move(test)};
  }

  // Whether the destination must compare the column with an interval or a scope.
  bool is_compared(const Loaded& column) const {
    const std::string& name = column.offered->name;
    return (spec_.interval && spec_.cursor && spec_.cursor->expression == name) ||
           std::ranges::any_of(spec_.scope, [&name](const Comparison& comparison) {
             return comparison.column.expression == name;
           });
  }

  // An engine rounds the numbers and times in a list's text, so they are tried here first.
  void check_elements(const Loaded& column) const {
    const Type element = innermost_element(column.stored.value());
    if (!may_be_rounded(element)) return;
    std::vector trial{
        trial_of(column, column.type(), require_elements_to_fit({column.name, element}))};
    rows_.test(trial);
  }

  // Settles the column's type if it can. Otherwise returns a trial of whether the stored type fits.
  std::optional<TrialColumn> settle_or_try(const Loaded& column) {
    const Type& type = column.type();
    const Type& stored = column.stored.value();
    if (may_become_text(column) && first_typed_by(column) == TypedBy::kOther)
      typed_by_[column.name] = TypedBy::kOther;
    // One number among the strings must not put quotes around them all.
    column.route->unquotes_json = type.kind == kJson && stored.kind == kText &&
                                  column.typed_by.value_or(TypedBy::kValues) == TypedBy::kValues;
    // The engine reads its own text for such a column, as in {a,b}.
    if (type.kind == kText && stored.native.prints_itself && !may_round_fields(stored)) {
      check_elements(column);
      column.offered->type = {.kind = kOther, .native = {stored.native.engine, stored.native.name}};
      return std::nullopt;
    }
    if (!type.inferred && is_open(type) && stored.kind == kDecimal) return std::nullopt;
    const bool may_round = stored.kind == kFloat && stored.size == 32 && type.is_number();
    if (holds(stored, type) && !may_round) {
      if (starts_over_) adopt(column);
      return std::nullopt;
    }
    const bool is_alike = is_same_family(stored, type) || stored.kind == kText;
    if (never_fits(stored, type) || (!is_alike && is_compared(column))) return std::nullopt;
    // A loose (SQLite) type changes family only when some value does not fit the earlier one.
    if (type.loose && !is_alike && column.typed_by == TypedBy::kValues && !starts_over_) {
      retype_as_text(column);
      return std::nullopt;
    }
    if (type.kind == kText && stored.is_timestamp())
      return trial_of(column, type, match_zone_of(stored));
    if (type.kind == kText && stored.is_number() && column.typed_by)
      return trial_of(column, type,
                      may_become_text(column) ? are_numbers_and_no_codes() : are_no_codes());
    const bool has_wider = is_alike || stored.kind == type.kind;
    // The load itself reports the first value that does not fit, or an ambiguous one such as 1.234.
    if ((!has_wider && !starts_over_) || (type.may_be_whole && stored.kind == kInteger)) {
      adopt(column);
      return std::nullopt;
    }
    TrialColumn trial = trial_of(column, stored.kind == kText ? stored : type);
    trial.accepts = fit_in(trial.wire.carried_type(), stored);
    return trial;
  }

  // Integers convert to text exactly, so a column that was inferred as integer can become text.
  static bool may_become_text(const Loaded& column) {
    return column.typed_by == TypedBy::kValues && column.stored.value().kind == kInteger;
  }

  // Turns an integer or date column into text. Other types would print their stored values
  // differently, so their load is refused. A date may have lost its midnight, so it needs a key.
  void retype_as_text(const Loaded& column) {
    const TypeKind stored = column.stored.value().kind;
    const bool is_found_by_key = stored == kDate && !spec_.key.empty() && !column.route->is_key;
    if (column.type().kind == kText && (stored == kInteger || is_found_by_key)) retype(column);
  }

  void adopt(const Loaded& column) {
    Type& type = column.offered->type = column.stored.value();
    type.native.reach = std::min(type.native.reach, NativeType::Reach::kPortable);
    if (spec_.cursor && spec_.cursor->expression == column.offered->name && type.kind != kText &&
        type.kind != kUntyped && !is_same_family(type, column.type()))
      spec_.cursor->kind = cursor_kind(type).value_or(ValueKind::kText);
  }

  // Handles a value that does not fit. With no wider type, the load is refused or reports it.
  void widen_to_fit(Loaded& column) {
    if (starts_over_) {
      column.stored.reset();
      typed_by_[column.name] = first_typed_by(column);
    } else if (const auto wider = wider_type(column)) {
      column.stored = column.offered->type = *wider;
      retype(column);
    } else if (column.type().kind != kText) {
      adopt(column);
    }
  }

  std::optional<Type> wider_type(const Loaded& column) const {
    const Type& type = column.type();
    const Type& stored = column.stored.value();
    const bool is_fractional_key = column.route->is_key && type.inferred && has_fraction(type);
    if (stored.kind == kText ||
        (may_become_text(column) && (type.kind == kText || is_fractional_key)))
      return Type::of(kText);
    if (stored.kind == kFloat && type.is_number()) return Type::floating(64);
    if (type.kind != kFloat) return widen(stored, type);
    // A decimal column that the user created stays exact.
    if ((column.typed_by == TypedBy::kValues || stored.kind == kInteger) &&
        test_stored({&column}, fit_in_double)[0].is_accepted)
      return Type::floating(64);
    Type seen = type;
    if (!type.inferred) {
      std::vector trial{trial_of(column, type, count_digits(seen))};
      rows_.test(trial);
    }
    return widen(stored,
                 Type::decimal(std::max(seen.digits_seen, 1) + seen.places_seen, seen.places_seen));
  }

  std::vector<KeyColumn> key_columns() {
    std::vector<KeyColumn> key;
    for (std::size_t i = 0; i < job_.selection.offered.size(); ++i) {
      const ColumnRoute& route = routes_[i];
      if (route.is_key && route.field) return {};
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
  if (!job.rewrites_every_row() && table.target.has_rows && table.latest_log.has_format_1())
    check_built_keys(job.selection, source.columns());
  plan.log.typed_by = TableFit(job, source, table, plan).fit();
}

}  // namespace floodmark
