#include "plan/types/value_tests.h"

#include "data/cell_text.h"
#include "data/number_text.h"
#include "formats/locale_parsing.h"
#include "transform/cast.h"

namespace floodmark {
namespace {

using Values = std::shared_ptr<arrow::ArrayData>;

ValueTest each_text(const Type& type, std::function<bool(std::string_view)> test) {
  return [type, test = std::move(test)](const Values& values) {
    const ColumnView view(*values);
    for (std::int64_t row = 0; row < values->length; ++row) {
      const std::string cell = view.is_null(row) ? "" : cell_text(view, type, row);
      const std::string_view text = trim(cell);
      if (!text.empty() && !files::is_placeholder(text) && !test(text)) return false;
    }
    return true;
  };
}

bool is_code(std::string_view text) {
  return text[0] == '+' || (text.size() > 1 && text[0] == '0' && is_digit(text[1])) ||
         (contains(lower(text), "e") && std::ranges::all_of(text, is_word_char));
}

// A CHAR column cannot tell "a " from "a". One that pads gives back a text that fills it.
bool keeps_end_spaces(const arrow::ArrayData& values, const Type& type) {
  if (!type.padded && !type.trimmed) return true;
  const ColumnView view(values);
  for (std::int64_t row = 0; row < values.length; ++row) {
    const std::string_view text = view.is_null(row) ? "" : view.bytes(row);
    if (text.ends_with(' ') && (type.trimmed || std::cmp_not_equal(utf8_length(text), type.size)))
      return false;
  }
  return true;
}

}  // namespace

ValueTest are_all_null() {
  return [](const Values& values) { return values->GetNullCount() == values->length; };
}

ValueTest fit_in(const Type& from, const Type& to) {
  return [from, to](const Values& values) {
    try {
      return keeps_end_spaces(*cast(values, from, {"", to}, 0), to);
    } catch (const BadRow&) {
      return false;
    }
  };
}

ValueTest fit_in_double(const Type& exact_number) {
  constexpr int kExactDigits = 15;
  return each_text(exact_number, [scale = exact_number.scale](std::string_view text) {
    const auto number = Decimal::try_parse(text);
    return number && number->whole_digits() + std::max(scale, number->scale()) <= kExactDigits;
  });
}

ValueTest count_digits(Type& number) {
  return each_text(number, [&number](std::string_view text) {
    const Decimal value = Decimal::try_parse(text).value_or(Decimal());
    number.digits_seen = std::max(number.digits_seen, value.whole_digits());
    number.places_seen = std::max(number.places_seen, value.scale());
    return true;
  });
}

ValueTest match_zone_of(const Type& timestamp) {
  return each_text({}, [has_zone = timestamp.kind == kTimestampTz](std::string_view text) {
    return names_zone(text) == has_zone;
  });
}

ValueTest are_no_codes() {
  return each_text({}, [](std::string_view text) { return !is_code(text); });
}

ValueTest are_numbers_and_no_codes() {
  return each_text({}, [](std::string_view text) {
    return !is_code(text) && (files::scan_amount(text, '.') || files::scan_amount(text, ','));
  });
}

ValueTest require_elements_to_fit(const Column& element) {
  return each_text(Type::of(kText), [element](std::string_view list) {
    // PostgreSQL puts an array's bounds before an equals sign.
    std::string items(list.substr(list.find('=') + 1));
    std::erase_if(items, [](char c) { return contains("[]{}\"'", {&c, 1}); });
    ColumnBuilder texts(Type::of(kText));
    for (const std::string& item : split(items, ',')) {
      if (!trim(item).empty() && lower(trim(item)) != "null") texts.append_bytes(trim(item));
    }
    if (!fit_in(Type::of(kText), element.type)(texts.finish()))
      fail(ErrorKind::kData, "{}",
           bad_value_in(element.name, BadValue(list, "has an element that is not exactly of type " +
                                                         to_string(element.type))));
    return true;
  });
}

}  // namespace floodmark
