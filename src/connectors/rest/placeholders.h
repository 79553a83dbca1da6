// Fills in {incremental.start_value} and {resources.NAME.FIELD}, as Python's format does.
#pragma once

#include "connectors/rest/setting.h"
#include "web/client.h"

namespace floodmark::rest {

// Gives the value of a placeholder, by what stands between its braces.
using Values = std::function<web::JsonText(const std::string&)>;

// Visits each placeholder in the setting, at any depth.
void each_placeholder(const Setting& setting,
                      const std::function<void(const Setting&, const std::string&)>& visit);

// A value stays within one segment of the path. One that is the whole path may be a URL on the
// base's server.
std::string filled_url(const std::string& base, const Setting& path, const Values& values,
                       const web::Request& request);
// A list repeats its name. A null is left out.
web::Pairs filled_pairs(const Setting& map, const Values& values);
// A placeholder that stands alone keeps its value's type.
JsonValue filled_json(const Setting& setting, const Values& values);
std::string filled_text(const Setting& setting, const Values& values);

}  // namespace floodmark::rest
