#include "connectors/mongodb/client/bson_writing.h"

#include <simdjson.h>

#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark::mongodb {
namespace {

namespace ondemand = simdjson::ondemand;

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

void add_json(const Field& field, ondemand::value value) {
  const Document nested;
  switch (value.type()) {
    case ondemand::json_type::object:
      for (auto member : value.get_object()) {
        const std::string name(member.unescaped_key().value());
        add_json({nested.get(), name}, member.value());
      }
      return field.add(bson_append_document, nested.get());
    case ondemand::json_type::array: {
      std::size_t index = 0;
      for (auto item : value.get_array())
        add_json({nested.get(), std::to_string(index++)}, item.value());
      return field.add(bson_append_array, nested.get());
    }
    case ondemand::json_type::number:
      return add_number(field, std::string(trim(value.raw_json_token())));
    case ondemand::json_type::string: return field.add_text(value.get_string());
    case ondemand::json_type::boolean: return field.add(bson_append_bool, value.get_bool().value());
    default: return field.add(bson_append_null);
  }
}

void add_json_text(const Field& field, std::string_view text) {
  thread_local ondemand::parser parser;
  // simdjson treats a scalar as an ordinary value only inside brackets.
  const simdjson::padded_string json(fmt::format("[{}]", text));
  try {
    ondemand::document document = parser.iterate(json);
    for (auto item : document.get_array()) add_json(field, item.value());
  } catch (const simdjson::simdjson_error&) {
    throw BadValue(text, "is not JSON that BSON can hold");
  }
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

}  // namespace

void add_cell(const Document& document, const WireColumn& column, const ColumnView& cells,
              std::int64_t row) {
  const Field field{document.get(), column.name};
  const Type& type = column.type;
  const bool is_verbatim = column.transport == Transport::kVerbatim;
  if (cells.is_null(row))
    return is_verbatim || type.kind == kJson ? void() : field.add(bson_append_null);
  if (is_verbatim)
    return void(document.add(column.name, Document::of_bytes(cells.bytes(row)).find("v").value()));
  switch (type.kind) {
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
    case kJson: return add_json_text(field, cells.bytes(row));
    default:
      return has_text_layout(type) ? field.add_text(cells.bytes(row))
                                   : field.add_text(cell_text(cells, type, row));
  }
}

}  // namespace floodmark::mongodb
