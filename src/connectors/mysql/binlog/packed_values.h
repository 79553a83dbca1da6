// Decodes the forms in which MySQL stores decimals, times and addresses.
#pragma once

#include <cstdint>
#include <string>

namespace floodmark::mysql::binlog {

// Throws Error for digits that no DECIMAL has.
std::size_t decimal_bytes(int precision, int scale);
// Prints `scale` digits after the point.
void append_decimal(std::string& text, std::string_view bytes, int precision, int scale);

// A date, a time or both. It may be a zero date, or a time of many hours.
struct TimeParts {
  bool is_negative = false;
  unsigned year = 0;
  unsigned month = 0;
  unsigned day = 0;
  unsigned hour = 0;
  unsigned minute = 0;
  unsigned second = 0;
  unsigned micros = 0;
};

// These take a column's bytes, whose length tells the digits of the fraction.
TimeParts date_in(std::string_view bytes);
TimeParts time_in(std::string_view bytes);
TimeParts datetime_in(std::string_view bytes);
TimeParts timestamp_in(std::string_view bytes);  // In UTC.
// These take the server's 64-bit form, which JSON values have.
TimeParts unpack_time(std::int64_t packed);
TimeParts unpack_datetime(std::int64_t packed);

// Prints the 16 bytes of a server's id, or of MariaDB's UUID.
std::string uuid_text(std::string_view bytes);

// Prints the 4 or 16 bytes of MariaDB's INET4 or INET6 as the server does.
std::string address_text(std::string_view bytes);

}  // namespace floodmark::mysql::binlog
