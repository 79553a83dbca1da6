#include "connectors/mongodb/client/bson_writing.h"

#include "data/cell_text.h"
#include "data/geometry.h"
#include "data/json_value.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark::mongodb {
namespace {

// One field that is about to be added.
struct Field {
  bson_t* document;
  std::string_view name;

  template <typename Append, typename... Values>
  void add(Append append, Values... values) const {
    if (!append(document, name.empty() ? "" : name.data(), static_cast<int>(name.size()),
                values...))
      throw BadValue(name, "cannot be the name of a BSON field");
  }
  void add_text(std::string_view text) const {
    add(bson_append_utf8, text.empty() ? "" : text.data(), static_cast<int>(text.size()));
  }
  void add_binary(bson_subtype_t subtype, std::string_view bytes) const {
    add(bson_append_binary, subtype, reinterpret_cast<const std::uint8_t*>(bytes.data()),
        static_cast<std::uint32_t>(bytes.size()));
  }
  void add_decimal(const std::string& text) const {
    bson_decimal128_t number;
    constexpr int kDigits = 34;
    const auto finite = Decimal::try_parse(text);
    if ((finite && finite->significant_digits() > kDigits) ||
        !bson_decimal128_from_string(text.c_str(), &number))
      throw BadValue(text, "has more than the 34 digits of a BSON decimal");
    add(bson_append_decimal128, &number);
  }
};

// A number becomes a double only if it has an exponent or would print back the same.
void add_number(const Field& field, const std::string& text) {
  const auto integer = text.find_first_of(".eE") == std::string::npos && text != "-0"
                           ? try_parse_integer(text)
                           : std::nullopt;
  if (integer)
    return std::in_range<std::int32_t>(*integer)
               ? field.add(bson_append_int32, static_cast<std::int32_t>(*integer))
               : field.add(bson_append_int64, *integer);
  const auto number = try_parse_double(text);
  if (number &&
      (float_text(*number) == text || float_text(*number) + ".0" == text ||
       text.find_first_of("eE") != std::string::npos) &&
      text.find_first_of(".eE") != std::string::npos)
    return field.add(bson_append_double, *number);
  field.add_decimal(text);
}

// In JSON that came from MongoDB, an object such as {"$date": ...} stands for a value of another
// type.
void add_json(const Field& field, const JsonValue& value, bool is_extended) {
  using Kind = JsonValue::Kind;
  if (value.is_null()) return field.add(bson_append_null);
  if (value.kind == Kind::kTruth) return field.add(bson_append_bool, value.text == "true");
  if (value.kind == Kind::kNumber) return add_number(field, value.text);
  if (value.kind == Kind::kString) return field.add_text(value.text);
  if (is_extended && value.kind == Kind::kObject && !value.items.empty() &&
      value.items[0].name.starts_with('$') && value.items[0].name != "$ref") {
    const Document wrapper(Json{{"v", Json::parse(value.json())}});
    const bson_iter_t inner = wrapper.find("v").value();
    return field.add(bson_append_iter, &inner);
  }
  const Document nested;
  for (std::size_t i = 0; i < value.items.size(); ++i)
    add_json({nested.get(), value.kind == Kind::kArray ? std::to_string(i) : value.items[i].name},
             value.items[i], is_extended);
  field.add(value.kind == Kind::kArray ? bson_append_array : bson_append_document, nested.get());
}

void add_time(const Field& field, const Type& type, const ColumnView& cells, std::int64_t row) {
  const std::int64_t ticks = cells.integer(row);
  if (std::abs(ticks) == (type.kind == kDate ? kInfiniteDate : kInfiniteTime))
    throw BadValue(cell_text(cells, type, row), "is infinite, and BSON has no timestamp for it");
  if (type.kind == kDate) return field.add(bson_append_date_time, ticks * kSecondsPerDay * 1000);
  const std::int64_t per_milli = ticks_per_second(type) / 1000;
  if (ticks % per_milli != 0)
    throw BadValue(cell_text(cells, type, row), "is finer than the milliseconds of a BSON date");
  field.add(bson_append_date_time, ticks / per_milli);
}

void add_value(const Field& field, const Type& type, const ColumnView& cells, std::int64_t row);

void add_nested(const Field& field, const Type& type, const ColumnView& cells, std::int64_t row) {
  const Document nested;
  const Schema& children = type.children;
  for (std::size_t i = 0; type.kind == kStruct && i < children.size(); ++i)
    add_value({nested.get(), children[i].name}, children[i].type, cells.child(i), row);
  if (type.kind == kStruct) return field.add(bson_append_document, nested.get());
  for (std::size_t index = 0; const std::int64_t at : cells.elements(row)) {
    const std::string name = type.kind == kMap
                                 ? printable_text(cells.child(0), children[0].type, at)
                                 : std::to_string(index++);
    add_value({nested.get(), name}, children.back().type, cells.child(children.size() - 1), at);
  }
  field.add(type.kind == kMap ? bson_append_document : bson_append_array, nested.get());
}

void add_value(const Field& field, const Type& type, const ColumnView& cells, std::int64_t row) {
  if (cells.is_null(row)) return field.add(bson_append_null);
  if (type.is_nested()) return add_nested(field, type, cells, row);
  switch (type.kind) {
    case kGeometry:
      return field.add_binary(BSON_SUBTYPE_BINARY,
                              Geometry::parse(cells.bytes(row), type.size).extended());
    case kBoolean: return field.add(bson_append_bool, cells.boolean(row));
    case kInteger:
      return type.size <= 32
                 ? field.add(bson_append_int32, static_cast<std::int32_t>(cells.integer(row)))
                 : field.add(bson_append_int64, cells.integer(row));
    case kFloat: return field.add(bson_append_double, cells.floating(row));
    case kDecimal: return field.add_decimal(cell_text(cells, type, row));
    case kDate:
    case kTimestamp:
    case kTimestampTz: return add_time(field, type, cells, row);
    case kBinary: return field.add_binary(BSON_SUBTYPE_BINARY, cells.bytes(row));
    case kUuid: return field.add_binary(BSON_SUBTYPE_UUID, cells.raw(row));
    case kJson:
      return add_json(field, JsonValue::parse(cells.bytes(row)), type.native.engine == kEngine);
    default: {
      std::string text = cell_text(cells, type, row);
      if (type.padded) text.erase(text.find_last_not_of(' ') + 1);
      return field.add_text(text);
    }
  }
}

}  // namespace

void add_cell(const Document& document, const WireColumn& column, const ColumnView& cells,
              std::int64_t row) {
  const bool is_verbatim = column.transport == Transport::kVerbatim;
  if (cells.is_null(row) && (is_verbatim || column.type.kind == kJson)) return;
  if (is_verbatim)
    return void(document.add(column.name, Document::of_bytes(cells.bytes(row)).find("v").value()));
  add_value({document.get(), column.name}, column.type, cells, row);
}

}  // namespace floodmark::mongodb
