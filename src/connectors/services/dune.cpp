#include "base/failure.h"
#include "connectors/services/connectors.h"
#include "connectors/services/query_service.h"

namespace floodmark::services {
namespace {

// A column of another type, such as an array, is typed by its values.
std::optional<Type> dune_type(const std::string& name) {
  constexpr int kDigitsOf256Bits = 78;
  if (name == "uint256" || name == "int256") return Type::decimal(kDigitsOf256Bits, 0);
  if (contains(Names{"tinyint", "smallint", "integer", "bigint"}, name)) return Type::integer(64);
  if (name == "real" || name == "double") return Type::floating(64);
  if (name.starts_with("varchar") || name == "varbinary") return Type::of(kText);
  if (name.starts_with("timestamp")) return Type::of(kTimestampTz);
  if (name == "boolean" || name.starts_with("decimal(")) return Type::parse(name);
  return name == "date" ? std::optional(Type::of(kDate)) : std::nullopt;
}

class Dune : public QueryService {
 public:
  Dune(UriOptions options, const Context& context)
      : QueryService(context, options, "Dune", "https://api.dune.com/api/v1", "X-Dune-API-Key"),
        performance_(options.take("performance").value_or("medium")) {
    if (performance_ != "medium" && performance_ != "large")
      refuse("performance takes medium or large.");
    options.finish("Dune");
  }

 private:
  web::WebTable table_named(const std::string& name) const override {
    if (const auto query = SavedQuery::parse(name)) {
      return table("query_" + query->id, name,
                   [this, query](const web::Fetch& fetch, web::Records& records) {
                     JsonValue body = object_of({{"performance", performance_}});
                     body.items.emplace_back(query->parameters_for(fetch.relation)).name =
                         "query_parameters";
                     execute({"query", query->id, "execute"}, body, records);
                   });
    }
    if (name.starts_with("sql:") && !trim(name.substr(4)).empty()) {
      return table("sql", name, [this, name](const web::Fetch&, web::Records& records) {
        execute({"sql", "execute"},
                object_of({{"sql", name.substr(4)}, {"performance", performance_}}), records);
      });
    }
    if (name != "queries")
      refuse("Dune's tables are queries, query:ID, query:ID:a=1&b=2 and sql:TEXT.");
    web::WebTable saved = table(
        name, name, [this](const web::Fetch&, web::Records& records) { list_queries(records); });
    saved.key = {"id"};
    return saved;
  }

  void list_queries(web::Records& records) const {
    const web::Paginator paginator{.kind = web::Paginator::Kind::kOffset,
                                   .position = {"offset"},
                                   .total = web::JsonPath(Names{"total"}),
                                   .needs_total = true,
                                   .stops_at_empty_page = true,
                                   .limit_slot = {"limit"},
                                   .limit = 100};
    web::read_pages(client(),
                    {request("for its queries", {"queries"}),
                     paginator,
                     web::JsonPath(Names{"queries"}),
                     false,
                     true,
                     {"id"}},
                    1, [&records](const web::Page& page) {
                      records.add(page);
                      return true;
                    });
  }

  bool has_completed(const web::JsonText& reply) const {
    const std::string state = reply["state"].text();
    if (state == "QUERY_STATE_PENDING" || state == "QUERY_STATE_EXECUTING") return false;
    if (state == "QUERY_STATE_COMPLETED_PARTIAL")
      fail(ErrorKind::kSource,
           "Dune cut the query's result short, as it does past 8 GB. Ask for a shorter interval, "
           "or fewer columns.");
    if (state != "QUERY_STATE_COMPLETED")
      fail(ErrorKind::kSource, "Dune's query ended as {}{}.", excerpt(state, 60),
           reply["error"].is_null() ? ""
                                    : ": " + client().quoted(reply["error"].is_object()
                                                                 ? reply["error"]["message"].text()
                                                                 : reply["error"].text()));
    return true;
  }

  void execute(const Names& steps, const JsonValue& body, web::Records& records) const {
    const std::string id = start(steps, body, "execution_id");
    await(
        [&] {
          return has_completed(
              client().ask(request("for the query's state", {"execution", id, "status"})));
        },
        {"execution", id, "cancel"});
    web::Listing listing{request("for the query's result", {"execution", id, "results"}),
                         {.kind = web::Paginator::Kind::kCursor,
                          .position = {"offset"},
                          .next = web::JsonPath(Names{"next_offset"}),
                          .total = web::JsonPath::parse("result.metadata.total_row_count"),
                          .needs_total = true},
                         web::JsonPath::parse("result.rows")};
    listing.request.query = {{"limit", "32000"}};
    listing.is_fixed = true;
    web::read_pages(client(), listing, 1, [&](const web::Page& page) {
      has_completed(page.json);
      const web::JsonText metadata = page.json["result"]["metadata"];
      records.declared.clear();
      const auto types = metadata["column_types"].elements();
      for (const web::JsonText& name : metadata["column_names"].elements()) {
        const std::size_t i = records.declared.size();
        records.declared.push_back(
            {name.text(), dune_type(i < types.size() ? lower(types[i].text()) : "")
                              .value_or(Type::of(kUntyped))});
      }
      records.add(page);
      return true;
    });
  }

  std::string performance_;
};

}  // namespace

ConnectorKind dune_kind() {
  return {{"Dune", {"dune"}, Wholeness::kNever},
          [](const Uri& uri, const Context& context) -> std::shared_ptr<Connector> {
            return std::make_shared<Dune>(UriOptions(ServerAddress::parse(uri)), context);
          }};
}

}  // namespace floodmark::services
