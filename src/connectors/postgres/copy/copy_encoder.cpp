#include "connectors/postgres/copy/copy_encoder.h"

#include "base/failure.h"
#include "connectors/postgres/client/types.h"
#include "connectors/postgres/copy/copy_format.h"
#include "connectors/postgres/copy/literals.h"
#include "data/cell_text.h"
#include "data/geometry.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark::postgres {
namespace {

template <typename T>
void put(Bytes& out, T value) {
  out.append_value(arrow::bit_util::ToBigEndian(value));
}

// Writes all the numbers as one field.
template <typename... T>
void put_field(Bytes& out, T... values) {
  put<std::int32_t>(out, (sizeof(T) + ...));
  (put(out, values), ...);
}

void put_bytes(Bytes& out, std::string_view bytes) {
  put(out, static_cast<std::int32_t>(bytes.size()));
  out.append(bytes);
}

template <typename T>
void encode_fixed(Bytes& out, const ColumnView& column, const Type& /*type*/, std::int64_t row) {
  put_field(out, column.fixed<T>(row));
}

void encode_boolean(Bytes& out, const ColumnView& column, const Type& /*type*/, std::int64_t row) {
  put_field<std::uint8_t>(out, column.boolean(row) ? 1 : 0);
}

void encode_bytes(Bytes& out, const ColumnView& column, const Type& /*type*/, std::int64_t row) {
  put_bytes(out, column.bytes(row));
}

std::string_view without_nul(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    throw BadValue(text,
                   "holds a NUL character, which PostgreSQL cannot store (--strip-nul removes it)");
  }
  return text;
}

void encode_text(Bytes& out, const ColumnView& column, const Type& /*type*/, std::int64_t row) {
  put_bytes(out, without_nul(column.bytes(row)));
}

void encode_jsonb(Bytes& out, const ColumnView& column, const Type& /*type*/, std::int64_t row) {
  const std::string_view text = without_nul(column.bytes(row));
  put(out, static_cast<std::int32_t>(text.size() + 1));
  out.append_value(kJsonbVersion);
  out.append(text);
}

// It is staged as text, since the binary form names types by numbers that differ between databases.
void encode_nested(Bytes& out, const ColumnView& column, const Type& type, std::int64_t row) {
  put_bytes(out, without_nul(literal_text(column, type, row)));
}

void encode_geometry(Bytes& out, const ColumnView& column, const Type& type, std::int64_t row) {
  put_bytes(out, Geometry::parse(column.bytes(row), type.size).extended());
}

void encode_uuid(Bytes& out, const ColumnView& column, const Type& /*type*/, std::int64_t row) {
  const auto uuid = column.fixed<Uuid>(row);
  put_bytes(out, {uuid.data(), uuid.size()});
}

// The server checks the rest of the range.
template <typename T, T kEpoch>
void encode_datetime(Bytes& out, const ColumnView& column, const Type& type, std::int64_t row) {
  constexpr T kInfinite = std::numeric_limits<T>::max();
  const T value = column.fixed<T>(row);
  if (value == kInfinite || value == -kInfinite)
    return put_field<T>(out, value > 0 ? kInfinite : -kInfinite - 1);
  if (value < kEpoch - kInfinite)
    throw BadValue(cell_text(column, type, row), "is too early for PostgreSQL");
  put_field<T>(out, value - kEpoch);
}

void encode_interval(Bytes& out, const ColumnView& column, const Type& /*type*/, std::int64_t row) {
  const auto interval = column.fixed<Interval>(row);
  put_field(out, interval_micros(interval), interval.days, interval.months);
}

void encode_numeric(Bytes& out, const ColumnView& column, const Type& type, std::int64_t row) {
  constexpr std::size_t kMaxWholeDigits = 131'072;
  constexpr std::size_t kMaxScale = 16'383;
  const std::string text = cell_text(column, type, row);
  const bool negative = text.starts_with('-');
  if (const auto special = non_finite(text)) {
    const std::uint16_t sign =
        *special == "NaN" ? kNumericNan : (negative ? kNumericMinusInfinity : kNumericInfinity);
    return put_field<std::uint32_t, std::uint16_t, std::uint16_t>(out, 0, sign, 0);
  }
  const std::string_view number = std::string_view(text).substr(negative ? 1 : 0);
  const std::string_view whole = number.substr(0, number.find('.'));
  const std::string_view fraction = number.substr(std::min(whole.size() + 1, number.size()));
  if (whole.size() > kMaxWholeDigits || fraction.size() > kMaxScale)
    throw BadValue(text, "has too many digits for PostgreSQL");
  // Pad to whole base-10000 digits on both sides of the point. The server trims zeros.
  const auto padding = [](std::string_view part) {
    return std::string(-part.size() % kDecimalsPerDigit, '0');
  };
  const std::string digits =
      padding(whole).append(whole).append(fraction).append(padding(fraction));
  const std::size_t count = digits.size() / kDecimalsPerDigit;
  put(out, static_cast<std::int32_t>(8 + 2 * count));
  put(out, static_cast<std::uint16_t>(count));
  put(out, static_cast<std::int16_t>((whole.size() - 1) / kDecimalsPerDigit));
  put(out, negative ? kNumericNegative : kNumericPositive);
  put(out, static_cast<std::uint16_t>(fraction.size()));
  for (std::size_t at = 0; at < digits.size(); at += kDecimalsPerDigit) {
    put(out, static_cast<std::uint16_t>(
                 parse_integer(std::string_view(digits).substr(at, kDecimalsPerDigit))));
  }
}

