#include "connectors/postgres/copy/copy_decoder.h"

#include <arrow/util/float16.h>
#include <span>
#include "base/failure.h"
#include "connectors/postgres/client/types.h"
#include "connectors/postgres/copy/copy_format.h"
#include "connectors/postgres/copy/literals.h"
#include "data/cell_text.h"
#include "data/geometry.h"
#include "data/time_text.h"

namespace floodmark::postgres {
namespace {

[[noreturn]] void fail_malformed() {
  fail(ErrorKind::kSource, "PostgreSQL sent malformed COPY data.");
}

std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
  if (bytes.size() < count) fail_malformed();
  const std::string_view taken(bytes.data(), count);
  bytes.remove_prefix(count);
  return taken;
}

template <typename T>
T take(std::string_view& bytes) {
  T value;
  std::memcpy(&value, take_bytes(bytes, sizeof value).data(), sizeof value);
  return arrow::bit_util::FromBigEndian(value);
}

template <typename T>
T whole(std::string_view bytes) {
  if (bytes.size() != sizeof(T)) fail_malformed();
  return take<T>(bytes);
}

// This also decodes floats, whose bytes need the same swap.
template <typename T>
void decode_fixed(ColumnBuilder& column, std::string_view bytes) {
  column.append_fixed(whole<T>(bytes));
}

void decode_boolean(ColumnBuilder& column, std::string_view bytes) {
  column.append_boolean(whole<std::uint8_t>(bytes) != 0);
}

void decode_bytes(ColumnBuilder& column, std::string_view bytes) { column.append_bytes(bytes); }

void decode_jsonb(ColumnBuilder& column, std::string_view bytes) {
  if (take<std::int8_t>(bytes) != kJsonbVersion) fail_malformed();
  column.append_bytes(bytes);
}

void decode_uuid(ColumnBuilder& column, std::string_view bytes) {
  Uuid uuid{};
  if (bytes.size() != uuid.size()) fail_malformed();
  std::ranges::copy(bytes, uuid.begin());
  column.append_fixed(uuid);
}

template <typename T, T kEpoch>
void decode_datetime(ColumnBuilder& column, std::string_view bytes) {
  constexpr T kInfinite = std::numeric_limits<T>::max();
  const T value = whole<T>(bytes);
  if (value == kInfinite || value == std::numeric_limits<T>::min()) {
    return column.append_fixed<T>(value > 0 ? kInfinite : -kInfinite);
  }
  if (value >= kInfinite - kEpoch)
    throw BadValue("a time after the year 294246 fits only in PostgreSQL");
  column.append_fixed<T>(value + kEpoch);
}

void decode_interval(ColumnBuilder& column, std::string_view bytes) {
  Interval interval;
  if (__builtin_mul_overflow(take<std::int64_t>(bytes), 1000, &interval.nanos)) {
    throw BadValue("an interval of over 2.5 million hours fits only in PostgreSQL");
  }
  interval.days = take<std::int32_t>(bytes);
  interval.months = whole<std::int32_t>(bytes);
  column.append_fixed(interval);
}

void decode_numeric(ColumnBuilder& column, std::string_view bytes) {
  constexpr std::array<std::uint16_t, 5> kPowers = {1, 10, 100, 1000, 10'000};
  const int count = take<std::uint16_t>(bytes);
  const int weight = take<std::int16_t>(bytes);
  const auto sign = take<std::uint16_t>(bytes);
  take<std::uint16_t>(bytes);
  if (sign != kNumericPositive && sign != kNumericNegative) {
    throw BadValue(sign == kNumericNan ? "NaN" : "Infinity",
                   "does not fit in " + to_string(column.type()));
  }
  __int128_t value = 0;
  // `places` counts the decimal places still to fill, down to the column's last.
  int places = (weight + 1) * kDecimalsPerDigit + column.type().scale;
  for (int i = 0; i < count || (places > 0 && value != 0); ++i, places -= kDecimalsPerDigit) {
    const int digit = i < count ? take<std::uint16_t>(bytes) : 0;
    const int kept = std::clamp(places, 0, kDecimalsPerDigit);
    const int cut = kPowers[kDecimalsPerDigit - kept];
    if (digit >= kPowers.back() || digit % cut != 0 ||
        __builtin_mul_overflow(value, kPowers[kept], &value) ||
        __builtin_add_overflow(value, digit / cut, &value)) {
      fail_malformed();
    }
  }
  column.append_fixed(sign == kNumericNegative ? -value : value);
}

void decode_money(ColumnBuilder& column, std::string_view bytes) {
  column.append_fixed<__int128_t>(whole<std::int64_t>(bytes));
}

// Gives the text that the server would print.
void decode_long_numeric(ColumnBuilder& column, std::string_view bytes) {
  const int count = take<std::uint16_t>(bytes);
  const int weight = take<std::int16_t>(bytes);
  const auto sign = take<std::uint16_t>(bytes);
  const int scale = take<std::uint16_t>(bytes);
  if (sign != kNumericPositive && sign != kNumericNegative)
    return column.append_bytes(
        sign == kNumericNan ? "NaN" : (sign == kNumericInfinity ? "Infinity" : "-Infinity"));
  if (std::ssize(bytes) != std::ptrdiff_t{2} * count) fail_malformed();
  const auto digit = [&](int place) {
    return place >= 0 && place < count
               ? whole<std::uint16_t>(bytes.substr(std::size_t{2} * place, 2))
               : 0;
  };
  std::string text =
      fmt::format("{}{}", sign == kNumericNegative ? "-" : "", weight < 0 ? 0 : digit(0));
  for (int place = 1; place <= weight; ++place)
    fmt::format_to(std::back_inserter(text), "{:04}", digit(place));
  const std::size_t end = text.size() + (scale > 0 ? 1 + scale : 0);
  text += '.';
  for (int place = weight + 1; text.size() < end; ++place)
    fmt::format_to(std::back_inserter(text), "{:04}", digit(place));
  column.append_bytes(std::string_view(text).substr(0, end));
}

void decode_geometry(ColumnBuilder& column, std::string_view bytes) {
  column.append_bytes(Geometry::parse(bytes).bytes_for(column.type()));
}

DecodeValue binary_decoder(const Type& type);

void decode_part(ColumnBuilder& column, DecodeValue decode, std::string_view& bytes) {
  const auto length = take<std::int32_t>(bytes);
  length == -1 ? column.append_null()
               : decode(column, take_bytes(bytes, static_cast<std::uint32_t>(length)));
}

void decode_elements(ColumnBuilder& column, std::span<const std::int32_t> sizes,
                     std::string_view& bytes) {
  column.begin_nested();
  ColumnBuilder& elements = column.child(0);
  const DecodeValue decode = sizes.size() == 1 ? binary_decoder(elements.type()) : nullptr;
  for (std::int32_t i = 0; i < sizes[0]; ++i)
    decode != nullptr ? decode_part(elements, decode, bytes)
                      : decode_elements(elements, sizes.subspan(1), bytes);
}

// An array has its number of dimensions, a flag and its elements' type, then each dimension's size
// and first index.
void decode_array(ColumnBuilder& column, std::string_view bytes) {
  std::array<std::int32_t, 6> sizes{};
  const auto dimensions = take<std::uint32_t>(bytes);
  take<std::uint64_t>(bytes);
  if (dimensions > sizes.size()) fail_malformed();
  if (dimensions == 0) return column.begin_nested();
  if (std::cmp_not_equal(dimensions, array_dimensions(column.type())))
    fail_dimensions(static_cast<int>(dimensions), column.type());
  for (std::int32_t& size : std::span(sizes).first(dimensions)) {
    size = take<std::int32_t>(bytes);
    if (size <= 0) fail_malformed();
    if (take<std::int32_t>(bytes) != 1) fail_bounds();
  }
  decode_elements(column, std::span(sizes).first(dimensions), bytes);
}

// A log's value may be older than the type's last fields.
void decode_record(ColumnBuilder& column, std::string_view bytes) {
  const auto count = take<std::uint32_t>(bytes);
  const std::size_t fields = column.type().children.size();
  if (count > fields) throw BadValue("it has more fields than its type");
  column.begin_nested();
  for (std::size_t i = 0; i < fields; ++i) {
    if (i < count) take<std::uint32_t>(bytes);
    i < count ? decode_part(column.child(i), binary_decoder(column.child(i).type()), bytes)
              : column.child(i).append_null();
  }
}

void decode_vector(ColumnBuilder& column, std::string_view bytes) {
  const std::size_t count = take<std::uint16_t>(bytes);
  take<std::uint16_t>(bytes);
  const bool is_half = bytes.size() == 2 * count;
  column.begin_nested();
  for (std::size_t i = 0; i < count; ++i)
    is_half ? column.child(0).append_fixed(
                  arrow::util::Float16::FromBits(take<std::uint16_t>(bytes)).ToFloat())
            : column.child(0).append_fixed(take<std::uint32_t>(bytes));
}

DecodeValue binary_decoder(const Type& type) {
  switch (type.kind) {
    case kGeometry: return decode_geometry;
    case kList: return type.size == kAnyDimensions ? decode_array : decode_vector;
    case kStruct: return decode_record;
    case kBoolean: return decode_boolean;
    case kInteger:
    case kFloat:
      if (type.size == 16) return decode_fixed<std::int16_t>;
      return type.size == 32 ? decode_fixed<std::int32_t> : decode_fixed<std::int64_t>;
    case kDecimal:
      if (has_text_layout(type)) return decode_long_numeric;
      return is_money(type) ? decode_money : decode_numeric;
    case kDate: return decode_datetime<std::int32_t, kEpochDays>;
    case kTime: return decode_fixed<std::int64_t>;
    case kTimestamp:
    case kTimestampTz: return decode_datetime<std::int64_t, kEpochMicros>;
    case kInterval: return decode_interval;
    case kUuid: return decode_uuid;
    default: return type.json == JsonForm::kBinary ? decode_jsonb : decode_bytes;
  }
}

}  // namespace

DecodeValue decoder_for(const WireColumn& column, bool is_printed) {
  if (column.transport != Transport::kTyped) return decode_bytes;
  if (!is_printed) return binary_decoder(column.type);
  return column.type.is_nested() ? append_literal : decode_bytes;
}

bool is_read_as_text(const WireColumn& column) {
  if (column.transport != Transport::kTyped) return column.transport == Transport::kText;
  return has_part(column.type, [](const Type& part) { return part.kind == kOther; });
}

CopyDecoder::CopyDecoder(WireSchema columns, const IsPrinted& is_printed)
    : columns_(std::move(columns)), batch_(columns_) {
  for (const WireColumn& column : columns_)
    decoders_.push_back(decoder_for(column, is_printed(column)));
}

void CopyDecoder::decode(std::string_view message) {
  if (!std::exchange(saw_header_, true) && take_bytes(message, kCopyHeader.size()) != kCopyHeader)
    fail_malformed();
  while (!message.empty()) {
    if (saw_trailer_) fail_malformed();
    const auto fields = take<std::int16_t>(message);
    saw_trailer_ = fields == -1;
    if (saw_trailer_) continue;
    if (std::cmp_not_equal(fields, decoders_.size())) fail_malformed();
    for (std::size_t i = 0; i < decoders_.size(); ++i) {
      const auto length = take<std::int32_t>(message);
      try {
        length == -1 ? batch_.column(i).append_null()
                     : decoders_[i](batch_.column(i),
                                    take_bytes(message, static_cast<std::uint32_t>(length)));
      } catch (const BadValue& cause) {
        batch_.reject(i, cause);
      }
    }
    batch_.end_row();
  }
}

}  // namespace floodmark::postgres
