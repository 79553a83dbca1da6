#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "floodmark/error.h"

namespace floodmark {

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail(ErrorKind::kRefused, format, std::forward<Args>(args)...);
}

// Conversion code throws this for a value that it cannot keep. The calling loop, which knows the
// column and row, catches it and calls fail_at().
class BadValue : public Error {
 public:
  // The message is: 'value' problem.
  BadValue(std::string_view value, std::string_view problem);
  explicit BadValue(std::string_view reason) : Error(ErrorKind::kData, reason) {}

  // Returns the whole value, or null if that is not known.
  const std::string* value() const { return value_.get(); }
  // Returns the same error about a cell with this text, of which the bad value may be only a part.
  BadValue in_cell(std::string_view text) const;

 private:
  std::shared_ptr<const std::string> value_;
};

// Returns the message for a bad value. The caller puts the value's location in front.
std::string bad_value_in(std::string_view column, const BadValue& cause);

// A BadValue with its column and row. A run that knows the key uses it to name the row.
class BadRow : public Error {
 public:
  using Cells = std::map<std::string, std::string>;

  // `row` counts from 0. `cells` are the row's known values, by column name.
  BadRow(std::string_view column, std::int64_t row, const BadValue& cause, Cells cells = {});

  const std::string& column() const { return details_->column; }
  const BadValue& cause() const { return details_->cause; }
  std::int64_t row() const { return details_->row; }
  const Cells& cells() const { return details_->cells; }
  BadRow with_cells(Cells cells) const;
  // Redacts the value, for a run with masks.
  BadRow without_value() const;
  // Returns the error with `place` instead of the row's number.
  Error placed(std::string_view place) const;

 private:
  struct Details {
    std::string column;
    std::int64_t row;
    BadValue cause;
    Cells cells;
  };

  std::shared_ptr<const Details> details_;
};

// `row` counts from 0.
[[noreturn]] void fail_at(std::string_view column, std::int64_t row, const BadValue& cause);

}  // namespace floodmark
