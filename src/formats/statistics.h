// Writes and reads a data file's statistics, in Delta Lake's JSON.
#pragma once

#include "data/cells.h"

namespace floodmark::files {

class Statistics {
 public:
  explicit Statistics(const Schema& columns);

  void add(const arrow::RecordBatch& batch);
  std::int64_t rows() const { return rows_; }
  // Bounds may be wider than the values, but are not left out: the deltalake package takes a
  // missing bound to mean that no filter matches the file.
  std::string json() const;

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
    Range<std::int64_t> numbers;
    Range<__int128_t> decimals;
    Range<double> floats;
    Range<std::string> texts;
  };

  static void add(Tally& tally, const arrow::ArrayData& values);
  static std::optional<std::string> bound(const Tally& tally, bool greatest);

  std::vector<Tally> tallies_;
  std::int64_t rows_ = 0;
};

// Holds what any writer's statistics prove about one column.
struct KnownRange {
  // Both bounds are set, or neither. The greatest text may be only a value's beginning.
  std::optional<Value> least;
  std::optional<Value> greatest;
  bool may_hold_null = true;
  bool is_all_null = false;
};

KnownRange known_range(const std::string& statistics, const Column& column);
std::optional<std::int64_t> known_rows(const std::string& statistics);

}  // namespace floodmark::files
