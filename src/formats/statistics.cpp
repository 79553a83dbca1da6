#include "formats/statistics.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "data/cell_json.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark::files {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kLongestBound = 64;
constexpr std::string_view kLastCharacter = "\U0010FFFF";

std::string json_string(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

Json member(const Json& statistics, const char* group, const std::string& name) {
  const auto values = statistics.find(group);
  return values != statistics.end() && values->contains(name) ? values->at(name) : Json();
}

}  // namespace

// Readers expect whole milliseconds.
std::optional<std::string> time_bound(const Type& type, std::int64_t ticks, bool greatest) {
  Instant time = type.kind == kDate ? Instant{ticks * kSecondsPerDay}
                                    : Instant::from_ticks(ticks, ticks_per_second(type));
  if (!time.has_four_digit_year()) return std::nullopt;
  if (greatest && time.nanos % 1'000'000 != 0 && time.plus_micros(1000).has_four_digit_year())
    time = time.plus_micros(1000);
  const std::string text = Instant{time.seconds}.text(false);
  if (type.kind == kDate) return json_string(text.substr(0, text.find(' ')));
  return json_string(fmt::format("{}.{:03}{}", replace_all(text, " ", "T"), time.nanos / 1'000'000,
                                 type.kind == kTimestampTz ? "Z" : ""));
}

Statistics::Statistics(const Schema& columns) {
  for (const Column& column : columns) tallies_.push_back({column});
}

void Statistics::add(Tally& tally, const arrow::ArrayData& values) {
  const Type& type = tally.column.type;
  const ColumnView view(values);
  tally.nulls += values.GetNullCount();
  const auto each = [&](const auto& take) {
    for (std::int64_t row = 0; row < values.length; ++row) {
      if (!view.is_null(row)) take(row);
    }
  };
  if (type.kind == kInteger || type.is_dated()) {
    each([&](std::int64_t row) { tally.numbers.add(view.integer(row)); });
  } else if (type.kind == kDecimal && !has_text_layout(type)) {
    each([&](std::int64_t row) { tally.decimals.add(view.fixed<__int128_t>(row)); });
  } else if (type.kind == kFloat) {
    each([&](std::int64_t row) {
      const double value = view.floating(row);
      std::isnan(value) ? void(++tally.nans) : tally.floats.add(value);
    });
  } else if (type.kind == kText) {
    each([&](std::int64_t row) { tally.texts.add(view.bytes(row).substr(0, kLongestBound + 1)); });
  }
}

void Statistics::add(const arrow::RecordBatch& batch) {
  rows_ += batch.num_rows();
  for (int i = 0; i < batch.num_columns(); ++i) add(tallies_[i], *batch.column_data(i));
}

std::optional<std::string> Statistics::bound(const Tally& tally, bool greatest) {
  const Type& type = tally.column.type;
  const auto end_of = [greatest](const auto& range) {
    return greatest ? range.greatest : range.least;
  };
  Range<double> floats = tally.floats;
  if (tally.nans > 0) floats.add(HUGE_VAL);
  if (const auto number = end_of(floats))
    return std::isfinite(*number) ? float_text(*number) : json_string(float_text(*number));
  if (const auto digits = end_of(tally.decimals))
    return Decimal::parse(fmt::format("{}e-{}", *digits, type.scale)).text();
  if (const auto text = end_of(tally.texts)) {
    const bool is_cut = greatest && text->size() > kLongestBound;
    const std::string start(utf8_prefix(*text, kLongestBound));
    if (is_cut && (*text)[start.size()] == kLastCharacter[0]) return std::nullopt;
    return json_string(is_cut ? start + std::string(kLastCharacter) : start);
  }
  const auto number = end_of(tally.numbers);
  if (!number) return std::nullopt;
  return type.kind == kInteger ? std::to_string(*number) : time_bound(type, *number, greatest);
}

