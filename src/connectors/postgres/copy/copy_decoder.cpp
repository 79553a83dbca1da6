#include "connectors/postgres/copy/copy_decoder.h"

#include "base/failure.h"
#include "connectors/postgres/client/types.h"
#include "connectors/postgres/copy/copy_format.h"
#include "data/cell_text.h"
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

}  // namespace

DecodeValue decoder_for(const WireColumn& column) {
  if (column.transport == Transport::kVerbatim || is_read_as_text(column)) return decode_bytes;
  switch (column.type.kind) {
    case kBoolean: return decode_boolean;
    case kInteger:
    case kFloat:
      if (column.type.size == 16) return decode_fixed<std::int16_t>;
      return column.type.size == 32 ? decode_fixed<std::int32_t> : decode_fixed<std::int64_t>;
    case kDecimal: return is_money(column.type) ? decode_money : decode_numeric;
    case kDate: return decode_datetime<std::int32_t, kEpochDays>;
    case kTime: return decode_fixed<std::int64_t>;
    case kTimestamp:
    case kTimestampTz: return decode_datetime<std::int64_t, kEpochMicros>;
    case kInterval: return decode_interval;
    case kUuid: return decode_uuid;
    default: return column.type.native.name == "jsonb" ? decode_jsonb : decode_bytes;
  }
}

bool is_read_as_text(const WireColumn& column) {
  if (column.transport != Transport::kTyped) return column.transport == Transport::kText;
  return column.type.kind == kOther ||
         (column.type.kind == kDecimal && has_text_layout(column.type));
}

CopyDecoder::CopyDecoder(WireSchema columns) : columns_(std::move(columns)), batch_(columns_) {
  for (const WireColumn& column : columns_) decoders_.push_back(decoder_for(column));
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
