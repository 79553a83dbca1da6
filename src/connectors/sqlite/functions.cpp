#include "connectors/sqlite/functions.h"

#include <charconv>

#include "base/failure.h"
#include "connectors/sqlite/values.h"
#include "data/cell_text.h"
#include "data/number_text.h"

namespace floodmark::sqlite {
namespace {

using Function = void (*)(sqlite3_context*, sqlite3_value**);

void return_text(sqlite3_context* context, const std::string& text) {
  sqlite3_result_text64(context, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

void instant(sqlite3_context* context, sqlite3_value** arguments) {
  const std::string text = value_text(Stored::of(arguments[0]));
  if (!non_finite(text)) return_text(context, sortable_text(Instant::parse(text)));
}

void exact(sqlite3_context* context, sqlite3_value** arguments) {
  const std::string bytes = tagged(Stored::of(arguments[0]));
  sqlite3_result_blob64(context, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
}

void real(sqlite3_context* context, sqlite3_value** arguments) {
  const std::string text = value_text(Stored::of(arguments[0]));
  double number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) {
    throw BadValue(text, "is out of a float's range");
  }
  sqlite3_result_double(context, number);
}

void hash(sqlite3_context* context, sqlite3_value** arguments) {
  sqlite3_result_int64(
      context,
      static_cast<std::int64_t>(std::hash<std::string>()(tagged(Stored::of(arguments[0]))) >> 1));
}

// Returns 32 bits, so that the sum over a table does not overflow.
void digest(sqlite3_context* context, int count, sqlite3_value** arguments) {
  try {
    std::string row;
    for (sqlite3_value* value : std::span(arguments, static_cast<std::size_t>(count))) {
      const std::string bytes =
          sqlite3_value_type(value) == SQLITE_NULL ? "" : tagged(Stored::of(value));
      row.append(std::to_string(bytes.size())).append(" ").append(bytes);
    }
    sqlite3_result_int64(context, static_cast<std::uint32_t>(std::hash<std::string>()(row)));
  } catch (const std::exception& error) {
    sqlite3_result_error(context, error.what(), -1);
  }
}

void convert(sqlite3_context* context, sqlite3_value** arguments) {
  const Type type = parse_type(value_text(Stored::of(arguments[1])));
  if (type.kind == kInteger || type.kind == kFloat)
    return sqlite3_result_value(context, arguments[0]);
  ColumnBuilder column(type);
  append_value(column, Transport::kTyped, Stored::of(arguments[0]));
  return_text(context, cell_text(ColumnView(*column.finish()), type, 0));
}

// NULL in gives NULL out, and no exception crosses SQLite's frames.
template <Function kFunction>
void guarded(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  try {
    if (sqlite3_value_type(arguments[0]) != SQLITE_NULL) kFunction(context, arguments);
  } catch (const std::exception& error) {
    sqlite3_result_error(context, error.what(), -1);
    sqlite3_result_error_code(context, SQLITE_MISMATCH);
  }
}

// Text that is not a number sorts first, so that a MIN finds it and fails.
std::pair<int, Decimal> decimal_rank(const void* bytes, int length) {
  const std::string_view text(static_cast<const char*>(bytes), static_cast<std::size_t>(length));
  if (const auto number = Decimal::try_parse(text)) return {0, *number};
  const auto special = non_finite(text);
  if (!special) return {-1, {}};
  return {*special == "NaN" ? 2 : (*special == "Infinity" ? 1 : -2), {}};
}

int compare_decimals(void* /*unused*/, int a_length, const void* a, int b_length, const void* b) {
  const auto order = decimal_rank(a, a_length) <=> decimal_rank(b, b_length);
  return static_cast<int>(order > 0) - static_cast<int>(order < 0);
}

}  // namespace

std::string sortable_text(const Instant& instant) {
  const std::string seconds = Instant{instant.seconds, 0}.text(false);
  if (seconds.size() != std::string_view("2025-03-01 10:00:00").size()) {
    throw BadValue(seconds, "is outside the years 1 to 9999, in which SQLite can compare times");
  }
  return fmt::format("{}.{:09}", seconds, instant.nanos);
}

int add_functions(sqlite3* database) {
  int status = sqlite3_create_collation(database, "floodmark_decimal", SQLITE_UTF8, nullptr,
                                        compare_decimals);
  const auto add = [&](const char* name, int arguments, auto function) {
    if (status != SQLITE_OK) return;
    status = sqlite3_create_function(database, name, arguments, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                     nullptr, function, nullptr, nullptr);
  };
  add("floodmark_instant", 1, guarded<instant>);
  add("floodmark_exact", 1, guarded<exact>);
  add("floodmark_real", 1, guarded<real>);
  add("floodmark_hash", 1, guarded<hash>);
  add("floodmark_digest", -1, digest);
  add("floodmark_convert", 2, guarded<convert>);
  return status;
}

}  // namespace floodmark::sqlite
