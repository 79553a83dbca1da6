#include "connectors/postgres/capture/definition.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"

namespace floodmark::postgres {
namespace {

std::string gap_in_columns(const Definition& former, const Definition& now) {
  for (const Attribute& column : now.columns) {
    const Attribute* namesake = former.find(column.name);
    if (namesake != nullptr && namesake->number != column.number)
      return fmt::format("another column has taken the name \"{}\"", column.name);
    const Attribute* was = former.find(column.number);
    if (was == nullptr) continue;
    if (!is_same_type(was->type, column.type) || was->expression != column.expression)
      return fmt::format("column \"{}\" was redefined", column.name);
    // A new file alone comes from VACUUM FULL, CLUSTER or TRUNCATE. ALTER TYPE touches its column
    // too.
    if (former.file != now.file && was->version != column.version)
      return fmt::format("the table was rewritten, perhaps with new values in column \"{}\"",
                         column.name);
  }
  return "";
}

std::string gap_in_partitions(const Definition& former, const Definition& now,
                              const std::function<bool(ObjectId)>& is_empty) {
  for (const auto& [id, was] : former.partitions) {
    const auto partition = now.partitions.find(id);
    if (partition == now.partitions.end() || partition->second.link != was.link)
      return "a partition was detached or dropped";
    if (partition->second.file != was.file) return "a partition was truncated or rewritten";
  }
  for (const auto& [id, partition] : now.partitions) {
    if (former.partitions.contains(id)) continue;
    // A table's first file has the table's number. One with partitions of its own has no file.
    if (partition.file != id && partition.file != 0)
      return "a new partition was truncated or rewritten";
    if (!partition.was_born_here && (partition.file == 0 || !is_empty(id)))
      return "a partition was attached";
  }
  return "";
}

std::string gap_in_types(const Definition& former, const Definition& now) {
  for (const auto& [type, labels] : now.labels) {
    if (former.labels.contains(type) && !std::ranges::includes(labels, former.labels.at(type)))
      return "a label of an enum was renamed";
  }
  for (const auto& [type, fields] : now.fields) {
    if (former.fields.contains(type) && fields != former.fields.at(type))
      return "a composite type was altered";
  }
  return "";
}

// The last change of a key wins only if no two rows have shared it.
bool stayed_unique(const Definition& former, const Definition& now, const Names& key) {
  std::set<int> numbers;
  for (const std::string& name : key) {
    const Attribute* column = former.find(name) != nullptr ? former.find(name) : now.find(name);
    if (column != nullptr) numbers.insert(column->number);
  }
  return key.empty() || std::ranges::includes(now.unique, former.unique) ||
         std::ranges::any_of(former.unique, [&](const auto& guard) {
           return now.unique.contains(guard.first) && std::ranges::includes(numbers, guard.second);
         });
}

bool is_reshaped(const Definition& former, const Definition& now) {
  return former.partitions != now.partitions || former.attributes != now.attributes ||
         !std::ranges::equal(former.columns, now.columns,
                             [](const Attribute& a, const Attribute& b) {
                               return a.number == b.number && a.name == b.name &&
                                      a.type == b.type && a.modifier == b.modifier;
                             });
}

}  // namespace

const Attribute* Definition::find(int number) const {
  const auto found = std::ranges::find(columns, number, &Attribute::number);
  return found != columns.end() ? &*found : nullptr;
}

const Attribute* Definition::find(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &Attribute::name);
  return found != columns.end() ? &*found : nullptr;
}

std::string Definition::text() const {
  using Json = nlohmann::json;
  Json all_columns = Json::array();
  for (const Attribute& each : columns)
    all_columns.push_back({each.number, each.name, each.type, each.modifier, each.version,
                           each.expression, each.is_filled});
  Json all_partitions = Json::array();
  for (const auto& [oid, each] : partitions)
    all_partitions.push_back({oid, each.file, each.link, each.was_born_here});
  return Json::array({id, file, attributes, all_columns, all_partitions, labels, fields, unique,
                      publication})
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

Definition Definition::parse(const std::string& text) {
  try {
    const auto json = nlohmann::json::parse(text);
    Definition found{json.at(0), json.at(1), json.at(2), {},        {},
                     json.at(5), json.at(6), json.at(7), json.at(8)};
    for (const auto& each : json.at(3))
      found.columns.push_back(
          {each.at(0), each.at(1), each.at(2), each.at(3), each.at(4), each.at(5), each.at(6)});
    for (const auto& each : json.at(4))
      found.partitions[each.at(0)] = {each.at(1), each.at(2), each.at(3)};
    return found;
  } catch (const nlohmann::json::exception&) {
    fail_damaged_place();
  }
}

bool is_same_type(ObjectId a, ObjectId b) {
  constexpr ObjectId kTextType = 25;
  constexpr ObjectId kVarcharType = 1043;
  return (a == kVarcharType ? kTextType : a) == (b == kVarcharType ? kTextType : b);
}

Drift drift_between(const Definition& former, const Definition& now, const Names& key,
                    const std::function<bool(ObjectId)>& is_empty) {
  if (former.id != now.id)
    return {.gap = "another table has taken its name", .is_logged_throughout = false};
  if (former.publication != now.publication)
    return {.gap = "it may have been out of the publication", .is_logged_throughout = false};
  if (!stayed_unique(former, now, key))
    return {.gap = "its key was rebuilt, and may have repeated meanwhile",
            .is_logged_throughout = false};
  Drift drift{.gap = gap_in_columns(former, now), .is_reshaped = is_reshaped(former, now)};
  for (const Attribute& column : now.columns) {
    if (former.find(column.number) != nullptr) continue;
    drift.new_columns.push_back(column.name);
    if (column.is_filled || !column.expression.empty() || former.file != now.file)
      drift.filled_columns.push_back(column.name);
  }
  // The log names columns, and the new one may not be the only one to have had its name.
  if (!drift.new_columns.empty() &&
      now.attributes - former.attributes > std::ssize(drift.new_columns))
    drift.filled_columns = drift.new_columns;
  if (drift.gap.empty()) drift.gap = gap_in_partitions(former, now, is_empty);
  if (drift.gap.empty()) drift.gap = gap_in_types(former, now);
  // The log spells a value as it was spelt then, and the catalog does not show a new label's
  // renames.
  if (former.labels != now.labels || former.fields != now.fields)
    drift.doubt = "a type in it has changed, and the log may spell its values as they were";
  return drift;
}

}  // namespace floodmark::postgres
