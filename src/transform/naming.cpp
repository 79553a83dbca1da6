#include "transform/naming.h"

#include <algorithm>
#include <map>

#include "base/failure.h"

namespace floodmark {
namespace {

constexpr std::string_view kOwnPrefix = "_floodmark_";

std::string_view without_own_prefix(std::string_view name) {
  return name.substr(lower(name).starts_with(kOwnPrefix) ? 1 : 0);
}

std::string obstacle_to(const std::string& name, const NameRules& rules) {
  if (without_own_prefix(name) != name)
    return "names that begin with _floodmark_ are floodmark's own";
  return rules.obstacle != nullptr ? rules.obstacle(name) : "";
}

}  // namespace

std::string snake_case(std::string_view name) {
  name = trim(name);
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const char before = i > 0 ? name[i - 1] : '_';
    const char after = i + 1 < name.size() ? name[i + 1] : '_';
    const bool starts_word = is_upper(name[i]) && (is_lower(before) || is_digit(before) ||
                                                   (is_upper(before) && is_lower(after)));
    if ((starts_word || !is_word_char(name[i])) && !result.ends_with('_')) result += '_';
    if (is_word_char(name[i])) result += name[i];
  }
  if (result.size() > 1 && result.ends_with('_') && !name.ends_with('_')) result.pop_back();
  if (result.empty() || is_digit(result[0])) result.insert(0, 1, '_');
  return lower(result);
}

Names destination_names(const Names& source, SchemaNaming naming, const NameRules& rules,
                        const Context& context, const std::map<std::string, std::string>& renamed) {
  Names names;
  std::map<std::string, std::string> taken;
  for (const std::string& original : source) {
    const std::string whole = renamed.contains(original)           ? renamed.at(original)
                              : naming == SchemaNaming::kSnakeCase ? snake_case(original)
                                                                   : original;
    const std::string& name = names.emplace_back(utf8_prefix(whole, rules.max_bytes));
    if (name.empty()) refuse("a column has no name. Give it one with --rename :NAME.");
    if (const std::string why = obstacle_to(name, rules); !why.empty()) {
      std::string plain = snake_case(without_own_prefix(name));
      std::ranges::replace_if(
          plain, [](char byte) { return static_cast<unsigned char>(byte) > 0x7F; }, '_');
      refuse("a column cannot be named \"{}\": {}. Give --rename {}, or leave it out.", name, why,
             enclose(fmt::format("{}:{}", original,
                                 obstacle_to(plain, rules).empty() ? plain : plain + "_"),
                     '"'));
    }
    const auto [other, is_new] = taken.emplace(rules.ignores_case ? lower(name) : name, original);
    if (!is_new) {
      refuse(
          "columns \"{}\" and \"{}\" would both be \"{}\" in the destination. Give one another "
          "name with --rename OLD:NEW, or leave it out.",
          other->second, original, name);
    }
    if (name != whole)
      context.warn(fmt::format("column \"{}\" is too long for the destination, and becomes \"{}\".",
                               whole, name));
  }
  return names;
}

}  // namespace floodmark
