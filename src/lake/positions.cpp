#include "lake/positions.h"

#include <roaring/roaring64.h>

namespace floodmark::lake {
namespace {

using namespace roaring::api;

constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";

}  // namespace

Positions::Positions() : bitmap_(roaring64_bitmap_create(), roaring64_bitmap_free) {}
Positions::Positions(const Positions& other)
    : bitmap_(roaring64_bitmap_copy(other.bitmap_.get()), roaring64_bitmap_free) {}

Positions Positions::first(std::int64_t rows) {
  Positions all;
  roaring64_bitmap_add_range(all.bitmap_.get(), 0, rows);
  return all;
}

std::optional<Positions> Positions::parse(std::string_view bytes) {
  if (!bytes.starts_with(kVectorMagic)) return std::nullopt;
  bytes.remove_prefix(kVectorMagic.size());
  Positions parsed;
  parsed.bitmap_.reset(roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size()));
  const char* reason = nullptr;
  if (!parsed.bitmap_ || !roaring64_bitmap_internal_validate(parsed.bitmap_.get(), &reason))
    return std::nullopt;
  return parsed;
}

std::string Positions::bytes() const {
  roaring64_bitmap_run_optimize(bitmap_.get());
  std::string bitmap(roaring64_bitmap_portable_size_in_bytes(bitmap_.get()), '\0');
  roaring64_bitmap_portable_serialize(bitmap_.get(), bitmap.data());
  return std::string(kVectorMagic) + bitmap;
}

void Positions::add(std::int64_t row) { roaring64_bitmap_add(bitmap_.get(), row); }
void Positions::remove(std::int64_t row) { roaring64_bitmap_remove(bitmap_.get(), row); }

Positions& Positions::operator|=(const Positions& other) {
  roaring64_bitmap_or_inplace(bitmap_.get(), other.bitmap_.get());
  return *this;
}

Positions& Positions::operator-=(const Positions& other) {
  roaring64_bitmap_andnot_inplace(bitmap_.get(), other.bitmap_.get());
  return *this;
}

bool Positions::contains(std::int64_t row) const {
  return roaring64_bitmap_contains(bitmap_.get(), row);
}

std::int64_t Positions::size() const {
  return static_cast<std::int64_t>(roaring64_bitmap_get_cardinality(bitmap_.get()));
}

std::int64_t Positions::count(std::int64_t start, std::int64_t end) const {
  return static_cast<std::int64_t>(roaring64_bitmap_range_cardinality(bitmap_.get(), start, end));
}

std::vector<std::int64_t> Positions::some(std::int64_t start, std::int64_t most) const {
  const std::unique_ptr<roaring64_iterator_t, decltype(&roaring64_iterator_free)> at(
      roaring64_iterator_create(bitmap_.get()), roaring64_iterator_free);
  std::vector<std::uint64_t> rows(most);
  roaring64_iterator_move_equalorlarger(at.get(), start);
  rows.resize(roaring64_iterator_read(at.get(), rows.data(), most));
  return {rows.begin(), rows.end()};
}

}  // namespace floodmark::lake
