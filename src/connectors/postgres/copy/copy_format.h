// These constants define binary COPY, in which all numbers are big-endian.
#pragma once

#include <arrow/util/endian.h>

#include <cstdint>
#include <string_view>

namespace floodmark::postgres {

// The header is the signature, with no flags and no extension.
inline constexpr std::string_view kCopyHeader{"PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19};
inline constexpr std::string_view kCopyTrailer{"\377\377", 2};

// PostgreSQL counts from 2000-01-01.
inline constexpr std::int32_t kEpochDays = 10'957;
inline constexpr std::int64_t kEpochMicros = 946'684'800'000'000;

// A numeric is a count of base-10000 digits, the weight of the first, one of these signs, the
// decimal digits to show after the point, and the digits.
inline constexpr std::uint16_t kNumericPositive = 0x0000;
inline constexpr std::uint16_t kNumericNegative = 0x4000;
inline constexpr std::uint16_t kNumericNan = 0xC000;
inline constexpr std::uint16_t kNumericInfinity = 0xD000;
inline constexpr std::uint16_t kNumericMinusInfinity = 0xF000;
inline constexpr int kDecimalsPerDigit = 4;

inline constexpr char kJsonbVersion = 1;

}  // namespace floodmark::postgres
