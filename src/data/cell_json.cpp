#include "data/cell_json.h"

#include "data/cell_text.h"

namespace floodmark {
namespace {

void append_nested_json(std::string& json, const ColumnView& column, const Type& type,
                        std::int64_t row) {
  const Schema& children = type.children;
  json += type.kind == kList ? '[' : '{';
  const std::size_t start = json.size();
  if (type.kind == kStruct) {
    for (std::size_t i = 0; i < children.size(); ++i) {
      append_json_string(i > 0 ? json += ',' : json, children[i].name);
      append_json(json += ':', column.child(i), children[i].type, row);
    }
  } else {
    for (const std::int64_t at : column.elements(row)) {
      if (json.size() > start) json += ',';
      if (type.kind == kMap) {
        append_json_string(json, printable_text(column.child(0), children[0].type, at));
        json += ':';
      }
      append_json(json, column.child(children.size() - 1), children.back().type, at);
    }
  }
  json += type.kind == kList ? ']' : '}';
}

void append_printed(ColumnBuilder& column, const std::string& text) {
  const bool is_hex = column.type().kind == kBinary && text.starts_with("\\x");
  append_text(column, is_hex ? from_hex(std::string_view(text).substr(2)) : text);
}

void append_fields(ColumnBuilder& column, const JsonValue& value) {
  const Schema& fields = column.type().children;
  const bool is_by_position = value.kind == JsonValue::Kind::kArray;
  std::vector<const JsonValue*> found(fields.size());
  for (std::size_t i = 0; i < value.items.size(); ++i) {
    const JsonValue& item = value.items[i];
    const bool is_in_place = is_by_position || (i < fields.size() && fields[i].name == item.name);
    const Column* field = is_in_place ? &fields[i] : find_column(fields, item.name);
    if (field == nullptr && item.is_null()) continue;
    if (field == nullptr)
      throw BadValue(item.name, "is not a field of " + excerpt(to_string(column.type()), 200));
    if (std::exchange(found[field - fields.data()], &item) != nullptr)
      throw BadValue(item.name, "is a key twice in one object");
  }
  for (std::size_t i = 0; i < fields.size(); ++i)
    found[i] != nullptr ? append_parsed(column.child(i), *found[i]) : column.child(i).append_null();
}

}  // namespace

void append_json(std::string& json, const ColumnView& column, const Type& type, std::int64_t row) {
  if (column.is_null(row)) {
    json += "null";
    return;
  }
  if (type.is_nested()) return append_nested_json(json, column, type, row);
  std::string text = printable_text(column, type, row);
  if (type.padded) text.erase(text.find_last_not_of(' ') + 1);
  // In JSON, a line break can only stand between two tokens.
  if (type.kind == kJson)
    std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  if ((type.is_number() && is_digit(text.back())) || type.kind == kBoolean || type.kind == kJson) {
    json += text;
  } else {
    append_json_string(json, text);
  }
}

void append_parsed(ColumnBuilder& column, const JsonValue& value) {
  using Kind = JsonValue::Kind;
  const Type& type = column.type();
  if (value.is_null()) return column.append_null();
  if (type.kind == kJson) return column.append_bytes(value.json());
  if (!type.is_nested()) return append_printed(column, value.plain_text());
  const bool is_tuple = type.kind == kStruct && value.kind == Kind::kArray &&
                        value.items.size() == type.children.size();
  if (value.kind != (type.kind == kList ? Kind::kArray : Kind::kObject) && !is_tuple)
    throw BadValue(value.json(), "is not a " + excerpt(to_string(type), 200));
  column.begin_nested();
  if (type.kind == kStruct) return append_fields(column, value);
  for (const JsonValue& item : value.items) {
    if (type.kind == kMap) append_printed(column.child(0), item.name);
    append_parsed(column.child(type.children.size() - 1), item);
  }
}

}  // namespace floodmark
