#include "sql/write/table_plan.h"

#include "base/failure.h"

namespace floodmark {
namespace {

using Action = TablePlan::Action;

Schema wanted_columns(const LoadSpec& spec) {
  Schema wanted = spec.stored_columns();
  for (const std::string& name : spec.validity) wanted.push_back({name, Type::of(kTimestampTz)});
  return wanted;
}

Type marked_as_here(Type type) {
  type.native.is_here = true;
  for (Column& child : type.children) child.type = marked_as_here(child.type);
  return type;
}

// Whether a table that starts over would hold the column in a type that is less of its kind than a
// new table's, because a file or an earlier release once made it so.
bool is_stale(const Type& stored, const Type& type, const Type& fresh) {
  if (type.inferred && stored.kind == kText && fresh.kind != kText) return true;
  const bool is_special =
      type.kind == kDecimal || type.kind == kEnum || type.kind == kJson || type.kind >= kGeometry;
  const bool is_plain = stored.kind == kText || stored.kind == kJson || stored.kind == kBinary;
  if (stored.is_nested()) return to_string(stored) != to_string(fresh);
  return is_special && is_plain && (stored.kind != fresh.kind || stored.json != fresh.json);
}

class TablePlanner {
 public:
  TablePlanner(const StoredType& stored_type, const NameRules& rules, const TableName& name,
               const LoadSpec& spec)
      : stored_type_(stored_type),
        rules_(rules),
        name_(to_string(name)),
        spec_(spec),
        wanted_(wanted_columns(spec)) {}

  TablePlan create(Action action) const {
    TablePlan plan{.action = action, .primary_key = wanted_key()};
    for (const Column& each : spec_.columns) plan.loaded.push_back({each.name, stored_type_(each)});
    for (const Column& each : wanted_) plan.added.push_back({each.name, stored_type_(each)});
    return plan;
  }

  // A table with foreign keys may lack columns, since adding those keeps the keys.
  bool matches(const TableInfo& table) const {
    const bool may_add = !spec_.linked.empty() || !table.references.empty();
    const auto is_stored = [&](const Column& column) {
      const StoredColumn* stored = find(table, column.name);
      return stored == nullptr ? may_add
                               : !is_stale(stored->type, column.type, stored_type_(column)) &&
                                     fits(stored->type, column);
    };
    const auto written = std::ranges::count(table.columns, false, &StoredColumn::generated);
    const auto found = std::ranges::count_if(
        wanted_, [&](const Column& column) { return find(table, column.name) != nullptr; });
    return written == found && std::ranges::all_of(wanted_, is_stored) &&
           names_within(table.key, wanted_key(), rules_) &&
           names_within(wanted_key(), table.key, rules_);
  }

  TablePlan keep(const TableInfo& table) const {
    TablePlan plan{.action = Action::kKeep};
    for (const auto& [from, to] : spec_.renames)
      plan.changes.push_back({SchemaChange::Kind::kRenamed, to, from, to});
    for (const Column& column : wanted_) {
      const Type type = adapt(find(table, column.name), column, plan);
      if (!contains(spec_.validity, column.name)) plan.loaded.push_back({column.name, type});
    }
    for (std::size_t i = spec_.stored_count(); i < spec_.columns.size(); ++i)
      plan.loaded.push_back({spec_.columns[i].name, helper_type(spec_.columns[i], plan)});
    for (const StoredColumn& stored : table.columns) {
      if (!stored.generated && !names_within({stored.name}, names_of(wanted_), rules_))
        leave(stored, plan);
    }
    const auto altering = std::ranges::find_if(plan.changes, [](const SchemaChange& change) {
      return change.kind != SchemaChange::Kind::kVanished;
    });
    if (table.has_children && altering != plan.changes.end()) {
      refuse("a change to {} would reach the tables that inherit from it: {}. Make it by hand.",
             name_, to_string(*altering));
    }
    if (spec_.refuse_drift && !plan.changes.empty()) {
      refuse(
          "table {} differs from the source: {}. Change the table, or drop --schema-change fail.",
          name_, to_string(plan.changes[0]));
    }
    return plan;
  }

 private:
  Names wanted_key() const {
    return spec_.rule.one_row_per_key() && !spec_.rule.keeps_history() ? spec_.key : Names{};
  }

  // A base key is compared with the table's key, and so has its type.
  Type helper_type(const Column& helper, const TablePlan& plan) const {
    for (std::size_t i = 0; i < spec_.key.size(); ++i) {
      if (helper.name == base_key_column(i)) return find_column(plan.loaded, spec_.key[i])->type;
    }
    return stored_type_(helper);
  }

  const StoredColumn* find(const TableInfo& table, const std::string& name) const {
    const auto found = std::ranges::find_if(
        table.columns, [&](const StoredColumn& stored) { return rules_.same(name, stored.name); });
    return found == table.columns.end() ? nullptr : &*found;
  }

  bool fits(const Type& stored, const Column& column) const {
    if (contains(spec_.validity, column.name) && stored.is_timestamp())
      return stored.size >= kMicrosecondDigits;
    if (holds(stored, column.type)) return true;
    const Type fresh = stored_type_(column);
    return stored.is_nested() && fresh.is_nested() ? holds(stored, fresh)
                                                   : same_native(stored, fresh);
  }

