#include "plan/job/field_columns.h"

#include "base/digest.h"
#include "plan/job/trial_read.h"

namespace floodmark {
namespace {

constexpr std::size_t kMaxFields = 10'000;

std::string flat_name(const std::string& column, const Names& steps) {
  return steps.empty() ? column : column + "__" + join(steps, "__");
}

Names with_step(Names steps, const std::string& step) {
  steps.push_back(step);
  return steps;
}

bool is_document(const Type& type) { return type.kind == kJson || type.kind == kUntyped; }

// One column of the query, or one field of it.
struct Item {
  std::string sql;
  std::string origin;
  ColumnRoute route;
  int levels = 0;  // How far it is still to be flattened.

  Names path() const { return route.field ? route.field->path : Names{}; }
  StructSteps steps() const { return {route.hint.value_or(route.source.type), path()}; }
  Path whole_path() const { return {route.source.name, path()}; }
  std::string source_path() const {
    return Path{origin.empty() ? route.source.name : origin, path()}.text();
  }
  Item at(const Names& path, int deeper) const {
    Item item{sql, origin, route, deeper};
    item.route.field = {.name = flat_name(route.source.name, path), .path = path};
    return item;
  }
};

class FieldColumns {
 public:
  FieldColumns(Selection& selection, const Transfer& transfer, Source& source,
               const KnownDocuments& known, const Context& context)
      : selection_(selection),
        transfer_(transfer),
        source_(source),
        known_(known),
        context_(context),
        columns_(as_converted(selection.routes)) {}

  void add() {
    list_whole_paths();
    const Names sql = expanded(selection_.query.columns, source_.columns());
    for (std::size_t i = 0; i < sql.size(); ++i)
      flatten_structs({sql[i], selection_.origins[i], selection_.routes[i],
                       static_cast<int>(transfer_.flatten)});
    for (const std::string& name : transfer_.primary_key) add_key(name, sql);
    if (std::ranges::none_of(items_, [](const Item& item) { return item.route.field.has_value(); }))
      return;
    learn_documents();
    selection_.query.columns.clear();
    selection_.origins.clear();
    selection_.routes.clear();
    for (const Item& item : items_) finish(item);
  }

 private:
  // What another option names is wanted as one column.
  void list_whole_paths() {
    Names names = transfer_.primary_key.empty() ? source_.info().key : transfer_.primary_key;
    names.insert(names.end(), transfer_.sql_exclude_columns.begin(),
                 transfer_.sql_exclude_columns.end());
    for (const std::string& mask : transfer_.mask) {
      if (const auto [name, parsed] = Mask::parse(mask); parsed.algorithm != Mask::Algorithm::kNone)
        names.push_back(name);
    }
    for (const auto& [name, type] : transfer_.columns) {
      if (contains(name, ".")) names.push_back(name);
    }
    for (const std::string& name : names)
      whole_.push_back(Path::parse(name, columns_).value_or(flat_path(name)));
  }

  // Returns the path into JSON that a flattened column's name stands for, or else the name alone.
  Path flat_path(const std::string& name) const {
    for (const auto& [column, type] : columns_) {
      if (transfer_.flatten == 0 || type.kind != kJson || !name.starts_with(column + "__"))
        continue;
      Names steps;
      for (std::size_t at = column.size(); at != std::string::npos;) {
        const std::size_t start = at + 2;
        at = name.find("__", start);
        steps.push_back(name.substr(start, at - start));
      }
      return {column, steps};
    }
    return {name};
  }

  bool is_excluded(const ColumnRoute& route) const {
    return std::ranges::any_of(transfer_.sql_exclude_columns, [&](const std::string& name) {
      const Path path = Path::parse(name, columns_).value_or(flat_path(name));
      return name == route.name() || (equal_folded(path.column, route.source.name) &&
                                      leads_to(path.steps, route.field.value().path));
    });
  }

