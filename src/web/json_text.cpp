#include "web/json_text.h"

#include <simdjson.h>

#include "base/failure.h"
#include "data/json_value.h"
#include "data/number_text.h"

namespace floodmark::web {
namespace {

namespace ondemand = simdjson::ondemand;

ondemand::document iterate(std::string_view padded) {
  thread_local ondemand::parser parser;
  return parser.iterate(padded.data(), padded.size(), padded.size() + simdjson::SIMDJSON_PADDING);
}

// The parser checks only what is visited.
void visit_all(ondemand::value value, int depth) {
  if (depth > kMaxJsonDepth) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
  const std::string_view token = trim(value.raw_json_token());
  if (token.starts_with('{')) {
    for (ondemand::field member : value.get_object()) {
      member.unescaped_key().value();
      visit_all(member.value(), depth + 1);
    }
  } else if (token.starts_with('[')) {
    for (ondemand::value item : value.get_array()) visit_all(item, depth + 1);
  } else if (token.starts_with('"')) {
    value.get_string().value();
  } else if (!non_finite(token) && token != "true" && token != "false" && token != "null" &&
             (token.empty() ||
              token.find_first_not_of("+-.0123456789eE") != std::string_view::npos)) {
    throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
  }
}

}  // namespace

JsonText JsonText::parse(std::string_view json) {
  if (json.starts_with("\xEF\xBB\xBF")) json.remove_prefix(3);
  // simdjson treats a scalar as an ordinary value only inside brackets.
  const auto whole = std::make_shared<std::string>();
  whole->reserve(json.size() + 2 + simdjson::SIMDJSON_PADDING);
  const std::size_t size = whole->append("[").append(json).append("]").size();
  whole->append(simdjson::SIMDJSON_PADDING, ' ');
  std::size_t values = 0;
  try {
    ondemand::document document = iterate({whole->data(), size});
    for (ondemand::value value : document.get_array()) {
      visit_all(value, 0);
      ++values;
    }
    if (!document.at_end()) values = 0;
  } catch (const simdjson::simdjson_error&) {
    values = 0;
  }
  std::size_t length = 0;
  if (values != 1 ||
      simdjson::minify(json.data(), json.size(), whole->data(), length) != simdjson::SUCCESS)
    throw BadValue("it is not valid JSON");
  return {whole, {whole->data(), length}};
}

std::string JsonText::text() const {
  if (!is_string()) return is_null() ? "" : std::string(json_);
  return contains(json_, "\\") ? JsonValue::parse(json_).text
                               : std::string(json_.substr(1, json_.size() - 2));
}

std::vector<std::pair<std::string, JsonText>> JsonText::members() const {
  std::vector<std::pair<std::string, JsonText>> found;
  if (!is_object()) return found;
  ondemand::document document = iterate(json_);
  for (ondemand::field member : document.get_object()) {
    std::string name(member.unescaped_key().value());
    found.emplace_back(std::move(name), JsonText(whole_, member.value().raw_json().value()));
  }
  return found;
}

std::vector<JsonText> JsonText::elements() const {
  std::vector<JsonText> found;
  if (!is_array()) return found;
  ondemand::document document = iterate(json_);
  for (ondemand::value item : document.get_array())
    found.push_back({whole_, item.raw_json().value()});
  return found;
}

JsonText JsonText::operator[](std::string_view name) const {
  if (!is_object()) return {};
  ondemand::document document = iterate(json_);
  for (ondemand::field member : document.get_object()) {
    if (member.unescaped_key().value() == name) return {whole_, member.value().raw_json().value()};
  }
  return {};
}

JsonPath::JsonPath(const Names& names)
    : steps_(names.begin(), names.end()), text_(names.empty() ? "$" : join(names, ".")) {}

JsonPath JsonPath::parse(std::string_view text) {
  JsonPath path;
  path.text_ = text;
  const auto check = [&path](bool holds) {
    if (!holds)
      refuse("floodmark's JSONPath has names, indexes and *, as in data[*].node, and not {}.",
             excerpt(path.text_, 80));
  };
  if (text == "$" || text.starts_with("$.") || text.starts_with("$[")) text.remove_prefix(1);
  while (!text.empty()) {
    if (text[0] == '.') text.remove_prefix(1);
    const bool in_brackets = text.starts_with('[');
    if (in_brackets) text.remove_prefix(1);
    const bool is_quoted = text.starts_with('\'') || text.starts_with('"');
    const std::size_t end = is_quoted ? text.find(text[0], 1) : text.find_first_of(".[]");
    check(!text.empty() && end != 0 && !(is_quoted && end == std::string_view::npos));
    const std::string step(is_quoted ? text.substr(1, end - 1) : text.substr(0, end));
    text.remove_prefix(is_quoted ? end + 1 : step.size());
    check(text.starts_with(']') == in_brackets &&
          (is_quoted || step.find_first_of("?:(),|") == std::string::npos));
    if (in_brackets) text.remove_prefix(1);
    const auto index = in_brackets && !is_quoted ? try_parse_integer(step) : std::nullopt;
    if (step == "*" && !is_quoted) {
      path.steps_.emplace_back(Every{});
    } else {
      index ? path.steps_.emplace_back(*index) : path.steps_.emplace_back(step);
    }
  }
  return path;
}

std::optional<std::vector<JsonText>> JsonPath::find_all(const JsonText& root) const {
  std::vector<JsonText> values = {root};
  for (const auto& step : steps_) {
    std::vector<JsonText> inner;
    bool has_step = values.empty();
    for (const JsonText& value : values) {
      if (const auto* name = std::get_if<std::string>(&step)) {
        if (JsonText member = value[*name]; member.is_present()) inner.push_back(std::move(member));
        continue;
      }
      const std::vector<JsonText> items = value.elements();
      has_step = has_step || value.is_array() || value.is_null() || value.json() == "{}";
      if (const auto* index = std::get_if<std::int64_t>(&step)) {
        const std::int64_t at = *index < 0 ? *index + std::ssize(items) : *index;
        if (at >= 0 && at < std::ssize(items)) inner.push_back(items[at]);
        continue;
      }
      inner.insert(inner.end(), items.begin(), items.end());
      for (const auto& [name, member] : value.members()) inner.push_back(member);
    }
    if (inner.empty() && !has_step) return std::nullopt;
    values = std::move(inner);
  }
  return values;
}

JsonText JsonPath::find(const JsonText& root) const {
  const auto all = find_all(root);
  return all && !all->empty() ? all->front() : JsonText();
}

std::optional<JsonPath> JsonPath::fan() const {
  const auto star = std::ranges::find_if(
      steps_, [](const auto& step) { return std::holds_alternative<Every>(step); });
  if (steps_.end() - star < 2) return std::nullopt;
  JsonPath outer;
  outer.steps_.assign(steps_.begin(), star + 1);
  return outer;
}

Names JsonPath::names() const {
  Names names;
  for (const auto& step : steps_) {
    if (!std::holds_alternative<std::string>(step)) return {};
    names.push_back(std::get<std::string>(step));
  }
  return names;
}

void add_member(std::string& object, std::string_view name, std::string_view json) {
  object.pop_back();
  if (object.size() > 1) object += ',';
  append_json_string(object, name);
  object.append(":").append(json) += '}';
}

}  // namespace floodmark::web
