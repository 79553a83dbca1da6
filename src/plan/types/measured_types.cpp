#include "plan/types/measured_types.h"

#include <deque>
#include "plan/job/trial_read.h"
#include "plan/types/open_types.h"
#include "plan/types/text_columns.h"
#include "plan/types/value_tests.h"
#include "transform/cast.h"

namespace floodmark {
namespace {

constexpr std::int64_t kSampleRows = 20'000;

// Whether a column of this type refuses some values of its kind.
bool is_choosy(const Type& type) {
  return has_part(type, [](const Type& part) {
    return part.json == JsonForm::kBinary || part.required || part.kind == kMap ||
           part.kind == kEnum;
  });
}

// Returns the type for values that the destination's own type of their kind has refused.
Type plainest(const Type& type) {
  if (type.kind == kEnum) return Type::of(kText);
  return {.kind = kJson, .json = JsonForm::kVerbatim};
}

// PostgreSQL does not hold an array to the dimensions that its column declares.
bool has_any_dimensions(const ColumnRoute& route) {
  return route.source.type.kind == kList && route.source.type.size == kAnyDimensions &&
         !route.field && (!route.hint || route.hint->kind == kJson);
}

class TypeSettler {
 public:
  TypeSettler(const Job& job, Source& source, Destination& destination, const TargetTable& table,
              Plan& plan)
      : job_(job),
        source_(source),
        destination_(destination),
        table_(table),
        plan_(plan),
        items_(expanded(job.selection.query.columns, source.columns())),
        measures_all_(job.request.findings->must_measure || source.info().holds_its_rows),
        starts_over_(job.request.starts_over() && table.target.capabilities.replace_starts_over) {
    for (const Column& column : table.target.columns && !job.request.full_refresh
                                    ? std::span(*table.target.columns)
                                    : std::span<const Column>())
      stored_[key_of(column.name)] = column;
  }

  void settle() {
    std::deque<Pending> pending;
    for (std::size_t i = 0; i < job_.selection.offered.size(); ++i) {
      const ColumnRoute& route = plan_.routes[i];
      if (route.field && route.field->known) guess(i);
      if (has_any_dimensions(route)) settle_dimensions(i);
      type_first_values(i);
      follow_text_hint(i);
      leave_enum(i);
      if (auto column = examine(i)) pending.push_back(*std::move(column));
    }
    std::vector<TrialColumn> trials;
    for (Pending& column : pending) {
      if (column.is_measured) trials.push_back(trial_of(column));
    }
    read(trials);
    measure_stored(pending);
    std::map<std::size_t, std::string> obstacles;
    for (Pending& column : pending) obstacles[column.position] = finish(column);
    for (std::size_t i = 0; i < job_.selection.offered.size(); ++i) {
      if (stored_type(i) == nullptr || !obstacles[i].empty()) note_text(i, obstacles[i]);
    }
  }

 private:
  struct Pending {
    std::size_t position;
    Extent extent;
    bool is_measured = false;
    bool tries_type = false;  // The destination's type is tried on each value.
    std::string refusal;      // What it said of one.
    Converter converter;
  };

  std::string key_of(const std::string& name) const {
    return table_.name_rules.ignores_case ? lower(name) : name;
  }
  const Type* stored_type(std::size_t i) const {
    const auto found = stored_.find(key_of(plan_.spec.columns[i].name));
    return found != stored_.end() ? &found->second.type : nullptr;
  }
  bool keeps_kind(const Type& type) const {
    return destination_.stored_type(type).value_or(type).kind == type.kind;
  }

  std::function<bool(const Type&)> is_storable() const {
    return std::bind_front(&TypeSettler::keeps_kind, this);
  }

  // An empty table that an earlier run made has only guesses for types.
  bool is_only_guessed() const {
    return !table_.target.has_rows && !table_.latest_log.runs.empty();
  }

  void guess(std::size_t i) {
    const ColumnRoute& route = plan_.routes[i];
    plan_.guessed.insert(plan_.guessed.end(),
                         {route.source.name, route.name(), plan_.spec.columns[i].name});
  }

  void read(std::vector<TrialColumn>& trials) const {
    if (!source_.info().is_readable) return;
    std::vector<Query> queries = plan_.queries();
    for (Query& query : queries) {
      if (!measures_all_) query.limit = std::min(query.limit.value_or(kSampleRows), kSampleRows);
    }
    TrialRead(source_, queries, job_.completeness(), table_.connector.context()).test(trials);
  }