  bool is_whole(const Path& path) const {
    return std::ranges::any_of(whole_, [&path](const Path& whole) {
      return equal_folded(whole.column, path.column) && leads_to(whole.steps, path.steps);
    });
  }

  void flatten_structs(Item item) {
    const StructSteps steps = item.steps();
    // A source that has had no rows takes the options' names for columns, a field's name too.
    if (steps.type.kind == kUntyped && !flat_path(item.route.name()).steps.empty()) return;
    if (is_whole(item.whole_path())) item.levels = 0;
    if (item.levels > 0 && (steps.type.kind == kStruct || steps.type.kind == kJson))
      selection_.flattened.push_back(item.source_path());
    if (item.levels > 0 && steps.type.kind == kStruct) {
      for (const Column& field : steps.type.children) {
        Item inner = item.at(with_step(item.path(), field.name), item.levels - 1);
        inner.route.field.value().name = flat_name(item.route.name(), {field.name});
        flatten_structs(std::move(inner));
      }
      return;
    }
    if (steps.type.kind != kJson) item.levels = 0;
    if (item.levels > 0 && !item.route.field) item = item.at({}, item.levels);
    items_.push_back(std::move(item));
  }

  // A key's field gets a column of its own, unless it has one.
  void add_key(const std::string& name, const Names& sql) {
    const auto path = Path::parse(name, columns_);
    if (!path || std::ranges::any_of(items_, [&](const Item& item) {
          return item.whole_path().text() == path->text();
        }))
      return;
    const auto route = std::ranges::find_if(selection_.routes, [&](const ColumnRoute& each) {
      return each.source.name == path->column;
    });
    const std::size_t i = route - selection_.routes.begin();
    items_.push_back(Item{sql[i], selection_.origins[i], *route}.at(path->steps, 0));
  }

  // Returns the path of the documents that the item looks into, or "".
  static std::string root_of(const Item& item) {
    const StructSteps steps = item.steps();
    if (!item.route.field || !is_document(steps.type) || (steps.rest.empty() && item.levels == 0))
      return "";
    Path root = item.whole_path();
    root.steps.resize(steps.positions.size());
    return root.text();
  }

  void learn_documents() {
    std::map<std::string, const Item*> roots;
    for (const Item& item : items_) {
      const std::string root = root_of(item);
      if (root.empty()) continue;
      roots.try_emplace(root, &item);
      DocumentFields& field = documents_[root].at(item.steps().rest);
      if (item.levels > 0) field = DocumentFields(field.name(), item.levels);
    }
    for (const auto& [root, item] : roots) {
      for (const Path& whole : whole_) {
        const std::size_t depth = item->steps().positions.size();
        if (transfer_.flatten > 0 && whole.steps.size() > depth &&
            folded(whole.text()).starts_with(folded(root) + "."))
          documents_[root].at(std::span(whole.steps).subspan(depth)).keep_whole();
      }
      learn(root, *item);
    }
  }

  // What was learnt holds only for the same options, and so a digest of those comes first.
  void learn(const std::string& root, const Item& item) {
    DocumentFields& fields = documents_[root];
    const std::string asked = digest_of(fields.text(), 8);
    const auto recall =
        [&](const std::map<std::string, std::string>& texts) -> std::optional<DocumentFields> {
      const auto found = texts.find(root);
      if (found == texts.end() || !found->second.starts_with(asked)) return std::nullopt;
      return DocumentFields::parse(found->second.substr(asked.size()));
    };
    Findings& findings = *known_.findings;
    const auto stored = recall(known_.log.documents);
    const auto found = recall(findings.documents);
    if (stored) stored_[root] = *stored;
    if (found || stored) fields = found ? *found : stored.value();
    const bool is_known = found || stored;
    if (!is_known || findings.must_measure || source_.info().holds_its_rows) {
      const bool has_reads = is_known && !findings.misfit_reads.empty();
      read_documents(source_, has_reads ? findings.misfit_reads : std::vector{selection_.query},
                     item.sql, item.route, item.steps(), context_, [&](const JsonValue& document) {
                       if (fields.learn(document) && fields.count() > kMaxFields)
                         refuse(
                             "column \"{}\" has more than {} different fields, too many for "
                             "columns. Flatten fewer levels, or "
                             "keep a field whole, as with --columns {}.FIELD:json.",
                             root, kMaxFields, root);
                       return true;
                     });
    }
    if (stored) fields.follow(*stored);
    shared_[root] = std::make_shared<const DocumentFields>(fields);
    selection_.documents[root] = findings.documents[root] = asked + fields.text();
  }

