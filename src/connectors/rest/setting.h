// A value in the configuration's file, with its line. No refusal repeats a value, which may be a
// secret.
#pragma once

#include "base/failure.h"
#include "data/json_value.h"
#include "web/json_text.h"

namespace floodmark::rest {

struct Setting {
  JsonValue::Kind kind = JsonValue::Kind::kNull;
  std::string written;  // A scalar's text, with its variables and placeholders as they are.
  std::string name;     // Its key, or that of the list that it is in.
  std::string place;    // Such as "api.yaml, line 3".
  std::vector<Setting> items;

  // Takes YAML or JSON.
  static Setting read(const std::string& path);

  bool is_null() const { return kind == JsonValue::Kind::kNull; }
  bool is_map() const { return kind == JsonValue::Kind::kObject; }
  bool is_list() const { return kind == JsonValue::Kind::kArray; }
  bool has(std::string_view key) const;
  // Returns a null if there is no such key.
  const Setting& operator[](std::string_view key) const;
  const Setting& required(std::string_view key) const;
  // Returns the map with these members added, in place of any with the same keys.
  Setting overlaid(const Setting& map) const;
  // Refuses anything but a null, or a map of these keys.
  void allow(const Names& keys) const;

  // These replace each ${VAR}, and refuse a value of another kind.
  std::string text(const std::string& otherwise = "") const;
  Names texts() const;  // It takes one, or a list.
  std::optional<std::int64_t> integer() const;
  bool truth(bool otherwise) const;
  web::JsonText json() const;  // It takes a scalar.
  std::optional<web::JsonPath> path() const;
  // Returns the index of its text among the choices.
  std::size_t choice(const Names& choices) const;
  // Returns the value of each variable that it uses, at any depth.
  Names variables() const;

  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    floodmark::refuse("{}: {}", place, fmt::format(format, std::forward<Args>(args)...));
  }
};

}  // namespace floodmark::rest
