#include "records/inferred_fields.h"

namespace floodmark::records {

namespace {

std::string key_of(const Relation& relation) { return to_string(relation.table) + relation.sql; }

}  // namespace

void InferredSchemas::scan(const Relation& relation, const std::function<void(FieldTypes&)>& scan,
                           FieldTypes& found) {
  std::unique_lock lock(mutex_);
  if (scanned_.contains(key_of(relation))) return;
  lock.unlock();
  scan(found);
  if (!keeps_scans_) return;
  lock.lock();
  types_[key_of(relation)].merge(found);
  scanned_.insert(key_of(relation));
}

void InferredSchemas::add(const Relation& relation, const FieldTypes& types) {
  const std::scoped_lock lock(mutex_);
  types_[key_of(relation)].merge(types);
}

void InferredSchemas::note_outdated(const Relation& relation) {
  const std::scoped_lock lock(mutex_);
  outdated_.insert(key_of(relation));
}

bool InferredSchemas::was_outdated(const Relation& relation) {
  const std::scoped_lock lock(mutex_);
  return outdated_.contains(key_of(relation));
}

FieldTypes InferredSchemas::about(const Relation& relation) {
  const std::scoped_lock lock(mutex_);
  return types_[key_of(relation)];
}

bool InferredFields::is_given() const {
  return is_closed() && std::ranges::all_of(relation_.listed, [this](const std::string& name) {
           return (is_typed(name) && !contains(name, ".")) || is_fixed(name);
         });
}

const FieldTypes& InferredFields::types() const {
  if (types_) return *types_;
  FieldTypes found;
  if (!is_given()) {
    stored_.empty() ? schemas_->scan(relation_, scan_, found)
                    : void(found = FieldTypes::parse(stored_));
    const Schema before = stored_.empty() ? Schema{} : found.columns();
    // In a snapshot, a scan finds all that the read will, however fast new fields come.
    if (!relation_.snapshot.empty() && schemas_->was_outdated(relation_)) scan_(found);
    found.merge(schemas_->about(relation_));
    if (found.size() > kMaxRecordColumns && !is_closed())
      refuse("{} has more than {} different fields, too many for columns. List some in --select.",
             describe(relation_), kMaxRecordColumns);
    const Schema after = found.columns();
    for (std::size_t i = 0; i < before.size(); ++i) {
      const auto& [name, type] = before[i];
      // As JSON, a string gets quotes, and would no longer equal itself as it was loaded.
      if (after[i].type.kind == kJson && type.kind != kJson && type.kind != kUntyped &&
          !is_typed(name) && !contains(relation_.excluded, name))
        refuse(
            "field \"{}\" was loaded as {}, and now has values of several kinds. Reload it as JSON "
            "with --full-refresh{}.",
            name, to_string(type),
            type.kind == kText ? fmt::format(", or keep it as text with --columns '{}:text'", name)
                               : "");
    }
  }
  return types_.emplace(std::move(found));
}

Schema InferredFields::columns() const {
  Schema columns = types().columns();
  const bool is_empty = columns.empty();
  Names unseen = is_given() || columns.empty() ? relation_.listed : Names{};
  if (columns.empty())
    unseen.insert(unseen.end(), relation_.needed.begin(), relation_.needed.end());
  for (const auto& given : relation_.types) unseen.push_back(given.first);
  for (std::string& name : unseen) {
    // A path, or a flattened field, stands for the document that it is in.
    const std::string root = name.substr(0, std::min(name.find('.'), name.find("__", 1)));
    const Column* document = find_column(columns, root);
    if (document != nullptr ? document->type.kind == kJson || document->type.kind == kUntyped
                            : is_empty && contains(name, "."))
      name = root;
    if (name != "*" && !is_fixed(name) && find_column(columns, name) == nullptr)
      columns.push_back({name, Type::of(kUntyped)});
  }
  for (auto& [name, type] : columns) {
    if (is_typed(name)) type = relation_.types.at(name);
  }
  return columns;
}

void InferredFields::fail_outdated(const FieldTypes& found) const {
  schemas_->add(relation_, found);
  schemas_->note_outdated(relation_);
  throw Error(ErrorKind::kSource,
              fmt::format("{} has new fields, or values of new types.", describe(relation_)),
              Persistence::kTransient);
}

}  // namespace floodmark::records
