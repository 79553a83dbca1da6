// Infers the type of a text column from all its values. If two readings fit, it guesses neither.
#pragma once

#include <climits>

#include "data/cells.h"
#include "formats/locale_parsing.h"

namespace floodmark::files {

inline Type inferred(Type type) {
  type.inferred = true;
  return type;
}

struct Example {
  std::string value;
  std::int64_t line = 0;  // 0 if there is none.
};

// Sums up a column's values as numbers with one decimal mark.
struct NumberFacts {
  bool fits = true;
  int whole_digits = 0;
  int scale = 0;
  bool exceeds_integer = false;
  bool needs_float = false;  // An exponent, NaN or infinity was seen.
  bool has_non_finite = false;
  bool fits_double = true;
  bool is_localized = false;
  bool may_be_code = false;  // +49 or (1) is a number only beside fractions.
  bool has_spaces = false;   // So is 555 123 456, which also counts beside other lengths.
  int fewest_digits = INT_MAX;

  void add(std::string_view text, char point);
  void merge(const NumberFacts& other);
  bool is_number() const {
    return fits && (scale > 0 || (!may_be_code && (!has_spaces || fewest_digits < whole_digits)));
  }
  Type type() const;
};

struct TimeFacts {
  std::array<bool, 2> fits = {true, true};  // The index is a DateOrder.
  bool has_time = false;
  bool has_zone = false;
  bool lacks_zone = false;
  bool has_nanos = false;
  bool is_localized = false;

  void add(const std::optional<LocaleTime>& time);
  void merge(const TimeFacts& other);
  bool is_time() const { return (fits[0] || fits[1]) && !(has_zone && lacks_zone); }
  Type type() const;
};

// Parses the values of one column.
struct CellParser {
  Type type;
  char point = 0;                  // Set if numbers have this locale's decimal mark.
  bool lacks_mark = false;         // Nothing shows the decimal mark.
  std::optional<DateOrder> order;  // Set if dates are not ISO 8601.
  std::string_view currency;       // Its numbers all have this currency sign.
  std::string doubt;               // Says why it can only be read as text: "line N: ...".
  std::string remark;              // Explains a type that may come as a surprise.

  // Throws BadValue unless the builder's type holds the value exactly.
  void append(ColumnBuilder& column, std::string_view text) const;
};

// Returns the parser for text whose type comes from --columns or from the table.
CellParser text_parser(const ReadOptions& options, const DecimalMarks& marks, char suggested = 0);

// Returns the advice for a placeholder, such as NA, that does not fit its column.
std::string null_advice(std::string_view placeholder);

// Tracks the types that fit all the values so far.
struct Candidates {
  bool is_boolean = true;
  std::array<bool, 2> letters = {};  // Whether f and t were seen. One alone is no boolean.
  bool is_clock = true;
  NumberFacts with_point;
  NumberFacts with_comma;
  TimeFacts time;

  void add_boolean(std::string_view text);
  // Returns whether the value reads differently under the two decimal marks.
  bool add_number(std::string_view text);
  void merge(const Candidates& other);
  bool any() const {
    return is_boolean || is_clock || with_point.fits || with_comma.fits || time.is_time();
  }
};

class Evidence {
 public:
  // `line` is called only for a value that is kept as an example. `is_text` says that the file
  // itself calls the value text.
  template <typename Line>
  void add(std::string_view text, const Line& line, bool is_text = false) {
    has_values_ = true;
    if (is_text_) return;
    for (Example* example : observe(text, is_text)) {
      if (example != nullptr && example->line == 0) *example = {std::string(text), line()};
    }
  }
  void merge(const Evidence& later);

  bool is_empty() const { return !has_values_; }
  // Returns the line of the only value that keeps the others from having a type, or 0.
  std::int64_t only_outlier_line() const {
    return outliers_ == 1 && fitting_ > 1 ? outlier_.line : 0;
  }
  DecimalMarks decimal_marks(const std::string& file) const;
  // `marks` are those of the whole load. `suggested` comes from the file's delimiter, or is 0. If
  // no mark is proven, 1.234 is in doubt unless a point is suggested.
  CellParser infer(const ReadOptions& options, const DecimalMarks& marks, char suggested) const;

 private:
  // These two return the examples that the value would serve as.
  std::array<Example*, 2> observe(std::string_view text, bool is_text);
  std::array<Example*, 2> add_outlier();
  // Returns the decimal mark that the values prove, or 0.
  char decimal_mark() const;
  std::optional<CellParser> as_number(std::optional<char> given, const DecimalMarks& shown,
                                      char suggested) const;
  std::optional<CellParser> as_time(const ReadOptions& options) const;

  bool has_values_ = false;
  bool has_blanks_ = false;  // Some value has white space around it.
  bool is_text_ = false;
  std::string_view currency_;  // A second currency makes the column plain text.
  Candidates fit_;
  std::int64_t fitting_ = 0;
  std::int64_t outliers_ = 0;  // Counts values that fit no candidate, such as "Total".
  Example one_number_;         // This is a number under only one decimal mark.
  Example two_numbers_;        // This reads differently under the two marks.
  Example two_dates_;          // This reads differently in the two date orders.
  Example short_year_;
  Example placeholder_;
  Example outlier_;
};

// Returns an inferred type that holds the values of both, or else `otherwise`.
Type unite(const Type& a, const Type& b, TypeKind otherwise);

}  // namespace floodmark::files
