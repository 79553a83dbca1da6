#include "base/failure.h"
#include "connectors/services/connectors.h"
#include "connectors/services/google_login.h"
#include "connectors/services/google_reports.h"
#include "connectors/services/query_service.h"
#include "data/value_order.h"

namespace floodmark::services {
namespace {

// Google revises a day's figures as conversions come in, by default for so many days.
constexpr int kRevisedDays = 30;

std::string column_of(const std::string& field) { return replace_all(field, ".", "_"); }

// Replies spell ad_group.id as adGroup.id.
web::JsonPath reply_path_of(const std::string& field) {
  std::string camel;
  for (std::size_t i = 0; i < field.size(); ++i) {
    if (field[i] != '_')
      camel += i > 0 && field[i - 1] == '_' && is_lower(field[i])
                   ? static_cast<char>(field[i] - 'a' + 'A')
                   : field[i];
  }
  return web::JsonPath(split(camel, '.'));
}

Type google_type(const std::string& field, const std::string& name, bool is_repeated) {
  if (name == "MESSAGE" || is_repeated)
    return Type::of(field.starts_with("metrics.") && name != "MESSAGE" ? kText : kJson);
  if (name == "INT64" || name == "INT32") return Type::integer(64);
  if (name == "DOUBLE" || name == "FLOAT") return Type::floating(64);
  return Type::of(name == "BOOLEAN" ? kBoolean : (field == "segments.date" ? kDate : kText));
}

struct ReportField {
  std::string column;
  web::JsonPath path;
  bool is_key = false;
  bool is_text = false;

  // A metric's list is joined with commas, and an empty part of the key is "-".
  std::string json_in(const web::JsonText& row) const {
    const web::JsonText value = path.find(row);
    if (!is_text || (value.is_null() && !is_key)) return std::string(value.json());
    Names texts;
    for (const web::JsonText& item : value.is_array() ? value.elements() : std::vector{value})
      texts.push_back(item.text());
    std::string json;
    append_json_string(json, is_key && join(texts, ",").empty() ? "-" : join(texts, ","));
    return json;
  }
};

std::int32_t day_of(const std::optional<std::string>& given, std::string_view flag,
                    std::int64_t otherwise) {
  return static_cast<std::int32_t>(
      given ? Instant::parse(parse_option(flag, ValueKind::kTimestampTz, *given).text()).day()
            : otherwise);
}

class GoogleAds : public web::WebConnector {
 public:
  GoogleAds(const Uri& uri, const Context& context) : WebConnector(context) {
    const ServerAddress address = ServerAddress::parse(uri);
    UriOptions options(address);
    customers_ = customer_ids(join(address.hosts, ","));
    const std::string token = options.take("dev_token").value_or("");
    if (customers_.empty() || token.empty())
      refuse("write the URI as googleads://CUSTOMER_ID?dev_token=TOKEN, with a login.");
    const std::string version = options.take("version").value_or("v25");
    if (!version.starts_with('v') || !try_parse_integer(version.substr(1)))
      refuse("version takes one such as v25.");
    request_ = {.method = "POST",
                .url = web::secure_url(
                           options.take("endpoint").value_or("https://googleads.googleapis.com"),
                           "endpoint") +
                       "/" + version,
                .headers = {{"developer-token", token}},
                .login = google_login(options, "https://www.googleapis.com/auth/adwords")};
    for (const std::string& manager : customer_ids(options.take("login_customer_id").value_or("")))
      request_.headers.emplace_back("login-customer-id", manager);
    web::Limits limits;
    limits.take(options);
    options.finish("Google Ads");
    client_ = std::make_unique<web::Client>(context, limits);
    client_->hide(token);
  }

 private:
  std::int64_t width() const override { return 1; }

  web::WebTable table_named(const std::string& name) const override {
    Report report = Report::parse(name);
    if (report.customers.empty()) report.customers = customers_;
    web::WebTable table{
        .location = "googleads://" + join(report.customers, ","),
        .name = report.name,
        .definition = report.gaql + report.resource + join(report.key),
        .defaults = {.strategy = report.gaql.empty() ? kMerge : kAppend,
                     .takes_interval = report.is_daily() || contains(report.gaql, ":interval_")},
        .spelling = "\"0000-00-00\"",
        .fetch = [this, report](const web::Fetch& fetch, web::Records& records) {
          read(report, fetch, records);
        }};
    if (report.is_daily()) {
      table.defaults.cursor = "segments_date";
      table.defaults.lookback = std::chrono::days(kRevisedDays);
    }
    std::ranges::transform(report.key, std::back_inserter(table.key), column_of);
    if (!report.key.empty() && !contains(table.key, "customer_id"))
      table.key.emplace_back("customer_id");
    return table;
  }

