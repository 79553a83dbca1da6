#include "web/spelling.h"

#include "data/json_value.h"
#include "data/number_text.h"
#include "data/value_order.h"

namespace floodmark::web {
namespace {

constexpr std::size_t kDateLength = 10;

std::size_t zone_start(std::string_view time) {
  return std::min(time.find_first_not_of("0123456789:.", kDateLength + 1), time.size());
}

std::string time_like(Instant time, const std::string& model) {
  const std::string zone = model.substr(zone_start(model));
  time.seconds -= Instant::try_parse("1970-01-01 00:00:00" + zone).value_or(Instant{}).seconds;
  std::string text = fmt::format("{}.{:09}", Instant{time.seconds}.text(false), time.nanos);
  if (model.size() > kDateLength) text[kDateLength] = model[kDateLength];
  text.resize(zone_start(model), '0');
  return text + zone;
}

}  // namespace

std::string spelling_of(const JsonText& example) {
  if (!example.is_string()) return "0";
  std::string text = example.text();
  if (Decimal::try_parse(text) || !Instant::try_parse(text)) return "\"\"";
  std::replace_if(text.begin(), text.begin() + static_cast<std::ptrdiff_t>(zone_start(text)),
                  is_digit, '0');
  return '"' + text + '"';
}

JsonText spelled(const Value& value, const std::string& spelling) {
  if (is_numeric(value.kind()) && !spelling.starts_with('"')) return JsonText::parse(value.text());
  std::string model = spelling.empty() ? "" : JsonText::parse(spelling).text();
  if (model.size() < kDateLength)
    model = value.kind() == ValueKind::kDate ? "0000-00-00" : "0000-00-00T00:00:00Z";
  std::string json;
  append_json_string(json, is_temporal(value.kind())
                               ? time_like(Instant::parse(value.text()), model)
                               : value.text());
  return JsonText::parse(json);
}

Value widened(const Value& value, const std::string& spelling, bool upwards) {
  constexpr std::size_t kWithSeconds = 21;
  if (value.kind() == ValueKind::kText) return value;
  const bool has_seconds = spelling.size() >= kWithSeconds ||
                           (spelling.size() < kDateLength && value.kind() != ValueKind::kDate);
  const Step step = is_numeric(value.kind())
                        ? Step(1)
                        : Step(std::chrono::seconds(has_seconds ? 1 : kSecondsPerDay));
  const Value exact = value.kind() == ValueKind::kDate && has_seconds
                          ? Value::parse(ValueKind::kTimestampTz, value.text())
                          : value;
  return (upwards ? plus(exact, step) : minus(exact, step)).value_or(exact);
}

Value value_of(const std::string& text) {
  if (Decimal::try_parse(text)) return Value::parse(ValueKind::kDecimal, text);
  if (!Instant::try_parse(text)) return Value::parse(ValueKind::kText, text);
  return Value::parse(text.size() == kDateLength ? ValueKind::kDate : ValueKind::kTimestampTz,
                      text);
}

}  // namespace floodmark::web
