#include "connectors/rest/connector.h"

#include "connectors/rest/resource_fetch.h"
#include "storage/links.h"
#include "web/spelling.h"

namespace floodmark::rest {
namespace {

web::Limits limits_in(const std::string& rest) {
  UriOptions options(
      {.options = parse_options(rest.substr(std::min(options_start(rest), rest.size() - 1) + 1))});
  web::Limits limits;
  limits.take(options);
  options.finish("a rest URI");
  return limits;
}

std::string file_in(const std::string& rest) {
  std::string path = decode_uri_part(rest.substr(0, options_start(rest)));
  if (path.empty()) refuse("the URI names no file. Write rest://api.yaml.");
  return path;
}

class RestConnector : public web::WebConnector, TableCatalog {
 public:
  RestConnector(const Uri& uri, const Context& context)
      : WebConnector(context),
        configuration_(file_in(uri.rest)),
        client_(std::make_unique<web::Client>(context, limits_in(uri.rest))) {
    constexpr std::size_t kShortestSecret = 4;
    for (const std::string& secret : configuration_.secrets) {
      if (secret.size() >= kShortestSecret) client_->hide(secret);
    }
  }

  std::string table_for(const std::string& typed, const std::string& otherwise) const override {
    return WebConnector::table_for(typed.empty() && configuration_.resources.size() == 1
                                       ? configuration_.resources.begin()->first
                                       : typed,
                                   otherwise);
  }
  std::string default_dest_table(const std::string& typed) const override {
    const Resource& resource = resource_named(TableName::parse(table_for(typed, "")).name);
    return to_string(TableName{"", replace_all(resource.table_name, ".", "_")});
  }

  TableCatalog* catalog() override { return this; }
  // A pattern leaves views out, as dlt does a resource that is not selected.
  std::vector<ListedTable> list_tables() override {
    std::vector<ListedTable> tables;
    tables.reserve(configuration_.resources.size());
    for (const auto& [name, resource] : configuration_.resources)
      tables.push_back({{"", name},
                        resource.is_selected ? ListedTable::Kind::kTable : ListedTable::Kind::kView,
                        true,
                        {},
                        replace_all(resource.table_name, ".", "_")});
    return tables;
  }

 private:
  std::int64_t width() const override { return client_->limits().parallel; }

  const Resource& resource_named(const std::string& name) const {
    if (const auto found = configuration_.resources.find(name);
        found != configuration_.resources.end())
      return found->second;
    Names known;
    for (const auto& [each, resource] : configuration_.resources) known.push_back(each);
    fail(ErrorKind::kSource, "the configuration has no resource {}.{}", excerpt(name, 80),
         suggestion(name, known));
  }

  // dlt appends by default. That would add every record again without a cursor, and all the
  // children of a parent that changed.
  static WriteStrategy usual_strategy(const Resource& resource) {
    if (resource.incremental) return kAppend;
    return resource.followed() != nullptr && !resource.listing.key.empty() ? kMerge : kReplace;
  }
  web::WebTable table_named(const std::string& name) const override {
    const Resource& resource = resource_named(name);
    const Incremental* followed = resource.followed();
    const std::string& base_url = configuration_.base_url;
    return {.location = files::origin_of(base_url),
            .name = name,
            .definition = definition_of(base_url, resource),
            .defaults = {resource.strategy.value_or(usual_strategy(resource)),
                         resource.strategy.has_value(), resource.cursor(),
                         followed != nullptr ? followed->lag : std::nullopt},
            .key = resource.listing.key,
            .spelling = followed != nullptr && !followed->initial.is_null()
                            ? web::spelling_of(followed->initial)
                            : "",
            .types = resource.types,
            .full_scan = Wholeness::kIfVouched,
            .fetch = [this, &resource](const web::Fetch& fetch, web::Records& records) {
              fetch_resource(*client_, configuration_.base_url, resource, fetch, records);
            }};
  }

  Configuration configuration_;
  std::unique_ptr<web::Client> client_;
};

}  // namespace

ConnectorKind kind() {
  return {{"REST APIs", {"rest"}, Wholeness::kIfVouched}, connector_of<RestConnector>};
}

}  // namespace floodmark::rest
