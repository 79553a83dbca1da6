#include "connectors/services/query_service.h"

#include "base/failure.h"
#include "data/value_order.h"
#include "storage/object_store.h"
#include "web/logins.h"

namespace floodmark::services {

std::optional<SavedQuery> SavedQuery::parse(const std::string& name) {
  constexpr std::string_view kPrefix = "query:";
  if (!name.starts_with(kPrefix)) return std::nullopt;
  const std::size_t colon = std::min(name.find(':', kPrefix.size()), name.size());
  SavedQuery query{name.substr(kPrefix.size(), colon - kPrefix.size())};
  if (query.id.empty() ||
      !std::ranges::all_of(query.id, [](char c) { return is_word_char(c) || c == '-'; }))
    refuse("query: takes the id of a saved query, as in query:1234 or query:1234:a=1&b=2.");
  for (const std::string& given : split(name.substr(std::min(colon + 1, name.size())), '&')) {
    const std::size_t equals = given.find('=');
    if (given.empty()) continue;
    if (equals == std::string::npos)
      refuse("the query's parameter {} has no value.", excerpt(given, 60));
    query.parameters.emplace_back(given.substr(0, equals), given.substr(equals + 1));
  }
  return query;
}

std::optional<std::string> SavedQuery::take(const std::string& name) {
  const auto found = std::ranges::find(parameters, name, &web::Pairs::value_type::first);
  if (found == parameters.end()) return std::nullopt;
  std::string value = found->second;
  parameters.erase(found);
  return value;
}

JsonValue SavedQuery::parameters_for(const Relation& relation) const {
  web::Pairs all;
  for (const auto& [end, flag, days_ago] :
       {std::tuple{std::string("start"), relation.interval_start, 2},
        {"end", relation.interval_end, 1}}) {
    const Instant time =
        flag ? Instant::parse(
                   parse_option("--interval-" + end, ValueKind::kTimestampTz, *flag).text())
             : Instant{(Instant::now().day() - days_ago) * kSecondsPerDay};
    all.emplace_back(end + "_date", date_text(static_cast<std::int32_t>(time.day())));
    all.emplace_back(end + "_timestamp", std::to_string(time.seconds));
  }
  for (const auto& [name, value] : parameters) web::set_pair(all, name, value);
  return object_of(all);
}

JsonValue object_of(const web::Pairs& strings) {
  JsonValue object{JsonValue::Kind::kObject};
  for (const auto& [name, value] : strings)
    object.items.push_back({JsonValue::Kind::kString, value, name});
  return object;
}

QueryService::QueryService(const Context& context, UriOptions& options, std::string name,
                           const std::string& usual_url, std::string key_header)
    : WebConnector(context),
      name_(std::move(name)),
      url_(web::secure_url(options.take("endpoint").value_or(usual_url), "endpoint")) {
  const std::string key = options.take("api_key").value_or("");
  if (key.empty())
    refuse("{} needs the option api_key, as in {}://?api_key=${{KEY}}.", name_, lower(name_));
  login_ = web::key_in_header(std::move(key_header), "", key);
  web::Limits limits;
  limits.take(options);
  client_ = std::make_unique<web::Client>(context, limits);
}

web::Request QueryService::request(const std::string& action, const Names& steps) const {
  web::Request result{
      .label = fmt::format("{}, asked {}", name_, action), .url = url_, .login = login_};
  for (const std::string& step : steps) result.url += "/" + files::percent_encode(step);
  return result;
}

web::WebTable QueryService::table(
    std::string name, std::string definition,
    std::function<void(const web::Fetch&, web::Records&)> fetch) const {
  const bool takes_interval = definition.starts_with("query:");
  return {.location = lower(name_) + "://",
          .name = std::move(name),
          .definition = std::move(definition),
          .defaults = {.takes_interval = takes_interval},
          .fetch = std::move(fetch)};
}

std::string QueryService::start(const Names& steps, JsonValue body,
                                std::string_view id_name) const {
  web::Request post = request("to run the query", steps);
  post.method = "POST";
  post.json = std::move(body);
  post.starts_work = true;
  const web::JsonText reply = client_->ask(post);
  std::string id = reply[id_name].text();
  if (id.find_first_not_of('.') == std::string::npos)
    fail(ErrorKind::kSource, "{}: the reply has no {}, but {}.", post.label, id_name,
         client_->quoted(reply.text()));
  return id;
}

void QueryService::await(const std::function<bool()>& is_done, const Names& cancel_steps) const {
  using std::chrono::milliseconds;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::hours(12);
  try {
    for (milliseconds pause(100); !is_done(); pause = std::min(pause * 2, milliseconds(5000))) {
      if (std::chrono::steady_clock::now() > deadline)
        fail(ErrorKind::kSource, "{}'s query has not ended in 12 hours.", name_);
      context().cancel.sleep(pause);
    }
  } catch (const Error&) {
    web::Request cancel = request("to cancel the query", cancel_steps);
    cancel.method = "POST";
    cancel.is_ignored = [](const web::Reply& reply) { return reply.status < 500; };
    Context uncancelled = context();
    uncancelled.cancel = {};
    try {
      web::Client(uncancelled, {.retries = 0, .reply_seconds = 3}).send(cancel);
    } catch (const Error& error) {
      context().warn(fmt::format("the query may still be running: {}", error.what()));
    }
    throw;
  }
}

}  // namespace floodmark::services
