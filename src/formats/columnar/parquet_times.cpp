#include "formats/columnar/parquet_times.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include "data/cells.h"
#include "data/number_text.h"
#include "formats/columnar/hybrid_calendar.h"

namespace floodmark::files {
namespace {

std::optional<std::string> spark_property(const parquet::FileMetaData& metadata,
                                          const std::string& name) {
  const auto& pairs = metadata.key_value_metadata();
  const int index = pairs ? pairs->FindKey("org.apache.spark." + name) : -1;
  return index < 0 ? std::nullopt : std::optional(pairs->value(index));
}

// From a certain version on, Spark marks the files that it writes in the hybrid calendar. The
// oldest versions do not name themselves, and are known by the schema that all of them store.
bool is_hybrid_since(const parquet::FileMetaData& metadata, const std::string& mark,
                     const std::vector<std::int64_t>& first_to_mark) {
  if (spark_property(metadata, mark)) return true;
  const auto version = spark_property(metadata, "version");
  if (!version) return spark_property(metadata, "sql.parquet.row.metadata").has_value();
  std::vector<std::int64_t> numbers;
  for (const std::string& text : split(*version, '.'))
    numbers.push_back(try_parse_integer(text).value_or(INT64_MAX));
  return numbers < first_to_mark;
}

// Visits the leaf's values that are not NULL, as they are stored.
template <typename Physical, typename Visit>
void each_stored(const Input& input, parquet::ParquetFileReader& file, int leaf,
                 const Visit& visit) {
  constexpr std::int64_t kAtOnce = 4096;
  std::vector<std::int16_t> definitions(kAtOnce);
  std::vector<std::int16_t> repetitions(kAtOnce);
  std::vector<typename Physical::c_type> values(kAtOnce);
  for (int group = 0; group < file.metadata()->num_row_groups(); ++group) {
    const auto chunk = file.RowGroup(group)->Column(leaf);
    auto& reader = static_cast<parquet::TypedColumnReader<Physical>&>(*chunk);
    for (std::int64_t count = 0; reader.ReadBatch(kAtOnce, definitions.data(), repetitions.data(),
                                                  values.data(), &count) > 0;) {
      input.context.cancel.throw_if_cancelled();
      std::for_each_n(values.begin(), count, visit);
    }
  }
}

// Spark counts microseconds from Julian day 0 in 64 bits, which wrap round after the year 287000.
// It stores that count as days and nanoseconds, so both may be negative.
Instant int96_moment(const Input& input, const parquet::Int96& stored) {
  constexpr __int128_t kMicrosPerDay = __int128_t{kSecondsPerDay} * kMicrosPerSecond;
  const auto nanos = static_cast<std::int64_t>(parquet::DecodeInt96Timestamp(stored).nanoseconds);
  const std::int64_t below_micro = (nanos % 1000 + 1000) % 1000;
  const __int128_t julian = static_cast<std::int32_t>(stored.value[2]) * kMicrosPerDay +
                            (__int128_t{nanos} - below_micro) / 1000;
  const __int128_t micros = julian - parquet::kJulianToUnixEpochDays * kMicrosPerDay;
  if (julian < INT64_MIN || micros > INT64_MAX)
    fail(ErrorKind::kData, "{} is damaged: an INT96 value is no time.", input.name);
  Instant moment = Instant::from_ticks(static_cast<std::int64_t>(micros), kMicrosPerSecond);
  moment.nanos += static_cast<std::int32_t>(below_micro);
  return moment;
}

__int128_t ticks_of(const Instant& moment, std::int64_t per_second) {
  return __int128_t{moment.seconds} * per_second + moment.nanos / (kNanosPerSecond / per_second);
}

bool fits_nanoseconds(const Instant& moment) {
  const __int128_t nanos = ticks_of(moment, kNanosPerSecond);
  return nanos > -kInfiniteTime && nanos < kInfiniteTime;
}

std::int64_t ticks_in(parquet::LogicalType::TimeUnit::unit unit) {
  if (unit == parquet::LogicalType::TimeUnit::MILLIS) return 1000;
  return unit == parquet::LogicalType::TimeUnit::MICROS ? kMicrosPerSecond : kNanosPerSecond;
}

}  // namespace

ParquetTimes::ParquetTimes(const Input& input, parquet::ParquetFileReader& file) {
  const auto metadata = file.metadata();
  zone_ = spark_property(*metadata, "timeZone").value_or("UTC");
  const bool is_hybrid = is_hybrid_since(*metadata, "legacyDateTime", {3});
  for (int i = 0; i < metadata->num_columns(); ++i) {
    const parquet::LogicalType* logical = metadata->schema()->Column(i)->logical_type().get();
    const auto* moment = dynamic_cast<const parquet::TimestampLogicalType*>(logical);
    const auto* clock = dynamic_cast<const parquet::TimeLogicalType*>(logical);
    if (is_hybrid && logical->is_date()) leaves_[i] = {Leaf::Kind::kDate};
    // Spark added zoneless timestamps after it had left the hybrid calendar.
    if (is_hybrid && moment != nullptr && moment->is_adjusted_to_utc())
      leaves_[i] = {Leaf::Kind::kMoment, ticks_in(moment->time_unit()), true};
    if (clock == nullptr || ticks_in(clock->time_unit()) != kNanosPerSecond) continue;
    bool is_fine = false;
    each_stored<parquet::Int64Type>(
        input, file, i, [&is_fine](std::int64_t nanos) { is_fine = is_fine || nanos % 1000 != 0; });
    if (is_fine) leaves_[i] = {Leaf::Kind::kClock, kNanosPerSecond, false, false, arrow::utf8()};
  }
  plan_int96(input, file, is_hybrid_since(*metadata, "legacyINT96", {3, 1}));
  for (auto& [i, leaf] : leaves_) {
    const parquet::schema::Node& root = *metadata->schema()->GetColumnRoot(i);
    leaf.is_nested = root.is_group() || root.is_repeated();
  }
}

// INT96 holds nanoseconds of any year. Arrow reads all of a file's in one unit, and drops either
// the nanoseconds or the far years.
void ParquetTimes::plan_int96(const Input& input, parquet::ParquetFileReader& file,
                              bool is_hybrid) {
  struct Seen {
    bool fine = false;
    bool far = false;
    bool before_day_1 = false;
  };
  std::map<int, Seen> found;
  for (int i = 0; i < file.metadata()->num_columns(); ++i) {
    if (file.metadata()->schema()->Column(i)->physical_type() != parquet::Type::INT96) continue;
    Seen& seen = found[i];
    each_stored<parquet::Int96Type>(input, file, i, [&](const parquet::Int96& stored) {
      const Instant moment = int96_moment(input, stored);
      seen.fine = seen.fine || moment.nanos % 1000 != 0;
      seen.far = seen.far || !fits_nanoseconds(moment);
      seen.before_day_1 = seen.before_day_1 || static_cast<std::int32_t>(stored.value[2]) < 1;
    });
    if (seen.fine) int96_unit_ = arrow::TimeUnit::NANO;
  }
  const bool in_nanos = int96_unit_ == arrow::TimeUnit::NANO;
  for (const auto& [i, seen] : found) {
    const bool overflows = in_nanos && seen.far;
    if (!is_hybrid && !overflows && !seen.before_day_1) continue;
    leaves_[i] = {Leaf::Kind::kMoment, in_nanos ? kNanosPerSecond : kMicrosPerSecond, is_hybrid};
    if (overflows)
      leaves_[i].type = seen.fine ? arrow::utf8() : arrow::timestamp(arrow::TimeUnit::MICRO);
    if (overflows || seen.before_day_1) find_misread(input, file, i);
  }
}

void ParquetTimes::find_misread(const Input& input, parquet::ParquetFileReader& file, int index) {
  Leaf& leaf = leaves_[index];
  const auto as_arrow_reads = [this](const parquet::Int96& stored) -> std::int64_t {
    if (stored.value[2] == 0) return 0;
    return int96_unit_ == arrow::TimeUnit::NANO ? parquet::Int96GetNanoSeconds(stored)
                                                : parquet::Int96GetMicroSeconds(stored);
  };
  each_stored<parquet::Int96Type>(input, file, index, [&](const parquet::Int96& stored) {
    const Instant moment = int96_moment(input, stored);
    if (ticks_of(moment, leaf.ticks_per_second) != as_arrow_reads(stored))
      leaf.misread[as_arrow_reads(stored)] = moment;
  });
  each_stored<parquet::Int96Type>(input, file, index, [&](const parquet::Int96& stored) {
    const auto found = leaf.misread.find(as_arrow_reads(stored));
    if (found != leaf.misread.end() && found->second != int96_moment(input, stored))
      fail(ErrorKind::kData, "{} has two INT96 times that the Parquet library cannot tell apart.",
           input.name);
  });
}

std::shared_ptr<arrow::DataType> ParquetTimes::type_of(
    int leaf, const std::shared_ptr<arrow::DataType>& read) const {
  const auto found = leaves_.find(leaf);
  const bool differs = found != leaves_.end() && found->second.type && !found->second.is_nested;
  return differs ? found->second.type : read;
}

std::shared_ptr<arrow::ArrayData> ParquetTimes::corrected(
    const std::shared_ptr<arrow::ArrayData>& values, int& leaf) const {
  if (values->child_data.empty()) {
    const auto found = leaves_.find(leaf++);
    return found == leaves_.end() ? values : corrected_leaf(*values, found->second);
  }
  auto nested = values->Copy();
  for (auto& child : nested->child_data) child = corrected(child, leaf);
  return nested;
}

std::shared_ptr<arrow::ArrayData> ParquetTimes::corrected_leaf(const arrow::ArrayData& values,
                                                               const Leaf& leaf) const {
  if (leaf.type && leaf.is_nested)
    throw BadValue("the times inside it do not all fit one unit, or are finer than a microsecond");
  const bool as_text = leaf.type && leaf.type->id() == arrow::Type::STRING;
  const ColumnView view(values);
  ColumnBuilder column(as_text ? Type::of(kText) : Type::integer(values.type->bit_width()));
  for (std::int64_t row = 0; row < values.length; ++row) {
    if (view.is_null(row)) {
      column.append_null();
    } else if (leaf.kind == Leaf::Kind::kDate) {
      column.append_integer(rebased_day(view.integer(row)));
    } else {
      const auto misread = leaf.misread.find(view.integer(row));
      Instant moment = misread != leaf.misread.end()
                           ? misread->second
                           : Instant::from_ticks(view.integer(row), leaf.ticks_per_second);
      if (leaf.is_hybrid) moment = rebased_moment(moment, zone_);
      const __int128_t ticks =
          ticks_of(moment, leaf.type ? kMicrosPerSecond : leaf.ticks_per_second);
      if (ticks < INT64_MIN) throw BadValue(moment.text(false), "is out of range");
      constexpr std::size_t kDateAndSpace = 11;
      as_text ? column.append_bytes(
                    moment.text(false).substr(leaf.kind == Leaf::Kind::kClock ? kDateAndSpace : 0))
              : column.append_fixed(static_cast<std::int64_t>(ticks));
    }
  }
  auto result = column.finish();
  result->type = leaf.type ? leaf.type : values.type;
  return result;
}

}  // namespace floodmark::files
