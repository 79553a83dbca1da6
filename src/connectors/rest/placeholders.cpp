#include "connectors/rest/placeholders.h"

#include "storage/object_store.h"

namespace floodmark::rest {
namespace {

struct Piece {
  std::string text;
  bool is_placeholder = false;
};

// A variable's value is taken as it is, whatever braces it has.
std::vector<Piece> pieces_of(const Setting& setting) {
  if (setting.is_map() || setting.is_list()) setting.refuse("{} takes one value.", setting.name);
  std::vector<Piece> pieces;
  const auto add_text = [&pieces](std::string_view text) {
    if (pieces.empty() || pieces.back().is_placeholder) pieces.emplace_back();
    pieces.back().text += text;
  };
  for (std::string_view rest = setting.written; !rest.empty();) {
    std::size_t length = 1;
    if (rest.starts_with("$${")) {
      add_text("${");
      length = 3;
    } else if (rest.starts_with("{{") || rest.starts_with("}}")) {
      add_text(rest.substr(0, 1));
      length = 2;
    } else if (rest.starts_with("${") || rest[0] == '{') {
      length = rest.find('}') + 1;
      if (length == 0)
        setting.refuse("a brace in {} is not closed. Double it, if it is only text.", setting.name);
      rest[0] == '$' ? add_text(expand_variables(rest.substr(0, length), setting.place))
                     : pieces.push_back({std::string(trim(rest.substr(1, length - 2))), true});
    } else {
      add_text(rest.substr(0, 1));
    }
    rest.remove_prefix(length);
  }
  return pieces;
}

std::optional<web::JsonText> lone_value(const Setting& setting, const Values& values) {
  const std::vector<Piece> pieces = pieces_of(setting);
  return pieces.size() == 1 && pieces[0].is_placeholder ? std::optional(values(pieces[0].text))
                                                        : std::nullopt;
}

std::string text_of(const Piece& piece, const Setting& setting, const Values& values) {
  if (!piece.is_placeholder) return piece.text;
  const web::JsonText value = values(piece.text);
  if (value.is_null())
    fail(ErrorKind::kSource, "{}: {{{}}} is null, so it cannot be a part of {}.", setting.place,
         piece.text, setting.name);
  return value.text();
}

}  // namespace

void each_placeholder(const Setting& setting,
                      const std::function<void(const Setting&, const std::string&)>& visit) {
  for (const Setting& item : setting.items) each_placeholder(item, visit);
  if (setting.kind != JsonValue::Kind::kString) return;
  for (const Piece& piece : pieces_of(setting)) {
    if (piece.is_placeholder) visit(setting, piece.text);
  }
}

std::string filled_text(const Setting& setting, const Values& values) {
  std::string text;
  for (const Piece& piece : pieces_of(setting)) text += text_of(piece, setting, values);
  return text;
}

std::string filled_url(const std::string& base, const Setting& path, const Values& values,
                       const web::Request& request) {
  const auto is_absolute = [](const std::string& text) {
    return text.starts_with("http://") || text.starts_with("https://");
  };
  if (const auto link = lone_value(path, values); link && is_absolute(link->text()))
    return web::url_within(base, link->text(), request);
  std::string url;
  for (const Piece& piece : pieces_of(path)) {
    const std::string text = text_of(piece, path, values);
    if (piece.is_placeholder && is_absolute(url) && std::ranges::count(url, '/') < 3)
      path.refuse("a placeholder cannot be a part of a server's name.");
    if (piece.is_placeholder && !contains(url, "?") && contains(Names{"", ".", ".."}, text))
      fail(ErrorKind::kSource, "{}: {{{}}} is '{}', which would lead to another path.", path.place,
           piece.text, text);
    url += files::percent_encode(text, piece.is_placeholder ? "" : "/:?&=%@!$'()*+,;[]");
  }
  if (is_absolute(url) || url.empty()) return url.empty() ? base : url;
  return base.substr(0, base.find_last_not_of('/') + 1) + "/" +
         url.substr(std::min(url.find_first_not_of('/'), url.size()));
}

web::Pairs filled_pairs(const Setting& map, const Values& values) {
  if (!map.is_null() && !map.is_map()) map.refuse("{} takes keys with values.", map.name);
  web::Pairs pairs;
  for (const Setting& entry : map.items) {
    for (const Setting& item : entry.is_list() ? entry.items : std::vector{entry}) {
      const auto alone = lone_value(item, values);
      if (!item.is_null() && !(alone && alone->is_null()))
        pairs.emplace_back(entry.name, filled_text(item, values));
    }
  }
  return pairs;
}

JsonValue filled_json(const Setting& setting, const Values& values) {
  JsonValue json{setting.kind, setting.written};
  if (setting.kind == JsonValue::Kind::kString) {
    const auto alone = lone_value(setting, values);
    json = alone ? JsonValue::parse(alone->json())
                 : JsonValue{setting.kind, filled_text(setting, values)};
  }
  for (const Setting& item : setting.items) json.items.push_back(filled_json(item, values));
  json.name = setting.name;
  return json;
}

}  // namespace floodmark::rest
