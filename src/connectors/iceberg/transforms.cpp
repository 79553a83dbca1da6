#include "connectors/iceberg/transforms.h"

#include "base/sql_tokens.h"
#include "connectors/iceberg/manifest/values.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "lake/table_format.h"
#include "transform/conversion.h"

namespace floodmark::iceberg {
namespace {

// This is MurmurHash3's 32-bit variant for x86, with the seed 0.
std::uint32_t murmur3(std::string_view bytes) {
  const auto scrambled = [](std::string_view piece) {
    std::uint32_t word = 0;
    if (!piece.empty()) std::memcpy(&word, piece.data(), piece.size());
    return std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
  };
  const auto size = static_cast<std::uint32_t>(bytes.size());
  std::uint32_t hash = 0;
  for (; bytes.size() >= 4; bytes.remove_prefix(4))
    hash = (std::rotl(hash ^ scrambled(bytes.substr(0, 4)), 13) * 5) + 0xE6546B64U;
  hash ^= scrambled(bytes) ^ size;
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

std::uint32_t bucket_hash(const ColumnView& view, const Type& type, std::int64_t row) {
  if (type.kind == kDecimal) return murmur3(binary_of_digits(view.fixed<__int128_t>(row)));
  if (type.kind != kInteger && type.kind != kTime && !type.is_dated())
    return murmur3(view.raw(row));
  const std::int64_t value = view.integer(row);
  return murmur3({reinterpret_cast<const char*>(&value), sizeof value});
}

__int128_t rounded_down(__int128_t value, std::int64_t step) {
  return value - (((value % step) + step) % step);
}

std::int64_t time_unit_of(const std::string& unit, const Type& type, std::int64_t ticks) {
  constexpr std::int64_t kMicrosPerHour = 3600 * kMicrosPerSecond;
  // The calendar repeats after 400 years, and std::chrono does not reach every year.
  constexpr std::int64_t kDaysIn400Years = 146'097;
  if (unit == "hour")
    return static_cast<std::int64_t>(rounded_down(ticks, kMicrosPerHour) / kMicrosPerHour);
  const std::int64_t day =
      type.kind == kDate ? ticks : Instant::from_ticks(ticks, kMicrosPerSecond).day();
  if (unit == "day") return day;
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(day % kDaysIn400Years))};
  const std::int64_t years = static_cast<int>(date.year()) - 1970 + (day / kDaysIn400Years * 400);
  return unit == "year" ? years : (years * 12) + static_cast<unsigned>(date.month()) - 1;
}

void append_truncated(ColumnBuilder& out, const ColumnView& view, std::int64_t row, int width) {
  const Type& type = out.type();
  if (type.kind == kText) {
    const std::string_view text = view.bytes(row);
    std::size_t end = 0;
    for (int left = width; end < text.size() && ((text[end] & 0xC0) == 0x80 || left-- > 0);) ++end;
    return out.append_bytes(text.substr(0, end));
  }
  const __int128_t value =
      rounded_down(type.kind == kDecimal ? view.fixed<__int128_t>(row) : view.integer(row), width);
  if (type.kind == kInteger && value >= INT64_MIN)
    return out.append_integer(static_cast<std::int64_t>(value));
  append_text(out, fmt::format("{}e-{}", value, type.scale));
}

}  // namespace

Transform Transform::parse(const std::string& text) {
  const auto open = text.find('[');
  if (open == std::string::npos) return {text};
  const std::int64_t width =
      try_parse_integer(text.substr(open + 1, text.size() - open - 2)).value_or(0);
  return {text.substr(0, open), width > INT32_MAX ? 0 : static_cast<int>(width)};
}

std::string Transform::text() const {
  return width > 0 ? fmt::format("{}[{}]", name, width) : name;
}

std::string Transform::text_on(const std::string& column) const {
  if (name == "identity") return column;
  return width > 0 ? fmt::format("{}({}, {})", name, width, column)
                   : fmt::format("{}({})", name, column);
}

Type Transform::result_type(const Column& column) const {
  const Type& type = column.type;
  if (name == "identity" || name == "void")
    return lake::partition_column(column.name, {column}).type;
  if (!contains(Names{"year", "month", "day", "hour", "bucket", "truncate"}, name) ||
      (width > 0) != (name == "bucket" || name == "truncate"))
    refuse(
        "{} is not a partition transform. Write year(c), month(c), day(c), hour(c), bucket(16, c) "
        "or truncate(10, c).",
        excerpt(text_on(column.name), 80));
  const bool is_exact = type.kind == kInteger || type.kind == kDecimal || type.kind == kText;
  const bool fits = name == "truncate" ? is_exact
                    : name == "bucket" ? is_exact || type.is_dated() || type.kind == kTime ||
                                             type.kind == kUuid || type.kind == kBinary
                    : name == "hour"   ? type.is_timestamp()
                                       : type.is_dated();
  if (!fits)
    refuse("the partition transform {} cannot take column \"{}\", which is {}.", name, column.name,
           to_string(type));
  return name == "truncate" ? type : (name == "day" ? Type::of(kDate) : Type::integer(32));
}

std::shared_ptr<arrow::ArrayData> Transform::apply(const Column& column,
                                                   const arrow::ArrayData& values) const {
  const ColumnView view(values);
  ColumnBuilder out(result_type(column));
  const bool is_void = name == "void";
  const bool is_bucket = name == "bucket";
  try {
    for (std::int64_t row = 0; row < values.length; ++row) {
      if (is_void || view.is_null(row)) {
        out.append_null();
      } else if (is_bucket) {
        out.append_fixed(
            static_cast<std::int32_t>((bucket_hash(view, column.type, row) & INT32_MAX) % width));
      } else if (width > 0) {
        append_truncated(out, view, row, width);
      } else {
        const std::int64_t unit = time_unit_of(name, column.type, view.integer(row));
        if (!std::in_range<std::int32_t>(unit))
          throw BadValue(cell_text(view, column.type, row), "is too far from 1970");
        out.append_fixed(static_cast<std::int32_t>(unit));
      }
    }
  } catch (const BadValue& cause) {
    fail(ErrorKind::kData, "the partition {}: {}", text_on(column.name),
         bad_value_in(column.name, cause));
  }
  return out.finish();
}

std::pair<Transform, const Column*> parse_partition_field(const std::string& given,
                                                          const Schema& columns) {
  const auto open = given.find('(');
  Transform transform;
  std::string name = given;
  if (open != std::string::npos && given.ends_with(')') && find_column(columns, given) == nullptr) {
    // Spark also says days(ts), and Trino bucket(id, 16).
    std::string word = lower(trim(given.substr(0, open)));
    if (word.ends_with('s')) word.pop_back();
    name = trim(given.substr(open + 1, given.size() - open - 2));
    if (const Names parts = split_list(name);
        parts.size() == 2 && (word == "bucket" || word == "truncate")) {
      const std::size_t width = try_parse_integer(parts[0]) ? 0 : 1;
      word += "[" + parts[width] + "]";
      name = parts[1 - width];
    }
    transform = Transform::parse(word);
  }
  const Column& column = columns[column_position(names_of(columns), name, "--partition-by")];
  transform.result_type(column);
  return {transform, &column};
}

}  // namespace floodmark::iceberg
