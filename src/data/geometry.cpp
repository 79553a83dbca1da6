#include "data/geometry.h"

#include <arrow/util/endian.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark {
namespace {

constexpr std::uint32_t kHasZ = 0x8000'0000;
constexpr std::uint32_t kHasM = 0x4000'0000;
constexpr std::uint32_t kHasSrid = 0x2000'0000;
constexpr int kLongitudeAndLatitude = 4326;

void append_word(std::string& bytes, std::uint32_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
}

// Rewrites a geometry in little-endian order, with ISO's type codes.
class WkbReader {
 public:
  WkbReader(std::string_view bytes, Geometry& into) : rest_(bytes), into_(into) {}

  void read() {
    read_shape(0);
    if (!rest_.empty()) fail_malformed();
  }

 private:
  [[noreturn]] static void fail_malformed() { throw BadValue("it is not a geometry in WKB"); }

  template <typename T>
  T take() {
    T value;
    if (rest_.size() < sizeof value) fail_malformed();
    std::memcpy(&value, rest_.data(), sizeof value);
    rest_.remove_prefix(sizeof value);
    return is_swapped_ ? arrow::bit_util::ByteSwap(value) : value;
  }

  std::uint32_t copy_count() {
    const auto count = take<std::uint32_t>();
    append_word(into_.wkb, count);
    return count;
  }

  void copy_numbers(std::uint64_t count) {
    for (; count > 0; --count) {
      const auto bits = take<std::uint64_t>();
      into_.wkb.append(reinterpret_cast<const char*>(&bits), sizeof bits);
    }
  }

  void read_shape(int depth) {
    enum Shape : std::uint8_t { kPoint = 1, kLine = 2, kPolygon = 3, kArc = 8, kTriangle = 17 };
    const auto order = take<std::uint8_t>();
    is_swapped_ = order == 0;
    const auto code = take<std::uint32_t>();
    if ((code & kHasSrid) != 0) into_.srid = static_cast<int>(take<std::uint32_t>());
    const std::uint32_t plain = code & ~(kHasZ | kHasM | kHasSrid);
    const std::uint32_t shape = plain % 1000;
    // The thousands are 1 for Z, 2 for M, and 3 for both.
    const std::uint32_t extras =
        plain / 1000 | ((code & kHasZ) != 0 ? 1 : 0) | ((code & kHasM) != 0 ? 2 : 0);
    if (order > 1 || shape == 0 || shape > kTriangle || extras > 3 || depth > kMaxTypeDepth ||
        into_.srid < 0)
      fail_malformed();
    into_.wkb += '\1';
    append_word(into_.wkb, shape + 1000 * extras);
    const std::uint64_t axes = 2 + std::popcount(extras);
    if (shape == kPoint) return copy_numbers(axes);
    if (shape == kLine || shape == kArc) return copy_numbers(axes * copy_count());
    for (std::uint32_t parts = copy_count(); parts > 0; --parts)
      shape == kPolygon || shape == kTriangle ? copy_numbers(axes * copy_count())
                                              : read_shape(depth + 1);
  }

  std::string_view rest_;
  Geometry& into_;
  bool is_swapped_ = false;
};

}  // namespace

Geometry Geometry::parse(std::string_view bytes, int srid) {
  Geometry geometry{std::max(srid, 0)};
  WkbReader(bytes, geometry).read();
  return geometry;
}

std::string Geometry::extended() const {
  if (srid == 0) return wkb;
  std::uint32_t code = 0;
  std::memcpy(&code, &wkb[1], sizeof code);
  const std::uint32_t extras = code / 1000;
  std::string bytes(1, '\1');
  append_word(bytes, code % 1000 | kHasSrid | ((extras & 1) != 0 ? kHasZ : 0) |
                         ((extras & 2) != 0 ? kHasM : 0));
  append_word(bytes, static_cast<std::uint32_t>(srid));
  return bytes.append(wkb, 1 + sizeof code);
}

std::string Geometry::bytes_for(const Type& type) const {
  if (type.kind != kGeometry || type.size == kAnySrid) return extended();
  if (srid != type.size)
    throw BadValue(fmt::format(
        "its SRID is {}, and the column's is {} (--full-refresh would make room for both)", srid,
        type.size));
  return wkb;
}

// Parquet takes no system for longitude and latitude, and so needs a name for none.
std::string crs_of(int srid) {
  if (srid == kLongitudeAndLatitude) return "OGC:CRS84";
  return fmt::format("{}:{}", srid == 0 ? "srid" : "EPSG", srid);
}

std::optional<int> srid_of(std::string_view crs) {
  std::string name = lower(crs);
  if (const auto json = nlohmann::json::parse(crs, nullptr, false); json.is_object()) {
    const nlohmann::json id = json.value("id", nlohmann::json());
    if (!id.contains("authority") || !id.contains("code")) return std::nullopt;
    name = lower(replace_all(id["authority"].dump() + ":" + id["code"].dump(), "\"", ""));
  }
  if (name == "ogc:crs84") return kLongitudeAndLatitude;
  const Names parts = split(name, ':');
  const bool is_numbered =
      parts.size() == 1 || (parts.size() == 2 && (parts[0] == "epsg" || parts[0] == "srid"));
  const auto number = is_numbered ? try_parse_integer(parts.back()) : std::nullopt;
  return number && *number >= 0 && std::in_range<int>(*number)
             ? std::optional(static_cast<int>(*number))
             : std::nullopt;
}

}  // namespace floodmark
