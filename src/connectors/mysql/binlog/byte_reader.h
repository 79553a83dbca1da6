#pragma once

#include <ranges>

#include "base/failure.h"

namespace floodmark::mysql::binlog {

[[noreturn]] inline void fail_malformed(std::string_view what) {
  fail(ErrorKind::kSource, "the binlog has {}. To go on without it, reload with --full-refresh.",
       what);
}

// Takes fields from the front of an event. Throws Error if that is too short.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : bytes_(bytes) {}

  std::string_view take(std::uint64_t count) {
    if (count > bytes_.size()) fail_malformed("an event that is cut short");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  // The lowest byte comes first. A number has at most eight.
  std::uint64_t number(std::size_t width) {
    std::uint64_t value = 0;
    for (const char byte : take(width) | std::views::reverse)
      value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  std::uint64_t big_endian(std::size_t width) {
    std::uint64_t value = 0;
    for (const char byte : take(width)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  std::int64_t signed_number(std::size_t width) {
    const std::size_t unused = 64 - 8 * width;
    return static_cast<std::int64_t>(number(width) << unused) >> unused;
  }

  // The protocol's length-encoded integer.
  std::uint64_t packed() {
    const std::uint64_t first = number(1);
    if (first < 252) return first;
    return number(first == 252 ? 2 : (first == 253 ? 3 : 8));
  }

  std::string_view rest() const { return bytes_; }

 private:
  std::string_view bytes_;
};

}  // namespace floodmark::mysql::binlog