std::optional<std::string> Statistics::exact_bound(const Tally& tally, bool greatest) {
  const Type& type = tally.column.type;
  if (type.kind == kText) return bound(tally, greatest);
  if (const auto number = greatest ? tally.floats.greatest : tally.floats.least) {
    // The two zeros are equal here, and -0 comes first for Iceberg.
    const double value = *number != 0 ? *number : (greatest ? 0.0 : -0.0);
    return json_string(type.size == 32 ? float_text(static_cast<float>(value)) : float_text(value));
  }
  if (const auto number = greatest ? tally.numbers.greatest : tally.numbers.least;
      number && type.is_dated())
    return json_string(type.kind == kDate ? date_text(static_cast<std::int32_t>(*number))
                                          : timestamp_text(*number, ticks_per_second(type),
                                                           type.kind == kTimestampTz));
  const auto text = type.kind == kFloat ? std::nullopt : bound(tally, greatest);
  return text ? std::optional(json_string(*text)) : std::nullopt;
}

std::string Statistics::json(StatisticsStyle style) const {
  const bool is_exact = style == StatisticsStyle::kExact;
  Names nans;
  Names least;
  Names greatest;
  Names nulls;
  for (const Tally& tally : tallies_) {
    // Readers expect a struct's figures for each of its fields, or none.
    if (tally.column.type.is_nested()) continue;
    const std::string key = json_string(tally.column.name) + ":";
    nulls.push_back(key + std::to_string(tally.nulls));
    if (tally.column.type.kind == kFloat) nans.push_back(key + std::to_string(tally.nans));
    const auto low = (is_exact ? exact_bound : bound)(tally, false);
    const auto high = (is_exact ? exact_bound : bound)(tally, true);
    if (!low || !high) continue;
    least.push_back(key + *low);
    greatest.push_back(key + *high);
  }
  return fmt::format(
      R"({{"numRecords":{},"minValues":{{{}}},"maxValues":{{{}}},"nullCount":{{{}}}{}}})", rows_,
      join(least, ","), join(greatest, ","), join(nulls, ","),
      is_exact ? fmt::format(R"(,"nanCount":{{{}}})", join(nans, ",")) : "");
}

std::optional<std::int64_t> known_rows(const std::string& statistics) {
  const Json json = Json::parse(statistics, nullptr, false);
  const auto rows = json.find("numRecords");
  return rows != json.end() && rows->is_number_integer() ? std::optional(rows->get<std::int64_t>())
                                                         : std::nullopt;
}

KnownRange known_range(const std::string& statistics, const Column& column) {
  const Json json = Json::parse(statistics, nullptr, false);
  const Json nulls = member(json, "nullCount", column.name);
  const Json least = member(json, "minValues", column.name);
  const Json greatest = member(json, "maxValues", column.name);
  KnownRange range{
      .may_hold_null = nulls != 0,
      .is_all_null = nulls.is_number() && nulls == known_rows(statistics).value_or(-1)};
  const Type& type = column.type;
  if (type.kind == kInteger && least.is_number_integer() && greatest.is_number_integer()) {
    range.least = least.get<std::int64_t>();
    range.greatest = greatest.get<std::int64_t>();
  }
  if (!least.is_string() || !greatest.is_string()) return range;
  const std::string low = least;
  const std::string high = greatest;
  const auto first = Instant::try_parse(low);
  const auto last = Instant::try_parse(high);
  if (type.kind == kText) {
    // Spark cuts a long text, and puts a character that sorts last on its end.
    range.least = low;
    range.greatest = high.size() >= 32 ? std::string(utf8_prefix(high, high.size() - 1)) : high;
  } else if (type.is_dated() && type.size <= kMicrosecondDigits && first && last &&
             first->has_four_digit_year() && last->has_four_digit_year()) {
    // A time may have been cut to milliseconds.
    range.least = type.kind == kDate ? first->day()
                                     : (first->seconds * kMicrosPerSecond) + (first->nanos / 1000);
    range.greatest = type.kind == kDate
                         ? last->day()
                         : (last->seconds * kMicrosPerSecond) + (last->nanos / 1000) + 1000;
  }
  return range;
}

Bound bound_at(const ColumnView& view, const Type& type, std::int64_t row) {
  return type.kind == kText ? Bound(std::string(view.bytes(row))) : Bound(view.integer(row));
}

}  // namespace floodmark::files
