#include "connectors/rest/configuration.h"

#include "connectors/rest/client_settings.h"
#include "connectors/rest/placeholders.h"
#include "data/value_order.h"
#include "storage/links.h"
#include "web/spelling.h"

namespace floodmark::rest {
namespace {

Setting placeholder(const Setting& at, const std::string& name, const std::string& inside) {
  return {JsonValue::Kind::kString, "{" + inside + "}", name, at.place};
}
Setting map_of(const Setting& member) {
  return {JsonValue::Kind::kObject, "", "endpoint", member.place, {member}};
}

// dlt counts a lag in seconds, but in days for a date.
Step lag_of(const Setting& lag, const web::JsonText& initial) {
  const ValueKind kind = web::value_of(initial.text()).kind();
  if (kind == ValueKind::kText)
    lag.refuse("lag needs an initial_value that is a time or a number.");
  const std::string amount = std::to_string(lag.integer().value());
  return Step::parse(amount + (is_numeric(kind) ? "" : kind == ValueKind::kDate ? "d" : "s"));
}

Incremental incremental_of(const Setting& given) {
  given.allow({"type", "cursor_path", "initial_value", "end_value", "start_param", "end_param",
               "lag", "row_order", "last_value_func", "on_cursor_value_missing", "range_start",
               "range_end"});
  const auto choice = [&given](const char* key, const Names& choices) {
    return given[key].is_null() ? 0 : given[key].choice(choices);
  };
  choice("last_value_func", {"max"});
  choice("range_start", {"closed"});
  Incremental result{.path = given.required("cursor_path").path().value(),
                     .initial = given["initial_value"].json(),
                     .end = given["end_value"].json(),
                     .includes_end = choice("range_end", {"open", "closed"}) == 1,
                     .descends = choice("row_order", {"asc", "desc"}) == 1,
                     .if_missing = static_cast<Incremental::IfMissing>(
                         choice("on_cursor_value_missing", {"raise", "include", "exclude"}))};
  const Names steps = result.path.names();
  if (steps.empty()) given["cursor_path"].refuse("cursor_path takes names with dots between them.");
  result.column = (steps.size() > 1 ? "_" : "") + join(steps, "_");
  if (!given["lag"].is_null()) result.lag = lag_of(given["lag"], result.initial);
  return result;
}

// The older forms of parameters become placeholders.
void read_params(const Setting& endpoint, Resource& resource) {
  const Setting& incremental = endpoint["incremental"];
  if (!incremental.is_null()) resource.incremental = incremental_of(incremental);
  resource.params = endpoint["params"];
  if (resource.params.is_list() || !resource.params.written.empty())
    resource.params.refuse("params takes keys with values.");
  for (Setting& param : resource.params.items) {
    if (!param.is_map()) continue;
    if (param.required("type").choice({"resolve", "incremental"}) == 0) {
      param.allow({"type", "resource", "field"});
      param = placeholder(param, param.name,
                          fmt::format("resources.{}.{}", param.required("resource").text(),
                                      param.required("field").text()));
      continue;
    }
    if (resource.incremental) param.refuse("an endpoint has only one incremental.");
    resource.incremental = incremental_of(param);
    param = placeholder(param, param.name, "incremental.start_value");
  }
  for (const std::string end : {"start", "end"}) {
    if (const Setting& name = incremental[end + "_param"]; !name.is_null())
      resource.params = resource.params.overlaid(
          map_of(placeholder(name, name.text(), "incremental." + end + "_value")));
  }
  std::string& path = resource.path.written;
  std::erase_if(resource.params.items, [&path](const Setting& param) {
    const std::string before = path;
    const std::string mark = "{" + param.name + "}";
    path = replace_all(replace_all(replace_all(path, "$" + mark, "\n"), mark, param.written), "\n",
                       "$" + mark);
    return path != before;
  });
}

std::function<bool(const web::Reply&)> ignoring(const Setting& actions) {
  if (!actions.is_null() && !actions.is_list()) actions.refuse("response_actions takes a list.");
  std::vector<std::pair<std::optional<std::int64_t>, std::string>> rules;
  for (const Setting& action : actions.items) {
    action.allow({"status_code", "content", "action"});
    action.required("action").choice({"ignore"});
    if (action["content"].text().empty()) action.required("status_code");
    rules.emplace_back(action["status_code"].integer(), action["content"].text());
  }
  return [rules](const web::Reply& reply) {
    return std::ranges::any_of(rules, [&reply](const auto& rule) {
      return rule.first.value_or(reply.status) == reply.status && contains(reply.body, rule.second);
    });
  };
}

std::optional<WriteStrategy> strategy_of(const Setting& given) {
  if (given.is_null()) return std::nullopt;
  if (given.is_map()) given.allow({"disposition", "strategy"});
  const std::size_t chosen = (given.is_map() ? given.required("disposition") : given)
                                 .choice({"replace", "append", "merge"});
  if (chosen < 2 || given["strategy"].is_null())
    return std::array{kReplace, kAppend, kMerge}.at(chosen);
  return std::array{kMerge, kMerge, kScd2}.at(
      given["strategy"].choice({"delete-insert", "upsert", "scd2"}));
}

std::map<std::string, Type> types_of(const Setting& columns) {
  static const Names theirs = {"text", "double", "bool", "timestamp", "bigint",
                               "json", "date",   "time", "decimal"};
  static const Names ours = {"text", "double", "boolean", "timestamptz", "bigint",
                             "json", "date",   "time",    "decimal"};
  std::map<std::string, Type> types;
  for (const Setting& column : columns.items) {
    column.allow({"name", "data_type", "precision", "scale", "timezone", "nullable"});
    if (!column.has("data_type")) continue;
    Type type = Type::parse(ours[column.required("data_type").choice(theirs)]);
    if (type.kind == kDecimal)
      type = Type::parse(fmt::format("decimal({},{})", column["precision"].integer().value_or(38),
                                     column["scale"].integer().value_or(9)));
    if (type.kind == kTimestampTz && !column["timezone"].truth(true)) type = Type::of(kTimestamp);
    types[columns.is_list() ? column.required("name").text() : column.name] = type;
  }
  return types;
}

Setting endpoint_of(const Setting& resource, const Setting& defaults) {
  const Setting& own = resource["endpoint"];
  Setting path =
      own.is_map() || own.is_null() ? (own.has("path") ? own["path"] : resource["name"]) : own;
  path.name = "path";
  Setting endpoint =
      defaults["endpoint"].overlaid(own.is_map() ? own : Setting()).overlaid(map_of(path));
  for (const char* key : {"params", "json"}) {
    if (own[key].is_map() && defaults["endpoint"][key].is_map())
      endpoint = endpoint.overlaid(map_of(defaults["endpoint"][key].overlaid(own[key])));
  }
  endpoint.allow({"path", "method", "params", "json", "data", "headers", "auth", "paginator",
                  "data_selector", "response_actions", "incremental", "data_may_be_missing",
                  "total_is_exact"});
  return endpoint;
}

class Reader {
 public:
  Reader(const Setting& file, Configuration& configuration)
      : client_(file.required("client")),
        defaults_(file["resource_defaults"]),
        configuration_(configuration) {
    client_.allow({"base_url", "headers", "auth", "paginator"});
    const std::string& base = configuration.base_url = client_.required("base_url").text();
    if ((!base.starts_with("http://") && !base.starts_with("https://")) ||
        !files::resolve_url(base, base))
      client_["base_url"].refuse("base_url must be a URL that begins with https:// or http://.");
    login_ = login_of(client_["auth"]);
  }

