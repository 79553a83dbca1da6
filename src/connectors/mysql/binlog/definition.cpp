#include "connectors/mysql/binlog/definition.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark::mysql::binlog {
namespace {

// Each list is in order of size.
const std::array<Names, 3>& growing_types() {
  static const std::array<Names, 3> lists = {
      Names{"tinyint", "smallint", "mediumint", "int", "bigint"},
      Names{"varchar", "text", "mediumtext", "longtext"},
      Names{"varbinary", "blob", "mediumblob", "longblob"}};
  return lists;
}

bool keeps_values(const DeclaredColumn& was, const DeclaredColumn& is) {
  return was.name == is.name && was.charset == is.charset && was.expression == is.expression &&
         (is.is_nullable || !was.is_nullable) && (was.counts || !is.counts) &&
         is_widening(DeclaredType::parse(was.type), DeclaredType::parse(is.type));
}

}  // namespace

bool is_widening(const DeclaredType& was, const DeclaredType& is) {
  if (was.is_unsigned != is.is_unsigned || was.is_zero_filled != is.is_zero_filled) return false;
  if (was.base != is.base)
    return std::ranges::any_of(growing_types(), [&](const Names& list) {
      return std::find(std::ranges::find(list, was.base), list.end(), is.base) != list.end();
    });
  if (is.base == "enum" || is.base == "set")
    return std::ranges::mismatch(was.arguments, is.arguments).in1 == was.arguments.end();
  const bool can_grow = is.base.starts_with("var") || is.base == "char" ||
                        (is.base == "decimal" && !is.is_zero_filled);
  return was == is || (can_grow && was.size(0) <= is.size(0) && was.size(1) == is.size(1));
}

DeclaredType DeclaredType::take(Words& words) {
  static const std::map<std::string, std::string> synonyms = {
      {"integer", "int"}, {"bool", "tinyint"}, {"boolean", "tinyint"}, {"numeric", "decimal"}};
  DeclaredType type{lower(words.take().text)};
  if (synonyms.contains(type.base)) type.base = synonyms.at(type.base);
  words.skip("PRECISION");
  for (const Words& item : words.take_bracket().items()) type.arguments.push_back(item.peek().text);
  const bool is_timed = type.base.starts_with("time") || type.base == "datetime";
  if (type.family() == Family::kWhole || type.base == "year" || (is_timed && type.size(0) == 0))
    type.arguments.clear();
  // A statement may leave out the default size.
  if (type.arguments.empty() && contains(Names{"char", "binary", "bit", "decimal"}, type.base))
    type.arguments = {type.base == "decimal" ? "10" : "1"};
  if (type.base == "decimal") type.arguments.resize(2, "0");
  while (words.peek().is_any("SIGNED UNSIGNED ZEROFILL")) {
    type.is_zero_filled = type.is_zero_filled || words.peek().is("ZEROFILL");
    type.is_unsigned = !words.take().is("SIGNED");
  }
  return type;
}

DeclaredType DeclaredType::parse(const std::string& text) {
  const std::vector<Word> all = words_of(text);
  Words words(all);
  return take(words);
}

Family DeclaredType::family() const {
  using enum Family;
  static const std::map<std::string, Family> families = {
      {"year", kYear},          {"bit", kBits},
      {"enum", kOneLabel},      {"set", kLabels},
      {"float", kSingle},       {"double", kDouble},
      {"decimal", kFixedPoint}, {"date", kDay},
      {"time", kClock},         {"datetime", kDayAndClock},
      {"timestamp", kInstant},  {"json", kBinaryJson}};
  constexpr std::array<std::string_view, 13> kStringEndings = {
      "char",    "text",       "binary", "blob", "geometry", "point", "linestring",
      "polygon", "collection", "vector", "uuid", "inet4",    "inet6"};
  if (families.contains(base)) return families.at(base);
  if (contains(growing_types()[0], base)) return kWhole;
  return std::ranges::any_of(kStringEndings,
                             [this](std::string_view end) { return base.ends_with(end); })
             ? kString
             : kUnknown;
}

int DeclaredType::size(std::size_t argument) const {
  return argument < arguments.size()
             ? static_cast<int>(try_parse_integer(arguments[argument]).value_or(0))
             : 0;
}

const DeclaredColumn* Definition::find(std::string_view name) const {
  const auto found = std::ranges::find_if(columns, [name](const DeclaredColumn& column) {
    return equal_ignoring_case(column.name, name);
  });
  return found != columns.end() ? &*found : nullptr;
}

std::string Definition::text() const {
  using Json = nlohmann::json;
  Json all = Json::array();
  for (const DeclaredColumn& each : columns)
    all.push_back({each.name, each.type, each.charset, each.expression, each.is_nullable,
                   each.counts, each.is_filled});
  return Json::array({all, hashes, unique, charset, created, has_unsteady_column})
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

Definition Definition::parse(const std::string& text) {
  try {
    const auto json = nlohmann::json::parse(text);
    Definition found{{}, json.at(1), json.at(2), json.at(3), json.at(4), json.at(5)};
    for (const auto& each : json.at(0))
      found.columns.push_back(
          {each.at(0), each.at(1), each.at(2), each.at(3), each.at(4), each.at(5), each.at(6)});
    return found;
  } catch (const nlohmann::json::exception&) {
    fail_damaged_place();
  }
}

Drift drift_between(const Definition& former, const Definition& now) {
  Drift drift{.is_reshaped = former != now};
  const DeclaredColumn* previous = nullptr;
  for (const DeclaredColumn& column : now.columns) {
    const DeclaredColumn* was = former.find(column.name);
    if (was == nullptr) {
      drift.new_columns.push_back(column.name);
      if (column.is_filled) drift.filled_columns.push_back(column.name);
    } else if (!keeps_values(*was, column) || (previous != nullptr && was < previous)) {
      return {.gap = fmt::format("column \"{}\" was redefined", column.name),
              .is_logged_throughout = false};
    } else {
      previous = was;
    }
  }
  return drift;
}

}  // namespace floodmark::mysql::binlog
