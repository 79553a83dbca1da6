// Corrects the dates and times that Arrow's Parquet reader would give wrongly, or not at all:
// Spark's legacy calendar, INT96 values that overflow, and nanoseconds that no type holds.
#pragma once

#include <unordered_map>

#include "data/time_text.h"
#include "formats/format.h"

namespace parquet {
class ParquetFileReader;
}

namespace floodmark::files {

// A leaf is one of Parquet's own columns, of which a struct has several.
class ParquetTimes {
 public:
  ParquetTimes() = default;
  // Scans each leaf of INT96 or of nanosecond times of day, to choose its type.
  ParquetTimes(const Input& input, parquet::ParquetFileReader& file);

  // Arrow must be told to read INT96 in this unit.
  arrow::TimeUnit::type int96_unit() const { return int96_unit_; }
  // Returns the type that corrected() gives the column which begins at this leaf.
  std::shared_ptr<arrow::DataType> type_of(int leaf,
                                           const std::shared_ptr<arrow::DataType>& read) const;
  // `leaf` is the column's first leaf, and is moved past its last. Throws BadValue.
  std::shared_ptr<arrow::ArrayData> corrected(const std::shared_ptr<arrow::ArrayData>& values,
                                              int& leaf) const;

 private:
  struct Leaf {
    enum class Kind : std::uint8_t { kDate, kMoment, kClock };

    Kind kind = Kind::kMoment;
    std::int64_t ticks_per_second = kMicrosPerSecond;  // This is the unit that Arrow returns.
    bool is_hybrid = false;
    bool is_nested = false;
    std::shared_ptr<arrow::DataType> type;  // Set if Arrow's type cannot hold every value.
    // Maps each wrong value that Arrow returns to the true one.
    std::unordered_map<std::int64_t, Instant> misread;
  };

  void plan_int96(const Input& input, parquet::ParquetFileReader& file, bool is_hybrid);
  void find_misread(const Input& input, parquet::ParquetFileReader& file, int index);
  std::shared_ptr<arrow::ArrayData> corrected_leaf(const arrow::ArrayData& values,
                                                   const Leaf& leaf) const;

  std::map<int, Leaf> leaves_;  // Only leaves that may need correcting are here.
  arrow::TimeUnit::type int96_unit_ = arrow::TimeUnit::MICRO;
  std::string zone_;
};

}  // namespace floodmark::files
