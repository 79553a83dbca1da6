#include "formats/inference.h"

#include <charconv>
#include <cmath>

#include "data/cell_text.h"
#include "data/number_text.h"

namespace floodmark::files {
namespace {

constexpr int kIntegerDigits = 18;
constexpr int kDoubleDigits = 15;
constexpr int kMostPlacesOfAmounts = 9;
// With more outliers in one block of a file, a column is plainly text.
constexpr int kMostOutliers = 3;

std::string_view without_blanks(std::string_view text) {
  return text.empty() || (text.front() > ' ' && text.back() > ' ') ? text : trim(text);
}

bool is_missing(std::string_view text) {
  return (text.size() <= 4 || text[0] == '#') && !is_digit(text.back()) && is_placeholder(text);
}

bool is_clock(std::string_view text) {
  const auto time = text.size() >= 8 && text[2] == ':' && text[5] == ':' && !text.starts_with("24")
                        ? scan_iso_time("1970-01-01 " + std::string(text))
                        : std::nullopt;
  return time && !time->has_zone && is_digit(text.back()) &&
         time->readings[0].value().nanos % 1000 == 0;
}

bool is_ip_address(const LocaleNumber& number) {
  return number.group == '.' && number.fraction.empty() &&
         std::ranges::count(number.whole, '.') == 3;
}

std::string at_example(const Example& example, std::string_view problem) {
  return fmt::format("line {}: '{}' {}", example.line, excerpt(example.value, 60), problem);
}

constexpr std::string_view kOrAsText = ", or keep it as text with --columns";
constexpr std::string_view kMarkInDoubt =
    "may have a decimal mark or a separator of thousands. Give the option decimal=point or "
    "decimal=comma";

// Where nothing shows the decimal mark, a comma is in doubt, and so is 1.000 as an integer.
void check_needs_no_mark(std::string_view text, TypeKind wanted) {
  const auto under_comma = scan_amount(text, ',');
  if (contains(text, ",") ? under_comma || scan_amount(text, '.')
                          : wanted == kInteger && under_comma && under_comma->group == '.')
    throw BadValue(text, kMarkInDoubt);
}

}  // namespace

void NumberFacts::add(std::string_view text, char point) {
  const auto number = scan_amount(text, point);
  if (!number) {
    // "Nan" is a name, unlike the other ways to write NaN.
    has_non_finite = needs_float = fits = text != "Nan" && non_finite(text);
    return;
  }
  // 007 is a code, and its zeros would be lost.
  fits = (number->whole.size() < 2 || number->whole[0] != '0') && !is_ip_address(*number);
  may_be_code = may_be_code || text[0] == '+' ||
                (number->has_ledger_sign && number->group == 0 && number->fraction.empty());
  has_spaces = has_spaces || number->group == ' ';
  fewest_digits = std::min(fewest_digits, number->whole_digits);
  is_localized = is_localized || number->group != 0 || !is_ascii(text[0]) || text == "-0" ||
                 number->has_ledger_sign || (point == ',' && !number->fraction.empty());
  const auto places = static_cast<int>(number->fraction.size());
  if (number->exponent.empty()) {
    whole_digits = std::max(whole_digits, number->whole_digits);
    scale = std::max(scale, places);
  } else {
    const Decimal value = Decimal::parse(number->plain());
    whole_digits = std::max(whole_digits, value.whole_digits());
    scale = std::max(scale, value.scale());
    needs_float = true;
    fits_double = fits_double && try_parse_double(number->plain());
  }
  if (number->whole_digits > kIntegerDigits)
    exceeds_integer = exceeds_integer || !try_parse_integer(number->plain());
  if (fits_double && number->whole_digits + places > kDoubleDigits)
    fits_double = try_parse_double(is_localized ? number->plain() : text).has_value();
}

void NumberFacts::merge(const NumberFacts& other) {
  *this = {fits && other.fits,
           std::max(whole_digits, other.whole_digits),
           std::max(scale, other.scale),
           exceeds_integer || other.exceeds_integer,
           needs_float || other.needs_float,
           has_non_finite || other.has_non_finite,
           fits_double && other.fits_double,
           is_localized || other.is_localized,
           may_be_code || other.may_be_code,
           has_spaces || other.has_spaces,
           std::min(fewest_digits, other.fewest_digits)};
}

Type NumberFacts::type() const {
  Type type = Type::decimal(std::max(whole_digits + scale, kIntegerDigits), scale);
  if (fits_double && (needs_float || scale > kMostPlacesOfAmounts)) {
    type = Type::floating(64);
  } else if (has_non_finite || type.size > kMaxFixedDecimalDigits) {
    type = Type::of(kDecimal);
  } else if (scale == 0 && !exceeds_integer && !needs_float) {
    type = Type::integer(64);
  }
  type.digits_seen = whole_digits;
  type.places_seen = scale;
  type.has_spellings = is_localized || needs_float || scale > 0;
  return inferred(type);
}

void TimeFacts::add(const std::optional<LocaleTime>& time) {
  if (!time) {
    fits = {};
    return;
  }
  for (const std::size_t order : {0, 1}) {
    const auto& reading = time->readings.at(order);
    fits.at(order) = fits.at(order) && reading;
    has_nanos = has_nanos || reading.value_or(Instant{}).nanos % 1000 != 0;
  }
  has_time = has_time || time->has_time;
  (time->has_zone ? has_zone : lacks_zone) = true;
  is_localized = is_localized || !time->is_iso;
}

void TimeFacts::merge(const TimeFacts& other) {
  *this = {{fits[0] && other.fits[0], fits[1] && other.fits[1]},
           has_time || other.has_time,
           has_zone || other.has_zone,
           lacks_zone || other.lacks_zone,
           has_nanos || other.has_nanos,
           is_localized || other.is_localized};
}

Type TimeFacts::type() const {
  // Few destinations keep nanoseconds with a zone, and all keep text.
  if (has_zone && has_nanos) return inferred(Type::of(kText));
  Type type = Type::of(has_time ? (has_zone ? kTimestampTz : kTimestamp) : kDate);
  if (has_nanos) type.size = kNanosecondDigits;
  type.has_spellings = has_time || is_localized;
  return inferred(type);
}

void CellParser::append(ColumnBuilder& column, std::string_view text) const {
  const TypeKind kind = column.type().kind;
  if (kind == kText || kind == kUntyped || kind == kEnum || kind == kOther) {
    return column.type().size == 0 ? column.append_bytes(text) : append_text(column, text);
  }
  if (kind == kBinary)
    return column.append_bytes(text.starts_with("\\x") ? from_hex(text.substr(2)) : text);
  if (kind != kJson) text = without_blanks(text);
  if (text.empty()) return column.append_null();
  if (kind == kInteger || kind == kFloat || kind == kDecimal) {
    if (!currency.empty() && contains(text, currency)) {
      const CellParser bare{.point = point, .lacks_mark = lacks_mark};
      return bare.append(column, without_currency(text, currency));
    }
    if (lacks_mark) check_needs_no_mark(text, kind);
    const auto number = point != 0 ? scan_amount(text, point) : std::nullopt;
    if (point == ',' && !number && !non_finite(text))
      throw BadValue(text, "is not a number with a decimal comma");
    if (number) return append_text(column, number->plain());
    // Inference has already checked that a double holds each value.
    if (double value = 0; kind == kFloat && type.kind == kFloat &&
                          column.type().size == type.size &&
                          std::from_chars(text.data(), text.data() + text.size(), value).ptr ==
                              text.data() + text.size() &&
                          std::isnormal(value))
      return column.append_fixed(value);
  } else if (kind == kDate || column.type().is_timestamp()) {
    if (text.size() == 8 && std::ranges::all_of(text, is_digit))
      return append_text(
          column, fmt::format("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.substr(6)));
    const auto time = order ? scan_time(text) : std::nullopt;
    if (order && time && time->reading(*order))
      return append_text(column, time->reading(*order).value().text(false));
  }
  append_text(column, text);
}

void Candidates::add_boolean(std::string_view text) {
  // NO is also Norway, so yes and no are booleans only in a column that is said to be one.
  const auto truth =
      text.size() > 3 || text == "t" || text == "f" ? try_parse_boolean(text) : std::nullopt;
  is_boolean = truth.has_value();
  if (truth) letters.at(*truth ? 1 : 0) = true;
  if (text.size() > 1) letters = {true, true};
}

bool Candidates::add_number(std::string_view text) {
  const bool is_plain = std::ranges::all_of(text, is_digit);
  if (is_plain && text.size() <= kDoubleDigits && text[0] != '0') {
    // This fast path records all that add() would.
    for (NumberFacts* facts : {&with_point, &with_comma}) {
      facts->whole_digits = std::max(facts->whole_digits, static_cast<int>(text.size()));
      facts->fewest_digits = std::min(facts->fewest_digits, static_cast<int>(text.size()));
    }
    return false;
  }
  // 12E3 is more often a code than a number.
  if (!is_plain && is_digit(text[0]) && is_ascii(text) && std::ranges::all_of(text, is_word_char))
    with_point.fits = with_comma.fits = false;
  if (with_point.fits) with_point.add(text, '.');
  if (with_comma.fits) with_comma.add(text, ',');
  return with_point.fits && with_comma.fits && text.find_first_of(".,") != std::string_view::npos;
}

void Candidates::merge(const Candidates& other) {
  is_boolean = is_boolean && other.is_boolean;
  letters = {letters[0] || other.letters[0], letters[1] || other.letters[1]};
  is_clock = is_clock && other.is_clock;
  with_point.merge(other.with_point);
  with_comma.merge(other.with_comma);
  time.merge(other.time);
}

std::array<Example*, 2> Evidence::observe(std::string_view text, bool is_text) {
  const std::size_t length = text.size();
  text = without_blanks(text);
  has_blanks_ = has_blanks_ || text.size() != length;
  if (text.empty()) return {};
  if (is_missing(text)) return {&placeholder_};
  if (is_text) return add_outlier();
  std::string amount;
  const bool may_have_sign = !is_digit(text.front()) || !is_digit(text.back());
  if (const auto sign = may_have_sign ? currency_in(text) : "";
      !sign.empty() && (currency_.empty() || sign == currency_)) {
    currency_ = sign;
    text = amount = without_currency(text, sign);
    if (text.empty()) return add_outlier();
  }
  const Candidates before = fit_;
  std::array<Example*, 2> examples{};
  if (fit_.is_boolean) fit_.add_boolean(text);
  if (fit_.with_point.fits || fit_.with_comma.fits) {
    if (fit_.add_number(text)) examples[0] = &two_numbers_;
    if (fit_.with_point.fits != fit_.with_comma.fits) examples[0] = &one_number_;
  }
  if (fit_.time.is_time()) {
    const auto time = scan_time(text);
    fit_.time.add(time);
    if (time && time->readings[0] != time->readings[1]) examples[0] = &two_dates_;
    if (time && time->has_short_year) examples[1] = &short_year_;
  }
  fit_.is_clock = fit_.is_clock && is_clock(text);
  if (fit_.any()) {
    ++fitting_;
    return examples;
  }
  fit_ = before;
  return add_outlier();
}

std::array<Example*, 2> Evidence::add_outlier() {
  is_text_ = ++outliers_ > kMostOutliers;
  return {&outlier_};
}

void Evidence::merge(const Evidence& later) {
  for (const auto flag : {&Evidence::has_values_, &Evidence::has_blanks_, &Evidence::is_text_})
    this->*flag = this->*flag || later.*flag;
  if (currency_.empty()) currency_ = later.currency_;
  is_text_ = is_text_ || (!later.currency_.empty() && later.currency_ != currency_);
  fit_.merge(later.fit_);
  fitting_ += later.fitting_;
  outliers_ += later.outliers_;
  for (const auto example :
       {&Evidence::one_number_, &Evidence::two_numbers_, &Evidence::two_dates_,
        &Evidence::short_year_, &Evidence::placeholder_, &Evidence::outlier_}) {
    if ((this->*example).line == 0) this->*example = later.*example;
  }
}

char Evidence::decimal_mark() const {
  if (outliers_ > 0 || fit_.with_point.is_number() == fit_.with_comma.is_number()) return 0;
  return fit_.with_point.is_number() ? '.' : ',';
}

DecimalMarks Evidence::decimal_marks(const std::string& file) const {
  DecimalMarks marks;
  const Example& shown = one_number_.line != 0 ? one_number_ : two_numbers_;
  if (const char mark = decimal_mark(); mark != 0)
    (mark == '.' ? marks.point : marks.comma) =
        fmt::format("{}, line {}: '{}'", file, shown.line, excerpt(shown.value, 60));
  return marks;
}

std::optional<CellParser> Evidence::as_number(std::optional<char> given, const DecimalMarks& shown,
                                              char suggested) const {
  const bool is_open =
      fit_.with_point.is_number() && fit_.with_comma.is_number() && two_numbers_.line != 0;
  char mark = given.value_or(is_open ? shown.settled(suggested) : decimal_mark());
  const bool is_unsettled = is_open && mark == 0;
  if (mark == 0) mark = '.';
  const NumberFacts& facts = mark == '.' ? fit_.with_point : fit_.with_comma;
  if (!facts.is_number()) return std::nullopt;
  CellParser parser{
      .type = facts.type(), .point = facts.is_localized ? mark : '\0', .lacks_mark = is_unsettled};
  parser.type.may_be_whole = is_unsettled;
  if (!given && shown.conflict() && (is_open || decimal_mark() != 0)) {
    parser.doubt = fmt::format(
        "has a decimal mark, and the load has two: a point in {}, and a comma in {}. Give the "
        "option decimal=point or decimal=comma, which keeps the other columns as text",
        shown.point, shown.comma);
  } else if (is_unsettled && (suggested != '.' || facts.is_localized || !shown.comma.empty())) {
    parser.doubt = at_example(two_numbers_, kMarkInDoubt) + std::string(kOrAsText);
  }
  return parser;
}

std::optional<CellParser> Evidence::as_time(const ReadOptions& options) const {
  if (!fit_.time.is_time()) return std::nullopt;
  CellParser parser{.type = fit_.time.type()};
  if (fit_.time.is_localized)
    parser.order = options.date_order.value_or(fit_.time.fits[0] ? DateOrder::kDayFirst
                                                                 : DateOrder::kMonthFirst);
  if (options.date_order) return parser;
  if (fit_.time.fits[0] && fit_.time.fits[1] && two_dates_.line != 0) {
    parser.doubt = at_example(
        two_dates_,
        "may have the day or the month first. Give the option date_order=dmy or date_order=mdy");
  } else if (short_year_.line != 0) {
    parser.doubt =
        at_example(short_year_,
                   "has a year of two digits. To read it as 1969 to 2068, give the option "
                   "date_order=dmy or date_order=mdy");
  }
  if (!parser.doubt.empty()) parser.doubt += kOrAsText;
  return parser;
}

CellParser text_parser(const ReadOptions& options, const DecimalMarks& marks, char suggested) {
  const char mark = options.decimal.value_or(marks.settled(suggested));
  return {.type = inferred(Type::of(kText)),
          .point = mark,
          .lacks_mark = mark == 0,
          .order = options.date_order};
}

std::string null_advice(std::string_view placeholder) {
  return "If it stands for NULL, give the option null_values=" +
         percent_encode(trim(placeholder), "/");
}

CellParser Evidence::infer(const ReadOptions& options, const DecimalMarks& marks,
                           char suggested) const {
  CellParser text = text_parser(options, marks, suggested);
  if (!has_values_) text.type.kind = kUntyped;
  if (fitting_ <= outliers_ || is_text_) return text;
  auto typed = as_number(options.decimal, marks, suggested);
  if (!typed) typed = as_time(options);
  if (fit_.is_clock) typed = {.type = inferred(Type::of(kTime))};
  if (fit_.is_boolean && fit_.letters[0] && fit_.letters[1])
    typed = {.type = inferred(Type::of(kBoolean))};
  if (!typed) return text;
  if (outliers_ == 0 && !currency_.empty()) {
    if (!typed->type.is_number()) return text;
    typed->remark = fmt::format(
        "has amounts in {}, which makes it text. To load the numbers alone, give it a type with "
        "--columns, such as {}",
        currency_, to_string(typed->type));
    typed->currency = currency_;
    typed->type = text.type;
    return *typed;
  }
  if (outliers_ == 0 && placeholder_.line == 0) {
    Type& type = typed->type;
    type.has_spellings =
        type.has_spellings || has_blanks_ || type.kind == kTime || type.kind == kBoolean;
    return *typed;
  }
  text.remark = at_example(outliers_ > 0 ? outlier_ : placeholder_,
                           "makes it text, not " + to_string(typed->type));
  if (outliers_ == 0) text.remark += ". " + null_advice(placeholder_.value);
  // If the column is loaded as another type, the other values still parse, so the error names the
  // outlier.
  if (typed->doubt.empty()) text.order = typed->order;
  if (typed->doubt.empty() && typed->point != 0) {
    text.point = typed->point;
    text.lacks_mark = false;
  }
  return text;
}

Type unite(const Type& a, const Type& b, TypeKind otherwise) {
  if (a == b || b.kind == kUntyped) return a;
  if (a.kind == kUntyped) return b;
  Type type = widen(a, b).value_or(Type::of(otherwise));
  // Two numbers become a double, unless it might round one. Each value is checked when it is cast.
  if (a.is_number() && b.is_number() && !type.is_number()) {
    const Type& exact = a.kind == kFloat ? b : a;
    const int places = std::max(a.places_seen, b.places_seen);
    const int digits = std::max({a.digits_seen, b.digits_seen, 1}) + places;
    type = !a.inferred || !b.inferred || exact.digits_seen + exact.places_seen <= kDoubleDigits
               ? Type::floating(64)
               : (digits <= kMaxFixedDecimalDigits ? Type::decimal(digits, places)
                                                   : Type::of(kDecimal));
  }
  if (otherwise == kJson && type.kind == kJson && a.kind != kJson && b.kind != kJson &&
      !a.is_number() && !b.is_number() && a.kind != kBoolean && b.kind != kBoolean)
    type = Type::of(kText);  // Both are strings, though one looks like times.
  // `inferred` tells a JSON file that its strings are values of the column, not JSON texts.
  type.inferred = (a.inferred && b.inferred) || type.kind == kJson;
  type.digits_seen = std::max(a.digits_seen, b.digits_seen);
  type.places_seen = std::max(a.places_seen, b.places_seen);
  type.may_be_whole = a.may_be_whole || b.may_be_whole;
  type.has_spellings = a.has_spellings || b.has_spellings;
  return type;
}

}  // namespace floodmark::files