  // A field's column was made text if it had no value yet.
  void type_first_values(std::size_t i) {
    const auto& field = plan_.routes[i].field;
    const Type* stored = stored_type(i);
    const Column& column = plan_.spec.columns[i];
    if (!field || !field->is_new || stored == nullptr || stored->kind != kText ||
        column.type.kind == kUntyped || table_.target.states.size() > 1)
      return;
    plan_.spec.retyped.push_back(column.name);
    stored_.erase(key_of(column.name));
  }

  // A decimal's text has the column's places, so rows must not be matched by it afterwards.
  void follow_text_hint(std::size_t i) {
    const ColumnRoute& route = plan_.routes[i];
    const Column& column = plan_.spec.columns[i];
    const Type* stored = stored_type(i);
    const bool is_matched = route.is_key || contains(plan_.spec.identity, column.name);
    const bool is_given = route.field ? job_.request.columns.contains(route.name())
                                      : route.hint && is_open(route.source.type);
    if (is_given && !route.mask && column.type.kind == kText && stored != nullptr &&
        stored->kind == kDecimal && !is_matched)
      plan_.spec.retyped.push_back(column.name);
  }

  // An enum column gives way to --columns name:text, but only for a value that is no label.
  void leave_enum(std::size_t i) {
    const ColumnRoute& route = plan_.routes[i];
    const Column& column = plan_.spec.columns[i];
    const Type* stored = stored_type(i);
    if (stored == nullptr || stored->kind != kEnum || !route.hint || route.hint->kind != kText ||
        route.field || route.mask)
      return;
    guess(i);
    if (!measures_all_) return;
    const WireColumn wire = route.read_as({column.name, column.type});
    std::vector<TrialColumn> trial = {{items_[i], wire, fit_in(wire.carried_type(), *stored)}};
    read(trial);
    if (!trial[0].is_accepted) plan_.spec.retyped.push_back(column.name);
  }

  // The engine prints an array with a brace for each dimension.
  int measure_dimensions(std::size_t i, int found) const {
    const Column& column = plan_.routes[i].source;
    std::vector<TrialColumn> trial = {
        {items_[i], {column.name, column.type, Transport::kText}, [&found](const auto& values) {
           const ColumnView view(*values);
           for (std::int64_t row = 0; row < values->length; ++row) {
             if (!view.is_null(row) && view.bytes(row) != "{}")
               found = static_cast<int>(view.bytes(row).find_first_not_of('{'));
           }
           return true;
         }}};
    read(trial);
    return found;
  }

  void settle_dimensions(std::size_t i) {
    ColumnRoute& route = plan_.routes[i];
    Column& column = plan_.spec.columns[i];
    const Type* stored = stored_type(i);
    const auto made = destination_.stored_type(column.type);
    if (made && same_native(stored != nullptr ? *stored : *made, column.type) &&
        column.type.native.reach == NativeType::Reach::kVerbatim)
      return;
    int& dimensions = plan_.log.dimensions[route.source.name];
    const bool is_list = stored != nullptr && stored->kind == kList;
    if (is_list) dimensions = dimensions_of(*stored) - dimensions_of(route.source.type) + 1;
    if (!is_list || is_only_guessed()) {
      guess(i);
      const int guessed = dimensions;
      if (job_.request.findings->must_measure) dimensions = measure_dimensions(i, guessed);
      if (is_list && dimensions != guessed) {
        plan_.spec.retyped.push_back(column.name);
        stored_.erase(key_of(column.name));
      }
    }
    if (dimensions <= 1) return void(plan_.log.dimensions.erase(route.source.name));
    route.source.type = with_dimensions(route.source.type, dimensions);
    column.type = route.offered_type();
  }

  std::optional<Pending> examine(std::size_t i) {
    const Type& type = plan_.spec.columns[i].type;
    const bool may_be_open = has_part(type, is_open);
    if (!may_be_open && !type.is_nested() && type.kind != kJson && type.kind != kEnum)
      return std::nullopt;
    const auto made = destination_.stored_type(type);
    const Type* stored = stored_type(i);
    if (!made || (same_native(*made, type) && (stored == nullptr || holds(*stored, type)) &&
                  type.kind != kEnum))
      return std::nullopt;
    const auto closes = [&](const Type& part) {
      const Type closed =
          part.kind == kDecimal ? Type::decimal(kMaxFixedDecimalDigits, 0) : Type{kGeometry};
      const bool is_held = stored != nullptr ? holds(*stored, type) : keeps_kind(part);
      return (!type.is_nested() || made->is_nested()) && !is_held && keeps_kind(closed);
    };
    Pending column{i, {type, closes}};
    const bool is_known = stored != nullptr && column.extent.start_from(*stored);
    const bool may_refuse = (stored == nullptr || starts_over_) && is_choosy(*made);
    if (!column.extent.has_open_part() && !may_refuse) return std::nullopt;
    guess(i);
    column.tries_type = may_refuse && measures_all_;
    column.is_measured =
        column.tries_type || (column.extent.has_open_part() && (measures_all_ || !is_known));
    return column;
  }

