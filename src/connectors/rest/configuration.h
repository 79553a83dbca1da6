// The configuration of dlt's rest_api source. docs/rest.md lists its keys.
#pragma once

#include "connectors/rest/setting.h"
#include "web/web_connector.h"

namespace floodmark::rest {

struct Incremental {
  enum class IfMissing : std::uint8_t { kRaise, kInclude, kExclude };

  web::JsonPath path;
  std::string column;  // A nested cursor is copied to a column of its own.
  web::JsonText initial;
  web::JsonText end;
  bool includes_end = false;
  bool descends = false;
  IfMissing if_missing = IfMissing::kRaise;
  std::optional<Step> lag;
};

struct Resource {
  std::string name;
  std::string table_name;
  bool is_selected = true;
  std::optional<WriteStrategy> strategy;
  std::map<std::string, Type> types;

  // These have placeholders, from which each request is made.
  Setting path;
  Setting params;
  Setting headers;
  Setting json;
  Setting data;
  web::Listing listing;  // Its request lacks what those give.
  std::optional<Incremental> incremental;

  const Resource* parent = nullptr;
  Names from_parent;  // The parent's fields that each record gets.

  // With no cursor of its own, a child follows its parent's, and so is read only for the parents
  // that have changed. Returns "" if there is none.
  std::string cursor() const;
  // Returns the one that cursor() comes from, or null.
  const Incremental* followed() const;
  std::string column_from_parent(const std::string& field) const {
    return "_" + parent->name + "_" + field;
  }
};

struct Configuration {
  explicit Configuration(const std::string& path);
  Configuration(const Configuration&) = delete;
  Configuration& operator=(const Configuration&) = delete;
  ~Configuration() = default;

  std::string base_url;
  std::map<std::string, Resource> resources;
  Names secrets;  // Any variable's value, and any header's, may be one.
};

}  // namespace floodmark::rest
