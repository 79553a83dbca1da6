#include "connectors/delta/partition_values.h"

namespace floodmark::delta {
namespace {

std::string zoned(const std::string& text, const Column& column, const std::string& zone) {
  if (zone.empty())
    refuse(
        "the partition {}='{}' names no time zone, so its time depends on its writer's. Add that "
        "to "
        "the URI, as in ?timezone=UTC or ?timezone=America/Los_Angeles.",
        column.name, excerpt(text, 40));
  const auto clock = Instant::try_parse(text);
  if (!clock || zone == "UTC") return text;
  const auto info = std::chrono::locate_zone(zone)->get_info(
      std::chrono::local_seconds(std::chrono::seconds(clock->seconds)));
  if (info.result != std::chrono::local_info::unique)
    fail(ErrorKind::kData,
         "the partition {}='{}' is not exactly one time in {}, whose clocks changed then.",
         column.name, text, zone);
  return Instant{clock->seconds - info.first.offset.count(), clock->nanos}.text(true);
}

// delta-rs writes each byte as \u00XX. Spark writes the bytes themselves.
std::string unescaped(const std::string& text) {
  constexpr std::size_t kEscapeBytes = 6;
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); at += kEscapeBytes) {
    const std::string escape = text.substr(at, kEscapeBytes);
    if (escape.size() < kEscapeBytes || !escape.starts_with("\\u00") || hex_digit(escape[4]) < 0 ||
        hex_digit(escape[5]) < 0)
      return text;
    bytes += from_hex(escape.substr(4));
  }
  return bytes;
}

}  // namespace

void check_zone(const std::string& zone) {
  try {
    if (zone != "UTC") std::chrono::locate_zone(zone);
  } catch (const std::runtime_error&) {
    refuse("timezone takes a name such as UTC or Europe/Oslo, and '{}' is not known here.",
           excerpt(zone, 60));
  }
}

std::optional<std::string> partition_text(const Json& value, const Column& column,
                                          const std::string& zone, const std::string& writer) {
  if (value.is_null() || value == "") return std::nullopt;
  std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  if (column.type.kind == kBinary) return contains(writer, "parquet-mr") ? text : unescaped(text);
  if (column.type.kind != kTimestampTz || names_zone(text)) return text;
  // delta-rs leaves the zone out, and always means UTC.
  const bool is_delta_rs = contains(writer, "delta-rs") || contains(writer, "parquet-rs");
  return zoned(text, column, zone.empty() && is_delta_rs ? "UTC" : zone);
}

}  // namespace floodmark::delta
