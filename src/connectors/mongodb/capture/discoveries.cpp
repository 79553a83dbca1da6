#include "connectors/mongodb/capture/discoveries.h"

namespace floodmark::mongodb {

void Discoveries::add(const TableName& collection, const Discovery& discovery) {
  const auto& [field, shape, is_new, is_first_json] = discovery;
  const std::scoped_lock lock(mutex_);
  Known& known = known_[to_string(collection)];
  // The stream finds it again when it reads the same changes with the new columns.
  if (!known.shapes.emplace(field, shape).second) return;
  known.revision = random_id();
  if (is_new) known.new_fields.emplace_back(field);
  if (is_first_json) known.first_json = field;
}

Discoveries::Found Discoveries::about(const TableName& collection) {
  const std::scoped_lock lock(mutex_);
  const Known& known = known_[to_string(collection)];
  return {known.revision, known.new_fields, known.first_json};
}

}  // namespace floodmark::mongodb
