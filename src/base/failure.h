// Ways to throw an Error with a formatted message.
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

// One value that cannot be kept. The code that converts values throws it; the loop above, which
// knows the place, catches it and calls fail_at.
class BadValue : public Error {
 public:
  // Reads as: 'value' problem.
  BadValue(std::string_view value, std::string_view problem);
  explicit BadValue(std::string_view reason) : Error(ErrorKind::kData, reason) {}
};

// What to say of it, after its place.
std::string bad_value_in(std::string_view column, const BadValue& cause);

// A BadValue in its place. The run that knows the key names the row by it.
class BadRow : public Error {
 public:
  using Cells = std::map<std::string, std::string>;

  // `row` counts from 0. `cells` are the row's values that are known, by their columns' names.
  BadRow(std::string_view column, std::int64_t row, const BadValue& cause, Cells cells = {});

  std::int64_t row() const { return details_->row; }
  const Cells& cells() const { return details_->cells; }
  BadRow with_cells(Cells cells) const;
  // For a run with masks.
  BadRow without_value() const;
  // The same message, with `place` where the row's number was.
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
