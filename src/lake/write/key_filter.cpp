#include "lake/write/key_filter.h"

#include "lake/scan.h"

namespace floodmark::lake {
namespace {

std::size_t hash_of_key(const std::vector<ColumnView>& views, std::int64_t row) {
  std::size_t hash = 0;
  for (const ColumnView& view : views)
    hash = (hash * 31) + (view.is_null(row) ? 1 : std::hash<std::string_view>()(view.raw(row)));
  return std::max<std::size_t>(hash, 1);
}

}  // namespace

KeyFilter::KeyFilter(const Schema& key) {
  std::ranges::copy_if(key, std::back_inserter(columns_), [](const Column& column) {
    const Type& type = column.type;
    return files::has_bounds(type) || type.kind == kUuid || type.kind == kBinary ||
           type.kind == kTime || (type.kind == kDecimal && !has_text_layout(type));
  });
}

std::size_t KeyFilter::slot_of(std::size_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = hash & mask;
  while (slots_[slot] != 0 && slots_[slot] != hash) slot = (slot + 1) & mask;
  return slot;
}

void KeyFilter::add(const std::vector<ColumnView>& views, std::int64_t rows) {
  for (std::int64_t row = 0; row < rows && !passes_all(); ++row) {
    if (count_ * 2 > slots_.size()) {
      for (const std::size_t hash :
           std::exchange(slots_, std::vector<std::size_t>(slots_.size() * 2)))
        slots_[slot_of(hash)] = hash;
    }
    const std::size_t hash = hash_of_key(views, row);
    if (std::exchange(slots_[slot_of(hash)], hash) == 0) ++count_;
  }
}

Positions KeyFilter::find(const TableFormat& format, const DataFile& file) const {
  if (passes_all()) return live_positions(format, file);
  Positions found;
  std::int64_t start = 0;
  for (const auto rows =
           scan(format, {file}, columns_, [](const DataFile&) { return std::nullopt; });
       const Batch batch = rows->next(); start += batch->num_rows()) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      if (slots_[slot_of(hash_of_key(views, row))] != 0) found.add(start + row);
    }
  }
  if (file.has_deletes() && !found.empty()) found -= format.deleted_rows(file);
  return found;
}

}  // namespace floodmark::lake
