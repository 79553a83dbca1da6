// Cursor values, and the distances between them.
//
//   Value id = 50;
//   Value day = Value::parse(ValueKind::kDate, "2025-03-01");
//   Step hour = std::chrono::hours(1);
//
// Value and Step are immutable, so threads may share them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace floodmark {

enum class ValueKind : std::uint8_t {
  kInteger,
  kDecimal,
  kFloat,
  kDate,
  kTimestamp,    // Without a zone.
  kTimestampTz,  // An instant, held in UTC.
  kText,
  kOffsets,   // A JSON object of integers, such as a topic's partitions and offsets.
  kFileList,  // A JSON array of paths.
  kFileTime,  // A file's modification time, as an instant.
  kObjectId,  // MongoDB's, as 24 hex digits. The first 8 are a time, so its steps are durations.
  kUuidV7,    // A UUID of version 7. Its first 12 hex digits are a time, so its steps are durations
              // too.
};

// Returns "integer", "decimal", "float", "date", "timestamp", "timestamptz", "text", and so on.
std::string_view to_string(ValueKind kind);
ValueKind parse_value_kind(std::string_view name);

// A finite, exact value: a kind, and its canonical text.
class Value {
 public:
  Value(std::int64_t integer);

  // Takes ISO 8601 for times; one with no zone counts as UTC. Throws Error (kData) unless the
  // text is exactly a finite value of this kind.
  static Value parse(ValueKind kind, std::string_view text);

  ValueKind kind() const { return kind_; }
  const std::string& text() const { return text_; }

  bool operator==(const Value&) const = default;

 private:
  Value(ValueKind kind, std::string text);

  ValueKind kind_;
  std::string text_;
};

// A distance along a cursor: a number for numeric cursors, a duration for dates and times.
class Step {
 public:
  Step(std::int64_t number);

  template <typename Rep, typename Period>
  Step(std::chrono::duration<Rep, Period> duration)
      : Step(of_duration(std::chrono::duration_cast<std::chrono::microseconds>(duration))) {}

  // "1000", "0.5", or a whole number of us, ms, s, m, h, d or w. Throws Error (kRefused).
  static Step parse(std::string_view text);

  bool is_duration() const { return is_duration_; }
  // The number, or the duration in microseconds.
  const std::string& amount() const { return amount_; }

 private:
  Step(std::string amount, bool is_duration);
  static Step of_duration(std::chrono::microseconds duration);

  std::string amount_;
  bool is_duration_;
};

}  // namespace floodmark
