#include "connectors/rest/setting.h"

#include "base/file.h"
#include "base/uri.h"
#include "data/number_text.h"
#include "read/yaml_document.h"

namespace floodmark::rest {
namespace {

using Kind = JsonValue::Kind;

Kind kind_of(const YAML::Node& scalar) {
  const std::string& text = scalar.Scalar();
  if (scalar.Tag() != "?") return Kind::kString;
  if (contains(Names{"true", "false"}, lower(text))) return Kind::kTruth;
  // 007 and +1 are not JSON's numbers, and are sent as they are.
  const std::string_view digits = std::string_view(text).substr(text.starts_with('-') ? 1 : 0);
  const bool is_number = Decimal::try_parse(text) && is_digit(digits[0]) &&
                         is_digit(digits.back()) &&
                         !(digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]));
  return is_number ? Kind::kNumber : Kind::kString;
}

class Converter {
 public:
  explicit Converter(std::string path) : path_(std::move(path)) {}

  // `at` has the line: a member's key, or else the value.
  Setting convert(const YAML::Node& node, const YAML::Node& at, const std::string& name,
                  int depth) {
    constexpr int kMostDepth = 64;
    constexpr int kMostValues = 100'000;
    Setting setting{.name = name,
                    .place = fmt::format("{}, line {}", path_, std::max(at.Mark().line, 0) + 1)};
    if (depth > kMostDepth || ++values_ > kMostValues)
      setting.refuse(
          "with its aliases, the file has over 100,000 values, or is nested over 64 deep.");
    if (node.IsScalar()) {
      setting.kind = kind_of(node);
      setting.written = setting.kind == Kind::kTruth ? lower(node.Scalar()) : node.Scalar();
    } else if (node.IsSequence()) {
      setting.kind = Kind::kArray;
      for (const YAML::Node& item : node)
        setting.items.push_back(convert(item, item, name, depth + 1));
    } else if (node.IsMap()) {
      setting.kind = Kind::kObject;
      add_members(setting, node, depth);
    }
    return setting;
  }

 private:
  void add_members(Setting& map, const YAML::Node& node, int depth) {
    std::set<std::string> keys;
    std::vector<Setting> merged;
    for (const auto& entry : node) {
      Setting member = convert(entry.second, entry.first, entry.first.Scalar(), depth + 1);
      if (!entry.first.IsScalar()) member.refuse("a value that begins with {{ must be in quotes.");
      if (!keys.insert(member.name).second)
        member.refuse("the key {} is there twice.", excerpt(member.name, 60));
      if (member.name == "<<") {
        merged = member.is_list() ? member.items : std::vector{member};
      } else {
        map.items.push_back(std::move(member));
      }
    }
    for (const Setting& other : merged) map.items = other.overlaid(map).items;
  }

  std::string path_;
  int values_ = 0;
};

}  // namespace

Setting Setting::read(const std::string& path) {
  constexpr std::uintmax_t kMostBytes = 4 << 20;
  std::error_code error;
  if (const auto size = std::filesystem::file_size(path, error); error || size > kMostBytes)
    floodmark::refuse("cannot read {}: {}.", path, error ? error.message() : "it is over 4 MB");
  try {
    const YAML::Node document = only_document(read_file(path).value_or(""));
    return Converter(path).convert(document, document, "the file", 0);
  } catch (const YAML::Exception& cause) {
    floodmark::refuse("{}, line {}: this is not valid YAML or JSON.", path, cause.mark.line + 1);
  }
}

bool Setting::has(std::string_view key) const {
  return is_map() && std::ranges::find(items, key, &Setting::name) != items.end();
}

const Setting& Setting::operator[](std::string_view key) const {
  static const Setting none;
  return has(key) ? *std::ranges::find(items, key, &Setting::name) : none;
}

const Setting& Setting::required(std::string_view key) const {
  if ((*this)[key].is_null()) refuse("{} needs the key {}.", name, key);
  return (*this)[key];
}

Setting Setting::overlaid(const Setting& map) const {
  if (is_null() || map.is_null()) return is_null() ? map : *this;
  for (const Setting* each : {this, &map}) {
    if (!each->is_map()) each->refuse("{} takes keys with values.", each->name);
  }
  Setting result = map;
  std::ranges::copy_if(items, std::back_inserter(result.items),
                       [&map](const Setting& own) { return !map.has(own.name); });
  return result;
}

void Setting::allow(const Names& keys) const {
  if (!is_null() && !is_map()) refuse("{} takes keys with values.", name);
  for (const Setting& item : items) {
    if (!contains(keys, item.name))
      item.refuse("floodmark does not support the key {} in {}.{}", excerpt(item.name, 60), name,
                  suggestion(item.name, keys));
  }
}

std::string Setting::text(const std::string& otherwise) const {
  if (is_map() || is_list()) refuse("{} takes one value.", name);
  return is_null() ? otherwise : expand_variables(written, place + ": " + name);
}

Names Setting::texts() const {
  if (!is_list()) return is_null() ? Names{} : Names{text()};
  Names all;
  for (const Setting& item : items) all.push_back(item.text());
  return all;
}

std::optional<std::int64_t> Setting::integer() const {
  const auto number = try_parse_integer(text());
  if (!is_null() && !(number >= 0 && number < (std::int64_t{1} << 53)))
    refuse("{} takes a whole number, 0 or more.", name);
  return number;
}

bool Setting::truth(bool otherwise) const {
  return is_null() ? otherwise : choice({"false", "true"}) == 1;
}

web::JsonText Setting::json() const {
  const std::string value = text();
  std::string json;
  append_json_string(json, value);
  return is_null() ? web::JsonText() : web::JsonText::parse(kind == Kind::kString ? json : value);
}

std::optional<web::JsonPath> Setting::path() const {
  const std::string given = text();
  try {
    return is_null() ? std::nullopt : std::optional(web::JsonPath::parse(given));
  } catch (const Error& error) {
    refuse("{}", error.what());
  }
}

std::size_t Setting::choice(const Names& choices) const {
  const auto found = std::ranges::find(choices, text());
  if (found == choices.end()) refuse("{} takes one of {}.", name, join(choices));
  return found - choices.begin();
}

Names Setting::variables() const {
  Names values;
  for (auto at = written.find("${"); at != std::string::npos; at = written.find("${", at + 1)) {
    const std::string variable = written.substr(at + 2, written.find('}', at) - at - 2);
    if (const char* value = std::getenv(variable.c_str())) values.emplace_back(value);
  }
  for (const Setting& item : items) std::ranges::move(item.variables(), std::back_inserter(values));
  return values;
}

}  // namespace floodmark::rest