  std::optional<Type> given_type(const Item& item) const {
    for (const auto& [name, type] : transfer_.columns) {
      const auto path = Path::parse(name, columns_);
      if (path ? path->text() == item.whole_path().text()
               : name == item.route.name() && name != item.route.source.name)
        return Type::parse(type);
    }
    return std::nullopt;
  }

  bool is_key(const Item& item) const {
    return std::ranges::any_of(transfer_.primary_key, [&](const std::string& name) {
      const auto path = Path::parse(name, columns_);
      return path ? path->text() == item.whole_path().text()
                  : equal_ignoring_case(name, item.route.name());
    });
  }

  static Type declared_type(const Item& item) {
    const StructSteps steps = item.steps();
    const Type* type = &steps.type;
    for (const std::string& step : steps.rest) {
      if (type->kind == kList) refuse_list(item);
      if (type->kind == kMap || type->kind == kStruct)
        type =
            type->kind == kMap ? &type->children[1].type : &find_column(type->children, step)->type;
    }
    Type declared = *type;
    declared.native.reach = std::min(declared.native.reach, NativeType::Reach::kPortable);
    return declared;
  }

  [[noreturn]] static void refuse_list(const Item& item) {
    refuse(
        "the path {} leads through a list, and so has several values in a row. Load the list "
        "whole.",
        item.whole_path().text());
  }

  void check_is_reached(const Item& item, const DocumentFields& root) const {
    const Names rest = item.steps().rest;
    for (std::size_t i = 0; i < rest.size(); ++i) {
      if (root.find(std::span(rest).first(i))->has_arrays()) refuse_list(item);
    }
    const DocumentFields& field = *root.find(rest);
    const bool has_values = root.has_objects() || root.type().kind != kUntyped;
    if (has_values && !field.has_objects() && field.type().kind == kUntyped && !given_type(item) &&
        !stored_.contains(root_of(item)))
      refuse(
          "no row has a value at {0}. Check its spelling and letter case, or give it a type, as in "
          "--columns {0}:text.",
          item.whole_path().text());
  }

  void finish(Item item) {
    const std::string root = root_of(item);
    if (root.empty()) {
      if (auto& field = item.route.field)
        field->type = given_type(item).value_or(declared_type(item));
      return append(std::move(item));
    }
    const DocumentFields& fields = documents_.at(root);
    const Names rest = item.steps().rest;
    if (!rest.empty()) check_is_reached(item, fields);
    const DocumentFields& field = *fields.find(rest);
    const std::size_t first = selection_.routes.size();
    add_fields(item, root, field);
    // The documents need one column, to show when they get a field that is to be loaded.
    if (std::ranges::all_of(std::span(selection_.routes).subspan(first),
                            [this](const ColumnRoute& route) { return is_excluded(route); }) &&
        field.type().kind == kUntyped)
      add_column(item, root, field);
  }

  void add_column(Item item, const std::string& root, const DocumentFields& field) {
    const auto stored = stored_.find(root);
    const DocumentFields* before =
        stored != stored_.end() ? stored->second.find(item.steps().rest) : nullptr;
    TakenField& taken = item.route.field.value();
    const auto given = given_type(item);
    taken.type = given.value_or(type_for(item, field));
    taken.skips_objects = item.levels > 0 && field.is_flattened();
    taken.is_new =
        stored != stored_.end() && (before == nullptr || before->type().kind == kUntyped);
    taken.is_inferred = !given;
    taken.known = shared_.at(root);
    if ((taken.type.kind == kText || taken.type.kind == kJson) && !is_excluded(item.route))
      selection_.field_forms[item.source_path()] = to_string(Type::of(taken.type.kind));
    append(std::move(item));
  }

