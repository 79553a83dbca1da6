#include "connectors/mongodb/read/filters.h"

#include "base/failure.h"
#include "data/value_order.h"

namespace floodmark::mongodb {
namespace {

constexpr std::int32_t kNanosPerMilli = 1'000'000;

Json special(const char* number) { return {{"$numberDouble", number}}; }

// A time is rounded down to a millisecond, and the operator is adjusted to match.
Json comparison(std::string op, const Value& value) {
  switch (value.kind()) {
    case ValueKind::kInteger: return {{op, {{"$numberLong", value.text()}}}};
    case ValueKind::kDecimal: return {{op, {{"$numberDecimal", value.text()}}}};
    case ValueKind::kFloat: return {{op, {{"$numberDouble", value.text()}}}};
    case ValueKind::kObjectId: return {{op, {{"$oid", value.text()}}}};
    case ValueKind::kText: return {{op, value.text()}};
    default: break;
  }
  const Instant instant = Instant::parse(value.text());
  if (instant.nanos % kNanosPerMilli != 0) {
    if (op == "$eq") return {{"$in", Json::array()}};
    op = op.starts_with("$gt") ? "$gt" : "$lte";
  }
  return {{op, date_json(instant)}};
}

Json any_of(const std::vector<Json>& filters) {
  return filters.size() == 1 ? filters[0] : Json{{"$or", filters}};
}

}  // namespace

Json all_of(const std::vector<Json>& filters) {
  Json parts = Json::array();
  std::ranges::copy_if(filters, std::back_inserter(parts),
                       [](const Json& filter) { return !filter.empty(); });
  if (parts.empty()) return Json::object();
  return parts.size() == 1 ? parts[0] : Json{{"$and", parts}};
}

Json filter_of(const CursorRange& range) {
  const std::string& field = range.cursor.expression;
  const Json unset = {nullptr, special("NaN"), special("Infinity"), special("-Infinity")};
  std::vector<Json> cases;
  if (range.window) {
    const auto& [expression, start, stop] = *range.window;
    Json limits = Json::object();
    if (start.value) limits.update(comparison(start.included ? "$gte" : "$gt", *start.value));
    if (stop.value) limits.update(comparison(stop.included ? "$lte" : "$lt", *stop.value));
    if (!start.value || !stop.value) limits["$nin"] = unset;
    cases.push_back({{field, limits}});
  }
  if (range.with_unset || cases.empty())
    cases.push_back({{field, {{"$in", range.with_unset ? unset : Json::array()}}}});
  return any_of(cases);
}

Json filter_of(const Scope& scope) {
  static const std::map<std::string, std::string> orders = {
      {"<", "$lt"}, {"<=", "$lte"}, {">", "$gt"}, {">=", "$gte"}};
  std::vector<Json> terms;
  for (const auto& [column, op, values] : scope) {
    const std::string& field = column.expression;
    std::vector<Json> cases;
    for (const Value& value : values) {
      const bool is_boolean = column.type.kind == kBoolean;
      const std::string name = orders.contains(op) ? orders.at(op) : "$eq";
      cases.push_back(
          {{field, is_boolean ? Json{{name, value.text() == "1"}} : comparison(name, value)}});
    }
    // As in SQL, NULL is not unequal to anything.
    const bool negated = op == "<>" || op == "NOT IN" || op == "IS NOT NULL";
    if (negated || values.empty()) cases.push_back({{field, nullptr}});
    terms.push_back(negated ? Json{{"$nor", cases}} : any_of(cases));
  }
  return all_of(terms);
}

Document field_in(std::string_view field, const Document& values) {
  Document filter;
  filter.add(field, Document().add_array("$in", values));
  return filter;
}

Json date_json(const Instant& instant) {
  const std::int64_t millis = instant.seconds * 1000 + instant.nanos / kNanosPerMilli;
  return {{"$date", {{"$numberLong", std::to_string(millis)}}}};
}

Json regex_json(const std::string& pattern) {
  return {{"$regularExpression", {{"pattern", pattern}, {"options", ""}}}};
}

std::string pattern_of_time(std::string_view example) {
  const std::size_t zone =
      std::min(example.find_first_not_of("0123456789:.", example.find(':')), example.size());
  // A short fraction sorts before its longer twin, unless a letter such as Z follows it.
  const bool has_free_fraction = zone == example.size() || example[zone] < '.';
  const std::size_t end = has_free_fraction ? std::min(example.find('.'), zone) : zone;
  std::string pattern = "^";
  for (const char each : example.substr(0, end))
    pattern += is_digit(each) ? "\\d" : fmt::format("[{}]", each);
  return fmt::format(R"({}{}\Q{}\E$)", pattern, has_free_fraction ? R"((\.\d+)?)" : "",
                     example.substr(zone));
}

Json parse_json(const std::string& text, std::string_view what) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    refuse("for MongoDB, {} must be JSON, with its names in double quotes: {}", what, error.what());
  }
}

}  // namespace floodmark::mongodb
