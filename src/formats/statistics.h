// Writes and reads a data file's statistics, in the shape of Delta Lake's JSON.
#pragma once

#include <variant>
#include "data/cells.h"

namespace floodmark::files {

enum class StatisticsStyle : std::uint8_t {
  // Bounds may be wider than the values, but are not left out: the deltalake package takes a
  // missing
  // bound to mean that no filter matches the file.
  kDelta,
  // A bound is a string with a value's exact text, unless that is a long text. NaNs are no bounds,
  // and are counted in nanCount.
  kExact,
};

class Statistics {
 public:
  explicit Statistics(const Schema& columns);

  void add(const arrow::RecordBatch& batch);
  std::int64_t rows() const { return rows_; }
  std::string json(StatisticsStyle style) const;

 private:
  template <typename T>
  struct Range {
    std::optional<T> least;
    std::optional<T> greatest;

    template <typename Seen>
    void add(const Seen& value) {
      if (!least || value < *least) least = value;
      if (!greatest || value > *greatest) greatest = value;
    }
  };
  struct Tally {
    Column column;
    std::int64_t nulls = 0;
    std::int64_t nans = 0;
    Range<std::int64_t> numbers;
    Range<__int128_t> decimals;
    Range<double> floats;
    Range<std::string> texts;
  };

  static void add(Tally& tally, const arrow::ArrayData& values);
  static std::optional<std::string> bound(const Tally& tally, bool greatest);
  static std::optional<std::string> exact_bound(const Tally& tally, bool greatest);

  std::vector<Tally> tallies_;
  std::int64_t rows_ = 0;
};

// Writes a date or a time as a bound in Delta Lake's JSON, if its year has four digits.
std::optional<std::string> time_bound(const Type& type, std::int64_t ticks, bool greatest);

// A bound is an integer, a date's days, a timestamp's ticks or a text.
using Bound = std::variant<std::int64_t, std::string>;
inline bool has_bounds(const Type& type) {
  return type.kind == kInteger || type.kind == kText || type.is_dated();
}
// The type must have bounds, and the cell must not be NULL.
Bound bound_at(const ColumnView& view, const Type& type, std::int64_t row);

// Holds what any writer's statistics prove about one column.
struct KnownRange {
  // Both bounds are set, or neither. The greatest text may be only a value's beginning.
  std::optional<Bound> least;
  std::optional<Bound> greatest;
  bool may_hold_null = true;
  bool is_all_null = false;
};

KnownRange known_range(const std::string& statistics, const Column& column);
std::optional<std::int64_t> known_rows(const std::string& statistics);

}  // namespace floodmark::files
