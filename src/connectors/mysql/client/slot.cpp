#include "connectors/mysql/client/slot.h"

#include "base/failure.h"
#include "connectors/mysql/client/vectors.h"
#include "data/cell_text.h"
#include "data/geometry.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark::mysql {
namespace {

std::string time_text(const MYSQL_TIME& time) {
  return fmt::format("{}{:02}:{:02}:{:02}{}", time.neg != 0 ? "-" : "", time.hour, time.minute,
                     time.second,
                     time.second_part == 0 ? "" : fmt::format(".{:06}", time.second_part));
}

std::string datetime_text(const MYSQL_TIME& time, TypeKind kind) {
  const std::string date = fmt::format("{:04}-{:02}-{:02}", time.year, time.month, time.day);
  return kind == kDate
             ? date
             : fmt::format("{} {}{}", date, time_text(time), kind == kTimestampTz ? "+00:00" : "");
}

std::int64_t micros_of_day(const MYSQL_TIME& time) {
  return ((std::int64_t{time.hour} * 60 + time.minute) * 60 + time.second) * kMicrosPerSecond +
         static_cast<std::int64_t>(time.second_part);
}

// MySQL puts the SRID before the WKB.
Geometry geometry_in(std::string_view bytes) {
  std::int32_t srid = 0;
  std::memcpy(&srid, bytes.data(), std::min(sizeof srid, bytes.size()));
  return Geometry::parse(bytes.substr(std::min(sizeof srid, bytes.size())), srid);
}

void append_datetime(ColumnBuilder& column, Slot& slot, const ReadOptions& options) {
  namespace chrono = std::chrono;
  const MYSQL_TIME& time = slot.value.time;
  const chrono::year_month_day date{chrono::year(static_cast<int>(time.year)),
                                    chrono::month(time.month), chrono::day(time.day)};
  if (!date.ok() || time.year == 0) {
    if (!options.zero_dates_are_null)
      throw BadValue(datetime_text(time, column.type().kind),
                     "is no date (with zero_dates=null in the URI, it is read as NULL)");
    ++slot.zero_dates;
    return column.append_null();
  }
  const auto days = static_cast<std::int32_t>(chrono::sys_days(date).time_since_epoch().count());
  if (column.type().kind == kDate) return column.append_fixed(days);
  column.append_fixed(days * kSecondsPerDay * kMicrosPerSecond + micros_of_day(time));
}

}  // namespace

void append_slot(ColumnBuilder& column, Slot& slot, std::string_view bytes, const Type& found,
                 const ReadOptions& options) {
  const Type& wanted = column.type();
  const bool same_type =
      wanted.kind == found.kind && (wanted.kind != kFloat || wanted.size == found.size);
  switch (slot.form) {
    case Slot::Form::kSigned:
      return same_type ? column.append_integer(slot.value.integer)
                       : append_text(column, std::to_string(slot.value.integer));
    case Slot::Form::kUnsigned:
      return append_text(column, std::to_string(static_cast<std::uint64_t>(slot.value.integer)));
    case Slot::Form::kBits: {
      std::uint64_t number = 0;
      for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
      return append_text(column, std::to_string(number));
    }
    case Slot::Form::kSingle:
      return same_type ? column.append_fixed(slot.value.single)
                       : append_text(column, float_text(slot.value.single));
    case Slot::Form::kDouble:
      return same_type ? column.append_fixed(slot.value.floating)
                       : append_text(column, float_text(slot.value.floating));
    case Slot::Form::kTimeOfDay: return append_text(column, time_text(slot.value.time));
    case Slot::Form::kVector: return append_text(column, vector_text(bytes));
    case Slot::Form::kDateTime:
      return same_type ? append_datetime(column, slot, options)
                       : append_text(column, datetime_text(slot.value.time, found.kind));
    case Slot::Form::kBytes:
      if (found.kind == kGeometry && wanted.kind != kBinary)
        return append_text(column, to_hex(geometry_in(bytes).extended()));
      return same_type && wanted.kind == kJson ? column.append_bytes(bytes)
                                               : append_text(column, bytes);
  }
}

void warn_of_zero_dates(std::vector<Slot>& slots, const WireSchema& columns,
                        const Context& context) {
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (const std::int64_t count = std::exchange(slots[i].zero_dates, 0); count > 0)
      context.warn(
          fmt::format("column \"{}\": {} zero dates were read as NULL.", columns[i].name, count));
  }
}

}  // namespace floodmark::mysql
