// The type of a column of text, from all its values. Where two readings fit, it guesses neither.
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

// What the values have shown, under one decimal mark.
struct NumberFacts {
  bool fits = true;
  int whole_digits = 0;
  int scale = 0;
  bool exceeds_integer = false;
  bool needs_float = false;  // By an exponent, NaN or an infinity.
  bool has_non_finite = false;
  bool fits_double = true;
  bool is_respelt = false;
  bool may_be_code = false;  // +49 or (1): a number only beside fractions.
  bool has_spaces = false;   // So is 555 123 456, or beside numbers of other lengths.
  int fewest_digits = INT_MAX;

  void add(std::string_view text, char point);
  void merge(const NumberFacts& other);
  bool is_number() const {
    return fits && (scale > 0 || (!may_be_code && (!has_spaces || fewest_digits < whole_digits)));
  }
  Type type() const;
};

struct TimeFacts {
  std::array<bool, 2> fits = {true, true};  // By DateOrder.
  bool has_time = false;
  bool has_zone = false;
  bool lacks_zone = false;
  bool has_nanos = false;
  bool is_respelt = false;

  void add(const std::optional<SpeltTime>& time);
  void merge(const TimeFacts& other);
  bool is_time() const { return (fits[0] || fits[1]) && !(has_zone && lacks_zone); }
  Type type() const;
};

// How to read a column's values.
struct Spelling {
  Type type;
  char point = 0;                  // Set if numbers must be respelt.
  bool lacks_mark = false;         // Nothing shows the decimal mark.
  std::optional<DateOrder> order;  // Set if dates must be.
  std::string_view currency;       // The one sign that its numbers have.
  std::string doubt;               // "line N: ...", if it can only be read as text.
  std::string remark;              // The same, if its type may come as a surprise.

  // Throws BadValue unless the builder's type holds the value exactly.
  void append(ColumnBuilder& column, std::string_view text) const;
};

// For text that is read as the type of --columns or of the table's column.
Spelling text_spelling(const ReadOptions& options, const DecimalMarks& marks, char usual = 0);

// What to tell a user whose placeholder does not fit a column.
std::string null_advice(std::string_view placeholder);

// The types that all the values so far would fit.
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
    for (Example* example : weigh(text, is_text)) {
      if (example != nullptr && example->line == 0) *example = {std::string(text), line()};
    }
  }
  // With the evidence of later lines.
  void merge(const Evidence& later);

  bool is_empty() const { return !has_values_; }
  // The line of the one value that keeps the others from having a type, or 0.
  std::int64_t only_stray_line() const { return strays_ == 1 && fitting_ > 1 ? stray_.line : 0; }
  DecimalMarks decimal_marks(const std::string& file) const;
  // `marks` are those of the whole load, and `usual` is the one that the file's delimiter suggests,
  // or 0. Where they show none, 1.234 is in doubt unless a point is usual.
  Spelling judge(const ReadOptions& options, const DecimalMarks& marks, char usual) const;

 private:
  struct NumberStyle {
    std::optional<char> given;
    DecimalMarks shown;
    char usual;
  };

  // These two return the examples that the value would serve as.
  std::array<Example*, 2> weigh(std::string_view text, bool is_text);
  std::array<Example*, 2> add_stray();
  // The one that it shows beyond doubt, or 0.
  char decimal_mark() const;
  std::optional<Spelling> as_number(const NumberStyle& style) const;
  std::optional<Spelling> as_time(const ReadOptions& options) const;

  bool has_values_ = false;
  bool has_blanks_ = false;  // Around some value.
  bool is_text_ = false;
  std::string_view currency_;  // A second one makes the column plain text.
  Candidates fit_;
  std::int64_t fitting_ = 0;
  std::int64_t strays_ = 0;  // Values that would have left no candidate, such as "Total".
  Example one_number_;       // A value that is a number under one mark alone.
  Example two_numbers_;      // A value that reads differently under the two marks,
  Example two_dates_;        // and in the two orders.
  Example short_year_;
  Example placeholder_;
  Example stray_;
};

// An inferred type that holds the values of both; else `otherwise`.
Type unite(const Type& a, const Type& b, TypeKind otherwise);

}  // namespace floodmark::files
