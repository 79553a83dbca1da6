#include "connectors/sqlite/merged_keys.h"

#include <unordered_map>

#include "base/failure.h"
#include "connectors/sqlite/observed_column.h"
#include "data/cell_text.h"

namespace floodmark::sqlite {
namespace {

// To SQLite, 1 and 1.0 are one value.
std::string as_stored(const Stored& value) {
  return value.storage == SQLITE_FLOAT ? value_text(value) : tagged(value);
}

std::string as_loaded(const Stored& value, const WireColumn& column) {
  if (column.transport == Transport::kVerbatim) return as_stored(value);
  if (column.transport != Transport::kTyped || !has_many_formats(column.type))
    return value_text(value);
  try {
    ColumnBuilder cells(column.type);
    append_value(cells, column.transport, value);
    return cell_text(ColumnView(*cells.finish()), column.type, 0);
  } catch (const BadValue&) {
    // The row lies outside what this run loads.
    return value_text(value);
  }
}

std::size_t hash_with(std::size_t hash, const std::string& text) {
  constexpr std::size_t kOddMultiplier = 0x9E37'79B9'7F4A'7C15;
  return hash * kOddMultiplier + std::hash<std::string>()(text);
}

}  // namespace

std::optional<Names> find_merged_key(ValueConnection& connection, const std::string& sql,
                                     const WireSchema& key, const Context& context) {
  std::unordered_map<std::size_t, std::size_t> stored_by_loaded;
  std::optional<Names> merged;
  Names row(key.size());
  std::size_t stored = 0;
  std::size_t loaded = 0;
  bool has_null = false;
  const auto rows = connection.read_watched(sql, key, [&](std::size_t i, const Stored& value) {
    has_null = (i > 0 && has_null) || value.storage == SQLITE_NULL;
    if (has_null || merged) return false;
    row[i] = value_text(value);
    stored = hash_with(i > 0 ? stored : 0, as_stored(value));
    loaded = hash_with(i > 0 ? loaded : 0, as_loaded(value, key[i]));
    if (i + 1 == key.size() && stored_by_loaded.try_emplace(loaded, stored).first->second != stored)
      merged = row;
    return false;
  });
  while (rows->next()) context.cancel.throw_if_cancelled();
  return merged;
}

}  // namespace floodmark::sqlite
