#include "connectors/mysql/binlog/row_images.h"

#include <cstring>

#include "connectors/mysql/binlog/packed_values.h"

namespace floodmark::mysql::binlog {
namespace {

bool has_bit(std::string_view bitmap, std::size_t bit) {
  return (bitmap[bit / 8] >> bit % 8 & 1) != 0;
}

LoggedForm fixed_string_form(ByteReader& details) {
  constexpr unsigned kEnumType = 247;
  constexpr unsigned kSetType = 248;
  // Two bits of the true type hold the top of the length, inverted.
  const std::uint64_t type = details.number(1);
  const auto length = static_cast<std::uint8_t>(details.number(1));
  if (type != kEnumType && type != kSetType)
    return {Family::kString, static_cast<std::uint8_t>((type & 0x30) == 0x30 ? 1 : 2)};
  return {type == kEnumType ? Family::kOneLabel : Family::kLabels, length};
}

// The numbers are those of the protocol's enum_field_types.
LoggedForm form_in(std::uint8_t type, ByteReader& details) {
  using enum Family;
  const auto detail = [&details] { return static_cast<std::uint8_t>(details.number(1)); };
  const auto timed = [&detail](Family family, int whole_bytes) {
    const std::uint8_t digits = detail();
    return LoggedForm{digits <= 6 ? family : kUnknown,
                      static_cast<std::uint8_t>(whole_bytes + (digits + 1) / 2), 0, digits};
  };
  switch (type) {
    case 1: return {kWhole, 1};
    case 2: return {kWhole, 2};
    case 9: return {kWhole, 3};
    case 3: return {kWhole, 4};
    case 8: return {kWhole, 8};
    case 13: return {kYear, 1};
    case 4: return {detail() == 4 ? kSingle : kUnknown, 4};
    case 5: return {detail() == 8 ? kDouble : kUnknown, 8};
    case 10: return {kDay, 3};
    case 17: return timed(kInstant, 4);
    case 18: return timed(kDayAndClock, 5);
    case 19: return timed(kClock, 3);
    case 15: return {kString, static_cast<std::uint8_t>(details.number(2) < 256 ? 1 : 2)};
    case 16: {
      const int odd_byte = detail() > 0 ? 1 : 0;
      return {kBits, static_cast<std::uint8_t>(odd_byte + detail())};
    }
    case 246: {
      const std::uint8_t precision = detail();
      const std::uint8_t scale = detail();
      return {kFixedPoint, static_cast<std::uint8_t>(decimal_bytes(precision, scale)), precision,
              scale};
    }
    case 245: return {kBinaryJson, detail()};
    case 242:
    case 252:
    case 255: return {kString, detail()};
    case 254: return fixed_string_form(details);
    default: return {};
  }
}

bool is_logged_as(const DeclaredType& type, const LoggedForm& form) {
  using enum Family;
  if (type.family() != form.family) return false;
  if (form.family == kFixedPoint) return form.scale == type.size(1);
  return (form.family != kClock && form.family != kDayAndClock && form.family != kInstant) ||
         form.scale == type.size(0);
}

}  // namespace

TableMap TableMap::parse(ByteReader reader) {
  const auto name = [&reader] {
    std::string text(reader.take(reader.packed()));
    reader.take(1);
    return text;
  };
  TableMap map{{name(), name()}};
  const std::string_view types = reader.take(reader.packed());
  ByteReader details(reader.take(reader.packed()));
  for (const char type : types) {
    const LoggedForm form = map.columns.emplace_back(form_in(type, details));
    if (form.family == Family::kUnknown || form.width == 0 ||
        (form.width > 8 && form.family != Family::kFixedPoint))
      return {map.table};
  }
  return map;
}

std::optional<RowLayout> RowLayout::of(const TableMap& map, const Alterations& table) {
  const Names& names = table.columns();
  const Definition& current = table.current();
  if (map.columns.size() < names.size() || map.columns.size() > names.size() + current.hashes ||
      names.empty())
    return std::nullopt;
  RowLayout layout;
  layout.targets_ = current.columns.size();
  for (std::size_t i = 0; i < map.columns.size(); ++i) {
    Placed& placed = layout.columns_.emplace_back(Placed{map.columns[i]});
    const DeclaredColumn* column = i < names.size() ? current.find(names[i]) : nullptr;
    if (column == nullptr) continue;
    const DeclaredType type = DeclaredType::parse(column->type);
    if (!is_logged_as(type, placed.form)) return std::nullopt;
    placed.target = column - current.columns.data();
    placed.is_signed = placed.form.family == Family::kWhole && !type.is_unsigned;
  }
  return layout;
}

std::string_view RowLayout::take_value(ByteReader& reader, const Placed& column,
                                       std::string& buffer) {
  using enum Family;
  const auto& [family, width, precision, scale] = column.form;
  if (family == kString || family == kBinaryJson) return reader.take(reader.number(width));
  if (family == kFixedPoint) {
    buffer.clear();
    append_decimal(buffer, reader.take(width), precision, scale);
    return buffer;
  }
  if (family > kLabels) return reader.take(width);
  std::uint64_t number = 0;
  if (family == kBits) {
    number = reader.big_endian(width);
  } else {
    number = column.is_signed ? reader.signed_number(width) : reader.number(width);
  }
  if (family == kYear && number > 0) number += 1900;
  buffer.resize(sizeof number);
  std::memcpy(buffer.data(), &number, sizeof number);
  return buffer;
}

void RowLayout::read(ByteReader& reader, std::string_view sent, std::vector<LogCell>& cells,
                     Names& buffers) const {
  std::size_t count = 0;
  for (std::size_t i = 0; i < columns_.size(); ++i) count += has_bit(sent, i) ? 1 : 0;
  const std::string_view nulls = reader.take((count + 7) / 8);
  cells.assign(targets_, {});
  if (buffers.size() < columns_.size()) buffers.resize(columns_.size());
  for (std::size_t i = 0, place = 0; i < columns_.size(); ++i) {
    LogCell cell{LogCell::State::kUnsent};
    if (has_bit(sent, i))
      cell = has_bit(nulls, place++)
                 ? LogCell{}
                 : LogCell{LogCell::State::kValue, take_value(reader, columns_[i], buffers[i])};
    if (const auto& target = columns_[i].target) cells[*target] = cell;
  }
}

std::uint64_t number_in(std::string_view cell) {
  std::uint64_t number = 0;
  std::memcpy(&number, cell.data(), std::min(cell.size(), sizeof number));
  return number;
}

}  // namespace floodmark::mysql::binlog
