#include "base/failure.h"

#include "base/printable.h"
#include "base/redaction.h"
#include "base/secrets.h"
#include "base/text.h"

namespace floodmark {
namespace {

constexpr std::size_t kShownBytes = 60;

std::string one_line(std::string_view message) {
  std::string line;
  bool after_break = false;
  for (const char c : trim(message)) {
    if (c == '\n' || c == '\r' || (after_break && (c == ' ' || c == '\t'))) {
      if (!after_break) line += ' ';
      after_break = true;
    } else {
      line += c;
      after_break = false;
    }
  }
  return line;
}

std::string bad_value_at(std::string_view column, std::string_view place, const BadValue& cause) {
  return fmt::format(
      "column \"{}\"{}{}: {}. Fix the value, or give the column another type with --columns.",
      column, place.empty() ? "" : ", ", place, cause.what());
}

}  // namespace

Error::Error(ErrorKind kind, std::string_view message, Persistence persistence)
    : std::runtime_error(printable(redact(one_line(message)))),
      kind_(kind),
      persistence_(persistence) {}

BadValue::BadValue(std::string_view value, std::string_view problem)
    : Error(ErrorKind::kData, fmt::format("'{}' {}", excerpt(value, kShownBytes), problem)),
      value_(std::make_shared<std::string>(value)) {}

BadValue BadValue::in_cell(std::string_view text) const {
  BadValue whole = *this;
  whole.value_ = std::make_shared<std::string>(text);
  return whole;
}

std::string bad_value_in(std::string_view column, const BadValue& cause) {
  return bad_value_at(column, "", cause);
}

BadRow::BadRow(std::string_view column, std::int64_t row, const BadValue& cause, Cells cells)
    : Error(ErrorKind::kData, bad_value_at(column, fmt::format("row {}", row + 1), cause)),
      details_(std::make_shared<Details>(std::string(column), row, cause, std::move(cells))) {}

BadRow BadRow::with_cells(Cells cells) const {
  return {details_->column, details_->row, details_->cause, std::move(cells)};
}

BadRow BadRow::without_value() const {
  const BadValue cause(without_values(std::string(details_->cause.what())));
  return {details_->column, details_->row, cause, details_->cells};
}

Error BadRow::placed(std::string_view place) const {
  return {ErrorKind::kData, bad_value_at(details_->column, place, details_->cause)};
}

void fail_at(std::string_view column, std::int64_t row, const BadValue& cause) {
  throw BadRow(column, row, cause);
}

}  // namespace floodmark