  // A flattened field keeps a column of its own only for values that are not objects.
  void add_fields(const Item& item, const std::string& root, const DocumentFields& field) {
    const bool is_flattened = item.levels > 0 && field.is_flattened();
    if (field.type().kind != kUntyped) add_column(item, root, field);
    for (const DocumentFields& inner :
         is_flattened ? std::span(field.fields()) : std::span<const DocumentFields>()) {
      Item next = item.at(with_step(item.path(), inner.name()), item.levels - 1);
      next.route.field.value().name = flat_name(item.route.name(), {inner.name()});
      const auto is_same = [&next](const Item& other) {
        return other.whole_path().text() == next.whole_path().text();
      };
      if (!is_key(next) || std::ranges::none_of(items_, is_same)) add_fields(next, root, inner);
    }
  }

  Type type_for(const Item& item, const DocumentFields& field) const {
    const StructSteps steps = item.steps();
    Type type = field.type();
    const Type json{.kind = kJson, .native = {steps.type.native.engine, "mixed JSON"}};
    // One value must have one text in the table, whatever values come with it.
    const auto& forms = known_.log.field_forms;
    if (const auto form = forms.find(item.source_path());
        form != forms.end() && type.kind != kUntyped)
      return form->second == "text" ? Type::of(kText) : json;
    // Two spellings of one time are two keys.
    if (is_key(item) && type.is_dated()) return Type::of(kText);
    const bool is_json = type.kind == kJson || (steps.rest.empty() && type.kind != kUntyped) ||
                         (item.levels == 0 && field.has_objects());
    return is_json ? json : type;
  }

  void append(Item item) {
    selection_.query.columns.push_back(item.sql);
    selection_.origins.push_back(item.origin);
    selection_.routes.push_back(std::move(item.route));
  }

  Selection& selection_;
  const Transfer& transfer_;
  Source& source_;
  const KnownDocuments& known_;
  const Context& context_;
  Schema columns_;
  std::vector<Path> whole_;
  std::vector<Item> items_;
  std::map<std::string, DocumentFields> documents_;  // These three are by root_of().
  std::map<std::string, DocumentFields> stored_;
  std::map<std::string, std::shared_ptr<const DocumentFields>> shared_;
};

}  // namespace

void read_documents(Source& source, const std::vector<Query>& queries, const std::string& item,
                    const ColumnRoute& route, const StructSteps& steps, const Context& context,
                    const std::function<bool(const JsonValue&)>& visit) {
  if (!source.info().is_readable)
    refuse(
        "column \"{}\" is JSON, and a data frame cannot be read ahead to find its fields. Make it "
        "a struct first.",
        route.source.name);
  const ColumnRoute whole{.source = route.source, .hint = route.hint};
  const WireColumn written{route.source.name, whole.offered_type()};
  Converter converter;
  std::int64_t rows = 0;
  std::vector<TrialColumn> trial = {
      {item, whole.read_as(written), [&](const auto& values) {
         converter.begin_batch(std::exchange(rows, rows + values->length));
         return std::ranges::all_of(documents_in(*converter.convert(values, whole, written), steps,
                                                 written.name, rows - values->length),
                                    visit);
       }}};
  TrialRead(source, queries, Completeness::kVisibleRows, context).test(trial);
}

void add_field_columns(Selection& selection, const Transfer& transfer, Source& source,
                       const KnownDocuments& known, const Context& context) {
  if (transfer.flatten < 0 || transfer.flatten > kMaxTypeDepth)
    refuse("--flatten must be from 0 to {}.", kMaxTypeDepth);
  if (may_have_paths(transfer)) FieldColumns(selection, transfer, source, known, context).add();
}

}  // namespace floodmark