  void add(const Setting& entry) {
    Setting name = entry.is_map() ? entry.required("name") : entry;
    name.name = "name";
    Setting given = defaults_.overlaid(entry.is_map() ? entry : map_of(name));
    given.name = "a resource";
    given.allow({"name", "endpoint", "primary_key", "write_disposition", "include_from_parent",
                 "table_name", "columns", "selected", "parallelized", "max_table_nesting"});
    if (given["max_table_nesting"].integer() > 0)
      given["max_table_nesting"].refuse(
          "max_table_nesting takes only 0. Nested values stay JSON, and --flatten makes columns of "
          "them.");
    const auto [added, is_new] = configuration_.resources.try_emplace(name.text());
    if (!is_new) name.refuse("another resource has this name.");
    Resource& resource = added->second = {.name = name.text(),
                                          .table_name = given["table_name"].text(name.text()),
                                          .is_selected = given["selected"].truth(true),
                                          .strategy = strategy_of(given["write_disposition"]),
                                          .types = types_of(given["columns"]),
                                          .from_parent = given["include_from_parent"].texts()};
    resource.listing.key = given["primary_key"].texts();
    read_endpoint(endpoint_of(entry.is_map() ? entry : map_of(name), defaults_), resource);
  }

  void find_parent(Resource& resource) const {
    const auto check = [&](const Setting& at, const std::string& inside) {
      const Names words = split(inside, '.');
      if (words.size() == 2 && words[0] == "incremental" && resource.incremental &&
          contains(Names{"start_value", "last_value", "initial_value", "end_value"}, words[1]))
        return;
      const auto parent = configuration_.resources.find(
          words.size() > 2 && words[0] == "resources" ? words[1] : "");
      if (parent == configuration_.resources.end())
        at.refuse(
            "a placeholder in {} names no parameter, no field of another resource, and no value of "
            "the endpoint's incremental. Double a brace that is only text.",
            at.name);
      if (resource.parent != nullptr && resource.parent != &parent->second)
        at.refuse("a resource has only one parent.");
      for (const Resource* above = &parent->second; above != nullptr; above = above->parent) {
        if (above == &resource) at.refuse("the resource {} is its own ancestor.", resource.name);
      }
      resource.parent = &parent->second;
    };
    for (const Setting* part :
         {&resource.path, &resource.params, &resource.headers, &resource.json, &resource.data})
      each_placeholder(*part, check);
    if (resource.parent == nullptr && !resource.from_parent.empty())
      resource.path.refuse("the resource {} has include_from_parent, but no parent.",
                           resource.name);
  }

