#include "base/failure.h"
#include "connectors/services/connectors.h"
#include "connectors/services/query_service.h"

namespace floodmark::services {
namespace {

constexpr std::int64_t kMostAlliumRows = 250'000;

class Allium : public QueryService {
 public:
  Allium(UriOptions options, const Context& context)
      : QueryService(context, options, "Allium", "https://api.allium.so/api/v1/explorer",
                     "X-API-KEY") {
    options.finish("Allium");
  }

 private:
  web::WebTable table_named(const std::string& name) const override {
    const std::string whole = contains(name, ":") ? name : "query:" + name;
    auto query = SavedQuery::parse(whole);
    if (!query) refuse("Allium's tables are query:ID and query:ID:a=1&limit=N.");
    const auto limit =
        try_parse_integer(query->take("limit").value_or(std::to_string(kMostAlliumRows)));
    if (!limit || *limit < 1) refuse("limit takes a number of rows, 1 or more.");
    const auto profile = query->take("compute_profile");
    JsonValue config =
        object_of(profile ? web::Pairs{{"compute_profile", *profile}} : web::Pairs{});
    config.items.push_back(
        {JsonValue::Kind::kNumber, std::to_string(std::min(*limit, kMostAlliumRows)), "limit"});
    config.name = "run_config";
    return table("query_" + query->id, whole,
                 [this, query, config](const web::Fetch& fetch, web::Records& records) {
                   JsonValue body{.kind = JsonValue::Kind::kObject,
                                  .items = {query->parameters_for(fetch.relation), config}};
                   body.items[0].name = "parameters";
                   const std::string id =
                       start({"queries", query->id, "run-async"}, body, "run_id");
                   await([&] { return has_succeeded(id); }, {"query-runs", id, "cancel"});
                   read_result(id, records);
                 });
  }

  bool has_succeeded(const std::string& id) const {
    const web::JsonText reply =
        client().ask(request("for the query's state", {"query-runs", id, "status"}));
    const std::string state = (reply.is_object() ? reply["status"] : reply).text();
    if (contains(Names{"created", "pending", "queued", "running"}, state)) return false;
    if (state == "failed")
      fail(ErrorKind::kSource, "Allium's query failed: {}.",
           client().quoted(
               client().send(request("why the query failed", {"query-runs", id, "error"})).body));
    if (state != "success")
      fail(ErrorKind::kSource, "Allium's query ended as {}.", client().quoted(state));
    return true;
  }

  void read_result(const std::string& id, web::Records& records) const {
    web::Listing listing{request("for the query's result", {"query-runs", id, "results"}),
                         {web::Paginator::Kind::kSinglePage},
                         web::JsonPath(Names{"data"})};
    listing.request.query = {{"f", "json"}};
    listing.is_fixed = true;
    web::read_pages(client(), listing, 1, [&records](const web::Page& page) {
      if (std::ssize(page.records) >= kMostAlliumRows)
        fail(ErrorKind::kSource,
             "Allium gave 250,000 rows, which is its most, so the result may be cut short. Ask for "
             "a shorter interval.");
      for (const web::JsonText& column : page.json["meta"]["columns"].elements()) {
        if (page.records.empty())
          records.declared.push_back(
              {(column.is_object() ? column["name"] : column).text(), Type::of(kUntyped)});
      }
      records.add(page);
      return true;
    });
  }
};

}  // namespace

ConnectorKind allium_kind() {
  return {{"Allium", {"allium"}, Wholeness::kNever},
          [](const Uri& uri, const Context& context) -> std::shared_ptr<Connector> {
            return std::make_shared<Allium>(UriOptions(ServerAddress::parse(uri)), context);
          }};
}

}  // namespace floodmark::services
