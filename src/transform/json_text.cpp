#include "transform/json_text.h"

#include <arrow/array.h>

#include "data/cell_text.h"
#include "transform/arrow_input.h"

namespace floodmark {
namespace {

// The values inside a list or struct. Nested ones are already JSON.
struct Inner {
  Inner(const std::shared_ptr<arrow::Array>& array, const std::string& name)
      : type(type_of(*array->type(), name, Nested::kAsJson)),
        values(in_layout(array, {name, type})),
        view(*values) {}

  Type type;
  std::shared_ptr<arrow::ArrayData> values;
  ColumnView view;
};

using AppendRow = std::function<void(std::string&, std::int64_t)>;

AppendRow objects(const arrow::StructArray& array, const std::string& name) {
  std::vector<Inner> fields;
  for (const auto& field : array.fields()) fields.emplace_back(field, name);
  return [fields, &array](std::string& json, std::int64_t row) {
    json += '{';
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (i > 0) json += ',';
      append_json_string(json, array.type()->field(static_cast<int>(i))->name());
      append_json(json += ':', fields[i].view, fields[i].type, row);
    }
    json += '}';
  };
}

// `keys` is null for a list. Only the items of this array's rows are converted.
template <typename List>
AppendRow sequences(const List& array, const std::shared_ptr<arrow::Array>& keys,
                    const std::shared_ptr<arrow::Array>& items, const std::string& name) {
  const std::int64_t last = array.length() - 1;
  const std::int64_t first = array.value_offset(0);
  const std::int64_t count = array.value_offset(last) + array.value_length(last) - first;
  const auto labels = keys ? std::optional(Inner(keys->Slice(first, count), name)) : std::nullopt;
  return [&array, first, labels, inner = Inner(items->Slice(first, count), name)](
             std::string& json, std::int64_t row) {
    json += labels ? '{' : '[';
    for (std::int64_t i = 0; i < array.value_length(row); ++i) {
      const std::int64_t at = array.value_offset(row) - first + i;
      if (i > 0) json += ',';
      if (labels) append_json_string(json, printable_text(labels->view, labels->type, at));
      append_json(labels ? json += ':' : json, inner.view, inner.type, at);
    }
    json += labels ? '}' : ']';
  };
}

template <typename List>
AppendRow lists(const arrow::Array& values, const std::string& name) {
  const auto& array = static_cast<const List&>(values);
  // Parquet's reader gives a map whose keys are marked optional as a list of its entries.
  const auto* entries = dynamic_cast<const arrow::StructArray*>(array.values().get());
  if (entries != nullptr && array.type()->field(0)->name() == "key_value" &&
      entries->num_fields() == 2 && entries->null_count() + entries->field(0)->null_count() == 0)
    return sequences(array, entries->field(0), entries->field(1), name);
  return sequences(array, nullptr, array.values(), name);
}

AppendRow appender_for(const arrow::Array& values, const std::string& name) {
  switch (values.type_id()) {
    case arrow::Type::STRUCT: return objects(static_cast<const arrow::StructArray&>(values), name);
    case arrow::Type::LIST: return lists<arrow::ListArray>(values, name);
    case arrow::Type::LARGE_LIST: return lists<arrow::LargeListArray>(values, name);
    case arrow::Type::FIXED_SIZE_LIST: return lists<arrow::FixedSizeListArray>(values, name);
    default: {
      const auto& map = static_cast<const arrow::MapArray&>(values);
      return sequences(map, map.keys(), map.items(), name);
    }
  }
}

}  // namespace

void append_json_string(std::string& json, std::string_view text) {
  json += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') json += '\\';
    if (c == '\n') {
      json += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ') {
      json += fmt::format("\\u{:04x}", c);
    } else {
      json += c;
    }
  }
  json += '"';
}

void append_json(std::string& json, const ColumnView& column, const Type& type, std::int64_t row) {
  if (column.is_null(row)) {
    json += "null";
    return;
  }
  std::string text = printable_text(column, type, row);
  // In JSON, a line break can only stand between two tokens.
  if (type.kind == kJson)
    std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  const bool is_number = (type.kind == kInteger || type.kind == kFloat || type.kind == kDecimal) &&
                         is_digit(text.back());
  if (is_number || type.kind == kBoolean || type.kind == kJson) {
    json += text;
  } else {
    append_json_string(json, text);
  }
}

std::shared_ptr<arrow::ArrayData> nested_as_json(const arrow::Array& values,
                                                 const std::string& name) {
  ColumnBuilder column(Type::of(kJson));
  if (values.length() == 0) return column.finish();
  const AppendRow append = appender_for(values, name);
  std::string json;
  for (std::int64_t row = 0; row < values.length(); ++row) {
    json.clear();
    if (values.IsValid(row)) append(json, row);
    json.empty() ? column.append_null() : column.append_bytes(json);
  }
  return column.finish();
}

}  // namespace floodmark
