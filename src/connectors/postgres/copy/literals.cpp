#include "connectors/postgres/copy/literals.h"

#include "data/cell_text.h"
#include "data/time_text.h"

namespace floodmark::postgres {
namespace {

void append_quoted_part(std::string& text, const ColumnView& column, const Type& type,
                        std::int64_t row) {
  text += '"';
  for (const char c : literal_text(column, type, row)) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
  }
  text += '"';
}

class ArrayParser {
 public:
  explicit ArrayParser(std::string_view text) : rest_(text) {}

  void parse(ColumnBuilder& column, int dimensions) {
    take();
    column.begin_nested();
    for (char end = peek() == '}' ? take() : ','; end == ','; end = take())
      dimensions > 1 ? parse(column.child(0), dimensions - 1) : parse_element(column.child(0));
  }

 private:
  char peek() const {
    if (rest_.empty()) throw BadValue("its text is not an array's");
    return rest_[0];
  }
  char take() {
    const char c = peek();
    rest_.remove_prefix(1);
    return c;
  }

  void parse_element(ColumnBuilder& column) {
    std::string text;
    if (peek() != '"') {
      while (peek() != ',' && peek() != '}') text += take();
      return text == "NULL" ? column.append_null() : append_literal(column, text);
    }
    take();
    for (char c = take(); c != '"'; c = take()) text += c == '\\' ? take() : c;
    append_literal(column, text);
  }

  std::string_view rest_;
};

}  // namespace

std::string literal_text(const ColumnView& column, const Type& type, std::int64_t row) {
  if (type.kind == kInterval) {
    const auto interval = column.fixed<Interval>(row);
    return fmt::format("{} mons {} days {} us", interval.months, interval.days,
                       interval_micros(interval));
  }
  if (type.kind != kList && type.kind != kStruct) return printable_text(column, type, row);
  std::string text = type.kind == kList ? "{" : "(";
  for (std::size_t i = 0; type.kind == kStruct && i < type.children.size(); ++i) {
    if (i > 0) text += ',';
    if (!column.child(i).is_null(row))
      append_quoted_part(text, column.child(i), type.children[i].type, row);
  }
  if (type.kind == kStruct) return text + ")";
  for (const std::int64_t at : column.elements(row)) {
    if (text.size() > 1) text += ',';
    column.child(0).is_null(at)
        ? void(text += "NULL")
        : append_quoted_part(text, column.child(0), type.children[0].type, at);
  }
  return text + "}";
}

void append_literal(ColumnBuilder& column, std::string_view text) {
  const Type& type = column.type();
  if (type.kind == kBinary)
    return column.append_bytes(from_hex(text.substr(std::min<std::size_t>(2, text.size()))));
  if (type.kind == kJson) return column.append_bytes(text);
  // A vector is printed as JSON.
  if (!type.is_nested() || (type.kind == kList && type.size != kAnyDimensions))
    return append_text(column, text);
  if (type.kind == kList) {
    if (text.starts_with('[')) fail_bounds();
    const auto dimensions = static_cast<int>(text.find_first_not_of('{'));
    if (text != "{}" && dimensions != array_dimensions(type)) fail_dimensions(dimensions, type);
    return ArrayParser(text).parse(column, dimensions);
  }
  const auto fields = parse_record(text);
  if (fields.size() != type.children.size()) throw BadValue(text, "has other fields than its type");
  column.begin_nested();
  for (std::size_t i = 0; i < fields.size(); ++i)
    fields[i] ? append_literal(column.child(i), *fields[i]) : column.child(i).append_null();
}

std::vector<std::optional<std::string>> parse_record(std::string_view text) {
  std::vector<std::optional<std::string>> row(1);
  bool quoted = false;
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] == ',' && !quoted) {
      row.emplace_back();
      continue;
    }
    std::string& value = row.back() ? *row.back() : row.back().emplace();
    if (text[i] == '\\' || (quoted && text.substr(i).starts_with("\"\""))) {
      value += text[++i];
    } else {
      text[i] == '"' ? void(quoted = !quoted) : void(value += text[i]);
    }
  }
  return row;
}

int array_dimensions(const Type& list) {
  const Type& element = list.children[0].type;
  return element.kind == kList && element.native.name.empty() ? 1 + array_dimensions(element) : 1;
}

void fail_dimensions(int found, const Type& list) {
  throw BadValue(
      fmt::format("the array has {} dimensions, and the column's others have {} (--columns can "
                  "keep them all as text)",
                  found, array_dimensions(list)));
}

void fail_bounds() {
  throw BadValue("the array does not begin at 1, as a list must (--columns can keep it as text)");
}

}  // namespace floodmark::postgres