  void search(const std::string& label, const std::string& path, const std::string& query,
              const std::function<void(const web::Page&)>& take) const {
    web::Listing listing{request_,
                         {.kind = web::Paginator::Kind::kCursor,
                          .position = {.body_path = {"pageToken"}},
                          .next = web::JsonPath(Names{"nextPageToken"})},
                         web::JsonPath(Names{"results"}),
                         true};
    listing.is_fixed = true;
    listing.request.label = "Google Ads, asked for " + label;
    listing.request.url += path + ":search";
    listing.request.json = object_of({{"query", query}});
    web::read_pages(*client_, listing, 1, [&take](const web::Page& page) {
      take(page);
      return true;
    });
  }

  std::vector<ReportField> declare_fields(const Report& report, web::Records& records) const {
    std::map<std::string, Type> types;
    search("its fields", "/googleAdsFields",
           fmt::format("SELECT name, data_type, is_repeated WHERE name IN ('{}')",
                       join(report.fields(), "', '")),
           [&types](const web::Page& page) {
             for (const web::JsonText& field : page.records)
               types[field["name"].text()] =
                   google_type(field["name"].text(), field["dataType"].text(),
                               field["isRepeated"].json() == "true");
           });
    std::vector<ReportField> fields;
    for (const std::string& field : report.fields()) {
      if (!types.contains(field)) refuse("this version of Google Ads has no field {}.", field);
      if (field == "customer.id") continue;
      const bool is_key = contains(report.key, field) && field != "segments.date";
      records.declared.push_back({column_of(field), is_key ? Type::of(kText) : types.at(field)});
      fields.push_back({column_of(field), reply_path_of(field), is_key,
                        records.declared.back().type.kind == kText});
    }
    records.declared.push_back({"customer_id", Type::of(kText)});
    return fields;
  }

  // click_view takes one day at a time.
  static Names queries_of(const Report& report, const web::Fetch& fetch) {
    const Relation& relation = fetch.relation;
    const std::int32_t last = day_of(relation.interval_end, "--interval-end", Instant::now().day());
    const std::int32_t first =
        day_of(fetch.start.is_null() ? relation.interval_start : fetch.start.text(),
               "--interval-start", report.gaql.empty() ? last - kRevisedDays : 0);
    const auto day = [](std::int32_t number) { return enclose(date_text(number), '\''); };
    if (!report.gaql.empty())
      return {replace_all(replace_all(report.gaql, ":interval_start", day(first)), ":interval_end",
                          day(last))};
    const std::string select =
        fmt::format("SELECT {} FROM {}", join(report.fields()), report.resource);
    if (!report.is_daily()) return {select};
    if (report.resource != "click_view")
      return {
          fmt::format("{} WHERE segments.date BETWEEN {} AND {}", select, day(first), day(last))};
    Names queries;
    for (std::int32_t each = first; each <= last; ++each)
      queries.push_back(fmt::format("{} WHERE segments.date = {}", select, day(each)));
    return queries;
  }

  void read(const Report& report, const web::Fetch& fetch, web::Records& records) const {
    const std::vector<ReportField> fields = declare_fields(report, records);
    for (const std::string& customer : report.customers) {
      for (const std::string& query : queries_of(report, fetch)) {
        search("customer " + customer, "/customers/" + customer + "/googleAds", query,
               [&](const web::Page& page) {
                 Names objects;
                 for (const web::JsonText& row : page.records) {
                   std::string& object =
                       objects.emplace_back(fmt::format(R"({{"customer_id":"{}"}})", customer));
                   for (const ReportField& field : fields)
                     web::add_member(object, field.column, field.json_in(row));
                 }
                 records.add(objects, page.reply);
               });
      }
    }
  }

  Names customers_;
  web::Request request_;
  std::unique_ptr<web::Client> client_;
};

}  // namespace

ConnectorKind google_ads_kind() {
  return {{"Google Ads", {"googleads"}, Wholeness::kNever}, connector_of<GoogleAds>};
}

}  // namespace floodmark::services