  // Adds or widens the column in the plan if needed, and returns the type that it will have.
  Type adapt(const StoredColumn* stored, const Column& column, TablePlan& plan) const {
    if (stored == nullptr) {
      Type type = stored_type_(column);
      plan.added.push_back({column.name, type});
      plan.changes.push_back({SchemaChange::Kind::kAdded, column.name, "", type.native.name});
      return type;
    }
    if (stored->generated) {
      refuse(
          "column \"{}\" of {} is generated, so it cannot be loaded. Leave it out with "
          "--sql-exclude-columns.",
          column.name, name_);
    }
    const bool is_alike = stored->type.is_timestamp()
                              ? column.type.is_timestamp() && !contains(spec_.validity, column.name)
                              : stored->type.kind == kText && column.type.kind != kBinary;
    const bool is_retyped = contains(spec_.retyped, column.name);
    if (!is_retyped && fits(stored->type, column)) return stored->type;
    if (stored->is_fixed && is_alike) return stored->type;
    const auto wide = is_retyped ? column.type : widen(marked_as_here(stored->type), column.type);
    if (!wide) {
      refuse(
          "column \"{}\" is {} in the source and {} in {}, and no type holds both without loss. "
          "Convert it with --columns, or rebuild the table with --full-refresh.",
          column.name,
          column.type.native.name.empty() || column.type.loose ? to_string(column.type)
                                                               : column.type.native.name,
          stored->type.native.name, name_);
    }
    Type type = stored_type_({column.name, *wide});
    if (same_native(type, stored->type)) {
      // An enum that has a name gets its new labels from SqlConnection::ensure_types().
      if (to_string(type) != to_string(stored->type) &&
          has_part(type, [](const Type& part) { return part.kind == kEnum; }))
        plan.changes.push_back(
            {SchemaChange::Kind::kWidened, column.name, to_string(stored->type), to_string(type)});
      return type;
    }
    if (!stored->dependent_view.empty()) {
      // A loose type says little of its values, and those are checked one by one.
      if (column.type.loose && column.type.kind == stored->type.kind && !stored->type.padded &&
          (column.type.kind == kInteger || column.type.kind == kText)) {
        return stored->type;
      }
      refuse(
          "column \"{}\" of {} must widen to {}, but the view {} uses it. Drop the view for this "
          "run, or convert the column with --columns.",
          column.name, name_, type.native.name, stored->dependent_view);
    }
    plan.widened.push_back({stored->name, stored->type, type});
    plan.changes.push_back(
        {SchemaChange::Kind::kWidened, column.name, stored->type.native.name, type.native.name});
    return type;
  }

  void leave(const StoredColumn& stored, TablePlan& plan) const {
    if (stored.required) {
      refuse(
          "table {} requires column \"{}\", which the read lacks. Give the column a default, let "
          "it be NULL, or rebuild the table with --full-refresh.",
          name_, stored.name);
    }
    plan.unread.push_back(stored);
    plan.changes.push_back(
        {SchemaChange::Kind::kVanished, stored.name, stored.type.native.name, ""});
  }

  const StoredType& stored_type_;
  const NameRules& rules_;
  std::string name_;
  const LoadSpec& spec_;
  Schema wanted_;
};

}  // namespace

TablePlan plan_table(const StoredType& stored_type, const NameRules& rules, const TableName& name,
                     const std::optional<TableInfo>& table, const LoadSpec& spec) {
  const TablePlanner planner(stored_type, rules, name, spec);
  if (!table) return planner.create(Action::kCreate);
  if (!spec.start_over || planner.matches(*table)) return planner.keep(*table);
  for (const StoredColumn& column : table->columns) {
    if (column.dependent_view.empty()) continue;
    refuse(
        "table {} must be recreated, since its columns or key differ, but the view {} uses it. "
        "Drop the view for this run.",
        to_string(name), column.dependent_view);
  }
  if (!spec.linked.empty()) {
    refuse(
        "table {} must be recreated, since its columns or key differ, but foreign keys link it to "
        "other tables. Alter it by hand, or drop all of them.",
        to_string(name));
  }
  return planner.create(Action::kRecreate);
}

void rename_columns(TableInfo& table, const LoadSpec& spec) {
  for (const auto& [from, to] : spec.renames) {
    for (StoredColumn& column : table.columns) {
      if (column.name == from) column.name = to;
    }
    std::ranges::replace(table.key, from, to);
    for (Reference& reference : table.references) std::ranges::replace(reference.columns, from, to);
  }
}

void adopt_stored_types(const Dialect& dialect, const TableName& table, const Schema& loaded,
                        LoadSpec& spec) {
  spec.columns = loaded;
  const auto adopt = [&](Cursor& cursor, bool decides_deletes) {
    cursor.type = find_column(spec.columns, cursor.expression)->type;
    cursor.bytewise = true;
    if (decides_deletes && !dialect.compares_exactly(cursor)) {
      refuse(
          "column \"{0}\" is stored as text in {1}, so deletes cannot go by its value. Load it "
          "with --columns '{0}:decimal(38,9)' or the like.",
          cursor.expression, to_string(table));
    }
  };
  if (spec.cursor) adopt(*spec.cursor, spec.interval.has_value());
  for (Comparison& comparison : spec.scope) adopt(comparison.column, true);
}

std::optional<std::vector<Names>> matched_columns(const LoadSpec& spec) {
  if (spec.rule.needs_whole_read() || spec.rule.remove == WriteRule::Remove::kEverything ||
      spec.interval || spec.max_deletes || (spec.versions && !spec.versions->truncations.empty()) ||
      (!spec.cursor && !spec.identity.empty()))
    return std::nullopt;
  std::vector<Names> lists;
  if (!spec.partial.columns.empty() || (spec.rule.one_row_per_key() && !spec.key.empty()))
    lists.push_back(spec.key);
  if (!spec.rule.updates() && spec.cursor) lists.push_back({spec.cursor->expression});
  return lists;
}

bool names_within(const Names& part, const Names& whole, const NameRules& rules) {
  return std::ranges::all_of(part, [&](const std::string& name) {
    return std::ranges::any_of(whole,
                               [&](const std::string& other) { return rules.same(name, other); });
  });
}

}  // namespace floodmark