  TrialColumn trial_of(Pending& column) const {
    const ColumnRoute& route = plan_.routes[column.position];
    WireColumn written{route.name(), plan_.spec.columns[column.position].type};
    const Type made = destination_.stored_type(written.type).value();
    return {items_[column.position], route.read_as(written),
            [&column, &route, written, made](auto values) {
              // The load itself reports a value that cannot be converted.
              try {
                column.converter.begin_batch(0);
                values = column.converter.convert(values, route, written);
              } catch (const Error& error) {
                if (error.kind() != ErrorKind::kData) throw;
                return false;
              }
              column.extent.add(*values);
              const ColumnView view(*values);
              ColumnBuilder tried(made);
              try {
                for (std::int64_t row = 0; column.tries_type && row < values->length; ++row)
                  append_cast(tried, view, written.type, row);
              } catch (const BadValue&) {
                column.refusal =
                    "a value is one that the destination's own type would change or refuse";
              }
              return true;
            }};
  }

  // A decimal that gains places has less room before its point, and the table's rows must still
  // fit.
  void measure_stored(std::deque<Pending>& pending) const {
    Names names;
    std::vector<Extent*> extents;
    for (Pending& column : pending) {
      const Type* stored = stored_type(column.position);
      const Type closed = column.extent.closed(is_storable());
      if (stored == nullptr || starts_over_ || !has_part(closed, &Type::measured) ||
          holds(closed, *stored))
        continue;
      names.push_back(stored_.at(key_of(plan_.spec.columns[column.position].name)).name);
      extents.push_back(&column.extent);
    }
    table_.test_stored(names, [&extents](std::size_t i, const Type& type) {
      return [extent = extents[i], type](const auto& values) {
        extent->add_stored(*values, type);
        return true;
      };
    });
  }

  // Returns why the column cannot have the destination's type of its kind, or "".
  std::string finish(const Pending& pending) {
    Column& column = plan_.spec.columns[pending.position];
    if (!pending.refusal.empty()) {
      column.type = plainest(column.type);
      return pending.refusal;
    }
    const Type closed = pending.extent.closed(is_storable());
    const std::string obstacle = pending.extent.obstacle(is_storable());
    const Type* stored = stored_type(pending.position);
    if (!obstacle.empty() && stored != nullptr && !starts_over_) {
      if (!is_only_guessed() || stored->size < kMaxFixedDecimalDigits)
        fail(ErrorKind::kData,
             "column \"{0}\" is {1} in {2}, and {3}. Round it in --select, or make it text with "
             "--columns {0}:text or with --full-refresh.",
             column.name, stored->native.name, to_string(table_.target.name), obstacle);
      plan_.spec.retyped.push_back(column.name);
    }
    if (pending.extent.has_open_part()) column.type = closed;
    return obstacle;
  }

  void note_text(std::size_t i, const std::string& obstacle) {
    const Column& column = plan_.spec.columns[i];
    const auto made = destination_.stored_type(column.type);
    const Type& offered = column.type.kind == kOther ? column.type : plan_.routes[i].offered_type();
    std::string reason = made ? why_text({plan_.routes[i].name(), offered}, *made, obstacle) : "";
    if (!reason.empty()) plan_.text_columns.push_back({column.name, std::move(reason)});
  }

  const Job& job_;
  Source& source_;
  Destination& destination_;
  const TargetTable& table_;
  Plan& plan_;
  Names items_;

  bool measures_all_;
  bool starts_over_;                      // The stored types are then only a guess.
  std::map<std::string, Column> stored_;  // Empty under --full-refresh.
};

}  // namespace

void settle_types(const Job& job, Source& source, Destination& destination,
                  const TargetTable& table, Plan& plan) {
  TypeSettler(job, source, destination, table, plan).settle();
}

}  // namespace floodmark
