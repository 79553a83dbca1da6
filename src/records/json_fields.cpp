#include "records/json_fields.h"

#include <simdjson.h>

#include "data/cell_text.h"
#include "data/number_text.h"

namespace floodmark::records {
namespace {

namespace ondemand = simdjson::ondemand;

Shape shape_of_number(std::string_view text) {
  if (const auto integer = try_parse_integer(text)) return shape_of_integer(*integer);
  Decimal::parse(text);
  return text.find_first_of(".eE") != std::string_view::npos && try_parse_double(text)
             ? Shape::kDouble
             : Shape::kDecimal;
}

JsonField field_of(ondemand::value value) {
  const ondemand::json_type type = value.type();
  const bool is_nested = type == ondemand::json_type::object || type == ondemand::json_type::array;
  const std::string_view json = trim(is_nested ? value.raw_json().value() : value.raw_json_token());
  if (is_nested) return {Shape::kOther, json, json};
  if (type == ondemand::json_type::string) return {Shape::kText, json, value.get_string()};
  if (type == ondemand::json_type::number) return {shape_of_number(json), json, json};
  if (json != "null" && json != "true" && json != "false")
    throw BadValue(json, "is not a JSON value");
  return {json == "null" ? Shape::kNull : Shape::kBoolean, json, json};
}

}  // namespace

void append_field(ColumnBuilder& builder, const WireColumn& column, const JsonField& field) {
  if (column.type.kind == kJson) return append_text(builder, field.json);
  field.shape == Shape::kNull ? builder.append_null() : append_text(builder, field.text);
}

struct JsonFields::State {
  ondemand::parser parser;
  std::string padded;
};

JsonFields::JsonFields() : state_(std::make_unique<State>()) {}
JsonFields::~JsonFields() = default;

void JsonFields::parse(std::string_view json,
                       const std::function<void(std::string_view, const JsonField&)>& visit) {
  std::string& padded = state_->padded;
  padded.assign(json).append(simdjson::SIMDJSON_PADDING, ' ');
  try {
    ondemand::document document = state_->parser.iterate(padded.data(), json.size(), padded.size());
    for (auto member : document.get_object()) {
      const std::string_view name = member.unescaped_key();
      visit(name, field_of(member.value()));
    }
    if (!document.at_end()) throw BadValue(json, "has more after its JSON object");
  } catch (const simdjson::simdjson_error&) {
    throw BadValue(json, "is not a JSON object");
  }
}

}  // namespace floodmark::records