// This many digits fit in 64 bits, even when padded to whole base-10000 digits.
constexpr int kShortDigits = 16;

void encode_short_numeric(Bytes& out, const ColumnView& column, const Type& type,
                          std::int64_t row) {
  const auto value = column.fixed<__int128_t>(row);
  const auto size = static_cast<__uint128_t>(value < 0 ? -value : value);
  // Only a damaged file gives a value beyond its type. The server then refuses it.
  if (size >= 10'000'000'000'000'000) return encode_numeric(out, column, type, row);
  auto rest = static_cast<std::uint64_t>(size);
  int places = type.scale;
  for (; places % kDecimalsPerDigit != 0; ++places) rest *= 10;
  std::array<std::uint16_t, 5> digits{};
  int count = 0;
  for (; rest != 0; rest /= 10'000) digits.at(count++) = static_cast<std::uint16_t>(rest % 10'000);
  put<std::int32_t>(out, 8 + 2 * count);
  put(out, static_cast<std::uint16_t>(count));
  put(out, static_cast<std::int16_t>(count - 1 - places / kDecimalsPerDigit));
  put(out, value < 0 ? kNumericNegative : kNumericPositive);
  put(out, static_cast<std::uint16_t>(type.scale));
  while (count > 0) put(out, digits.at(--count));
}

void encode_money(Bytes& out, const ColumnView& column, const Type& type, std::int64_t row) {
  const auto units = column.fixed<__int128_t>(row);
  if (units != static_cast<std::int64_t>(units))
    throw BadValue(cell_text(column, type, row), "does not fit in money");
  put_field(out, static_cast<std::int64_t>(units));
}

CopyEncoder::EncodeValue encoder_for(const WireColumn& column) {
  if (column.transport == Transport::kVerbatim) return encode_bytes;
  switch (column.type.kind) {
    case kBoolean: return encode_boolean;
    case kInteger:
    case kFloat:
      if (column.type.size == 16) return encode_fixed<std::int16_t>;
      return column.type.size == 32 ? encode_fixed<std::int32_t> : encode_fixed<std::int64_t>;
    case kDecimal:
      if (is_money(column.type)) return encode_money;
      return has_text_layout(column.type) || column.type.size > kShortDigits ? encode_numeric
                                                                             : encode_short_numeric;
    case kBinary: return encode_bytes;
    case kDate: return encode_datetime<std::int32_t, kEpochDays>;
    case kTime: return encode_fixed<std::int64_t>;
    case kTimestamp:
    case kTimestampTz: return encode_datetime<std::int64_t, kEpochMicros>;
    case kInterval: return encode_interval;
    case kUuid: return encode_uuid;
    case kGeometry: return encode_geometry;
    case kList:
    case kStruct: return encode_nested;
    default: return column.type.native.name == "jsonb" ? encode_jsonb : encode_text;
  }
}

}  // namespace

CopyEncoder::CopyEncoder(WireSchema columns) : columns_(std::move(columns)) {
  for (const WireColumn& column : columns_) encoders_.push_back(encoder_for(column));
}

RowCheck encoding_check(const WireSchema& columns) {
  std::vector<CopyEncoder::EncodeValue> encoders;
  for (const WireColumn& column : columns) encoders.push_back(encoder_for(column));
  return [columns, encoders](const arrow::RecordBatch& rows, std::int64_t first) {
    Bytes bytes;
    test_cells(rows, first, [&](std::size_t i, const ColumnView& cells, std::int64_t row) {
      bytes.clear();
      encoders[i](bytes, cells, columns[i].type, row);
    });
  };
}

void CopyEncoder::encode(const arrow::RecordBatch& batch,
                         const std::function<void(std::string_view)>& send) {
  constexpr std::size_t kPieceBytes = std::size_t{1} << 16;
  const std::vector<ColumnView> views = views_of(batch);

  for (std::int64_t row = 0; row < batch.num_rows(); ++row, ++rows_) {
    put(bytes_, static_cast<std::int16_t>(views.size()));
    std::size_t i = 0;
    try {
      for (; i < views.size(); ++i) {
        views[i].is_null(row) ? put<std::int32_t>(bytes_, -1)
                              : encoders_[i](bytes_, views[i], columns_[i].type, row);
      }
    } catch (const BadValue& cause) {
      throw BadRow(columns_[i].name, rows_, cause, cells_of(columns_, views, row));
    }
    if (bytes_.size() >= kPieceBytes || row + 1 == batch.num_rows()) {
      send(bytes_.view());
      bytes_.clear();
    }
  }
}

}  // namespace floodmark::postgres