 private:
  void read_endpoint(const Setting& endpoint, Resource& resource) const {
    resource.path = endpoint["path"];
    read_params(endpoint, resource);
    resource.json = endpoint["json"];
    resource.data = endpoint["data"];
    if (!resource.json.is_null() && !resource.data.is_null())
      resource.data.refuse("an endpoint takes json or data, not both.");
    // The client's login and headers are for its own server.
    const std::string path = resource.path.text();
    const bool is_elsewhere =
        (path.starts_with("http://") || path.starts_with("https://")) &&
        files::origin_of(path.substr(0, path.find('/', path.find("//") + 2))) !=
            files::origin_of(configuration_.base_url);
    Setting usual = is_elsewhere ? Setting() : client_["headers"];
    for (Setting& header : usual.items) {
      if (!contains(header.written, "${"))
        header.written = replace_all(replace_all(header.written, "{", "{{"), "}", "}}");
    }
    resource.headers = usual.overlaid(endpoint["headers"]);
    for (const Setting& header : resource.headers.items)
      configuration_.secrets.insert(
          configuration_.secrets.end(),
          {header.written, header.written.substr(header.written.rfind(' ') + 1)});

    web::Listing& listing = resource.listing;
    const Names methods = {"GET", "POST", "get", "post"};
    listing.request = {
        .label = "resource " + resource.name,
        .method = methods[endpoint.has("method") ? endpoint["method"].choice(methods) % 2 : 0],
        .login = endpoint.has("auth") || is_elsewhere ? login_of(endpoint["auth"]) : login_,
        .is_ignored = ignoring(endpoint["response_actions"])};
    // As in dlt, a path that ends in a placeholder gives one record. A whole URL may be a list's.
    const std::string last = split(replace_all(resource.path.written, "${", ""), '/').back();
    const bool is_one_record = contains(last.substr(0, last.find('?')), "{") &&
                               !(path.starts_with('{') && !contains(path, "/"));
    listing.selector = endpoint["data_selector"].path();
    if (is_one_record && !listing.selector) listing.selector.emplace();
    listing.paginator =
        paginator_of(endpoint["paginator"].is_null() && !is_one_record ? client_["paginator"]
                                                                       : endpoint["paginator"]);
    listing.may_lack_records = endpoint["data_may_be_missing"].truth(false);
    listing.checks_total = endpoint["total_is_exact"].truth(true);
  }

  const Setting& client_;
  const Setting& defaults_;
  Configuration& configuration_;
  std::shared_ptr<web::Login> login_;
};

}  // namespace

const Incremental* Resource::followed() const {
  if (incremental) return &*incremental;
  return parent != nullptr ? parent->followed() : nullptr;
}

std::string Resource::cursor() const {
  if (followed() == nullptr) return "";
  return incremental ? incremental->column : column_from_parent(parent->cursor());
}

Configuration::Configuration(const std::string& path) {
  const Setting file = Setting::read(path);
  file.allow({"client", "resources", "resource_defaults"});
  secrets = file.variables();
  Reader reader(file, *this);
  if (!file.required("resources").is_list()) file["resources"].refuse("resources takes a list.");
  for (const Setting& entry : file["resources"].items) reader.add(entry);
  for (auto& [name, resource] : resources) reader.find_parent(resource);
}

}  // namespace floodmark::rest
