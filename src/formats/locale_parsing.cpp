#include "formats/locale_parsing.h"

#include <fmt/compile.h>

#include "data/number_text.h"

namespace floodmark::files {
namespace {

inline std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool take(std::string_view& text, char start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(1);
  return true;
}

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

// The last two are spaces that do not break.
constexpr std::array<std::string_view, 7> kGroupMarks = {",",      ".",      " ",     "'",
                                                         "\u2019", "\u00A0", "\u202F"};

// Takes groups of three digits, or of two and then three, as in India.
bool take_groups(std::string_view& text, char point, LocaleNumber& number) {
  if (text.empty() || text[0] == point || number.whole_digits == 0 || number.whole_digits > 3)
    return true;
  const auto* mark = std::ranges::find_if(
      kGroupMarks, [text](std::string_view each) { return text.starts_with(each); });
  if (mark == kGroupMarks.end()) return true;
  number.group = text[0];
  bool is_indian = number.group == ',' && number.whole_digits <= 2;
  std::size_t digits = 0;
  while (take(text, *mark)) {
    digits = take_digits(text).size();
    if (digits != 3 && (digits != 2 || !is_indian)) return false;
    is_indian = is_indian && digits == 2;
    number.whole_digits += static_cast<int>(digits);
  }
  return digits == 3 && number.whole[0] != '0';
}

// A date part is a number, or a month's English name.
struct DatePart {
  int value = 0;
  std::size_t digits = 0;  // A name has 0.
};

std::optional<DatePart> take_date_part(std::string_view& text) {
  constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  if (const std::string_view digits = take_digits(text); !digits.empty()) {
    if (digits.size() > 4) return std::nullopt;
    take(text, "st") || take(text, "nd") || take(text, "rd") || take(text, "th");
    return DatePart{static_cast<int>(parse_integer(digits)), digits.size()};
  }
  std::size_t letters = 0;
  while (letters < text.size() && (is_lower(text[letters]) || is_upper(text[letters]))) ++letters;
  const std::string word = lower(text.substr(0, letters));
  const auto* month = std::ranges::find_if(
      kMonths, [&word](std::string_view name) { return name.starts_with(word); });
  if (letters < 3 || month == kMonths.end()) return std::nullopt;
  text.remove_prefix(letters);
  return DatePart{static_cast<int>(month - kMonths.begin()) + 1};
}

std::string_view take_date_separator(std::string_view& text) {
  const std::string_view separator = text.substr(0, text.find_first_not_of("/.-, "));
  text.remove_prefix(separator.size());
  return separator;
}

// Rewrites the time that follows a date as ISO 8601.
std::optional<std::string> iso_clock(std::string_view text) {
  if (text.empty()) return "";
  if (!take(text, ", ") && !take(text, " ") && !take(text, "T")) return std::nullopt;
  const std::string_view digits = take_digits(text);
  if (digits.empty() || digits.size() > 2) return std::nullopt;
  auto hour = parse_integer(digits);
  std::string rest = replace_all(replace_all(text, ",", "."), " GMT", " UTC");
  if (const std::string half =
          lower(rest.substr(rest.size() - std::min<std::size_t>(rest.size(), 2)));
      half == "am" || half == "pm") {
    if (hour < 1 || hour > 12) return std::nullopt;
    hour = hour % 12 + (half == "pm" ? 12 : 0);
    rest.erase(rest.find_last_of("0123456789") + 1);
  }
  return fmt::format(FMT_COMPILE(" {:02}{}"), hour, rest);
}

}  // namespace

std::string LocaleNumber::plain() const {
  std::string text = negative ? "-" : "";
  std::ranges::copy_if(whole, std::back_inserter(text), is_digit);
  if (!fraction.empty()) text.append(".").append(fraction);
  return text.append(exponent);
}

std::optional<LocaleNumber> scan_number(std::string_view text, char point) {
  LocaleNumber number{.negative = take(text, '-') || take(text, "\u2212")};
  if (!number.negative) take(text, '+');
  number.whole = text;
  number.whole_digits = static_cast<int>(take_digits(text).size());
  if (!take_groups(text, point, number)) return std::nullopt;
  number.whole.remove_suffix(text.size());
  if (take(text, point)) {
    number.fraction = take_digits(text);
    if (number.fraction.empty()) return std::nullopt;
  }
  if (number.whole.empty() && number.fraction.empty()) return std::nullopt;
  number.exponent = text;
  if (take(text, 'e') || take(text, 'E')) {
    take(text, '-') || take(text, '+');
    if (const std::size_t digits = take_digits(text).size(); digits == 0 || digits > 3)
      return std::nullopt;
  }
  return text.empty() ? std::optional(number) : std::nullopt;
}

std::optional<LocaleNumber> scan_amount(std::string_view text, char point) {
  const bool in_brackets = text.starts_with('(') && text.ends_with(')');
  if (!in_brackets && !text.ends_with('-')) return scan_number(text, point);
  text = text.substr(in_brackets ? 1 : 0, text.size() - (in_brackets ? 2 : 1));
  auto number = !text.empty() && is_digit(text[0]) ? scan_number(text, point) : std::nullopt;
  if (number) number->negative = number->has_ledger_sign = true;
  return number;
}

std::string_view currency_in(std::string_view text) {
  constexpr std::array<std::string_view, 5> kSigns = {"$", "€", "£", "¥", "₹"};
  for (const std::string_view sign : kSigns) {
    const auto at = text.find(sign);
    if (at != std::string_view::npos && (std::ranges::none_of(text.substr(0, at), is_digit) ||
                                         std::ranges::none_of(text.substr(at), is_digit)))
      return sign;
  }
  return {};
}

std::string without_currency(std::string_view text, std::string_view sign) {
  const auto at = text.find(sign);
  if (at == std::string_view::npos) return std::string(text);
  std::string_view before = text.substr(0, at);
  std::string_view after = text.substr(at + sign.size());
  for (const std::string_view space : {" ", "\u00A0", "\u202F"}) {
    if (before.ends_with(space)) before.remove_suffix(space.size());
    take(after, space);
  }
  return std::string(before).append(after);
}

bool is_placeholder(std::string_view text) {
  constexpr std::array<std::string_view, 16> kWords = {
      "null", "\\N",  "na",    "n/a",     "none",   "nil",   "-",       "--",
      "?",    "#n/a", "#ref!", "#div/0!", "#name?", "#num!", "#value!", "#null!"};
  return std::ranges::any_of(
      kWords, [text](std::string_view each) { return equal_ignoring_case(text, each); });
}

std::optional<LocaleTime> scan_iso_time(std::string_view text) {
  constexpr std::size_t kDateBytes = 10;
  const auto instant =
      text.size() >= kDateBytes && text[4] == '-' ? Instant::try_parse(text) : std::nullopt;
  if (!instant) return std::nullopt;
  const std::string_view clock = text.substr(kDateBytes);
  return LocaleTime{.readings = {instant, instant},
                    .has_time = contains(clock, ":"),
                    .has_zone = names_zone(clock),
                    .is_iso = true};
}

std::optional<LocaleTime> scan_time(std::string_view text) {
  if (const auto iso = scan_iso_time(text)) return iso;
  const auto a = take_date_part(text);
  const std::string_view separator = take_date_separator(text);
  const auto b = take_date_part(text);
  const bool is_even = take_date_separator(text) == separator;
  const auto c = take_date_part(text);
  if (!a || !b || !c) return std::nullopt;
  const auto clock = iso_clock(text);
  if (!clock) return std::nullopt;
  const bool is_named = a->digits == 0 || b->digits == 0;
  const bool year_first = a->digits == 4;
  const bool short_year = !year_first && c->digits == 2;
  if (!is_named && (!is_even || separator.empty() || separator[0] == ' ' || separator[0] == ','))
    return std::nullopt;
  // 1.2.10 is a version, and 12-34-56 a code.
  if (short_year && !is_named && separator != "/" &&
      (separator != "." || a->digits + b->digits != 4))
    return std::nullopt;
  if (year_first ? c->digits == 0 : (c->digits != 4 && !short_year) || a->digits + b->digits == 0)
    return std::nullopt;
  const int year =
      year_first ? a->value : c->value + (short_year ? (c->value < 69 ? 2000 : 1900) : 0);
  std::optional<LocaleTime> result;
  for (const std::size_t order : {0, 1}) {
    const bool month_first = a->digits == 0 || (order == 1 && !is_named);
    const int month = year_first || !month_first ? b->value : a->value;
    const int day = year_first ? c->value : (month_first ? b->value : a->value);
    const auto time =
        scan_iso_time(fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}{}"), year, month, day, *clock));
    if (!time) continue;
    if (!result)
      result = {
          .has_time = time->has_time, .has_zone = time->has_zone, .has_short_year = short_year};
    result->readings.at(order) = time->readings[0];
  }
  return result;
}

}  // namespace floodmark::files
