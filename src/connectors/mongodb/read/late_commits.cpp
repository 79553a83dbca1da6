#include "connectors/mongodb/read/late_commits.h"

#include <set>

namespace floodmark::mongodb {
namespace {

using namespace std::chrono_literals;

// Covers every collection, since an idle transaction does not say what it has written.
std::set<std::string> open_ids(const Client& client) {
  const Json present = {{"$exists", true}};
  const Json writes = {{"$or",
                        {{{"transaction", present}},
                         {{"op", {{"$in", {"insert", "update", "bulkWrite"}}}}},
                         {{"command.update", present}},
                         {{"command.findAndModify", present}},
                         {{"command.pipeline.$merge", present}}}}};
  const Json::json_pointer number("/transaction/parameters/txnNumber");
  std::set<std::string> ids;
  for (const Json& entry :
       client.operations({{"allUsers", true}, {"idleSessions", true}}, writes)) {
    const Json::json_pointer session("/lsid/id/$binary/base64");
    ids.insert(entry.contains(number) && entry.contains(session)
                   ? entry.at(session).get<std::string>() + ":" + entry.at(number).dump()
                   : entry.value("opid", Json()).dump());
  }
  return ids;
}

}  // namespace

std::string why_transactions_are_hidden(const Client& client) {
  if (client.topology() == Topology::kSecondary)
    return "a secondary cannot see the primary's open transactions (with replicaSet and "
           "readPreference=secondary in the URI, and no directConnection, floodmark asks the "
           "primary for them)";
  try {
    open_ids(client);
    return "";
  } catch (const Error& error) {
    if (error.transient() || error.kind() == ErrorKind::kCancelled) throw;
    return "the server does not show this user the writes in progress (that takes the privilege "
           "inprog, which the role clusterMonitor has)";
  }
}

std::vector<OpenTransaction> list_open_transactions(const Client& client) {
  std::set<std::string> ids = open_ids(client);
  for (auto pause = 10ms; !ids.empty() && pause < 200ms; pause *= 2) {
    client.context().cancel.sleep(pause);
    std::erase_if(ids,
                  [now = open_ids(client)](const std::string& id) { return !now.contains(id); });
  }
  std::vector<OpenTransaction> open;
  open.reserve(ids.size());
  for (const std::string& id : ids) open.push_back({id});
  return open;
}

ServerClock clock_of(const Client& client) {
  const Document hello = client.command("admin", Document(Json{{"hello", 1}}));
  const bson_iter_t field = hello.find("localTime").value();
  return {.micros = bson_iter_date_time(&field) * 1000};
}

void wait_out_second_of(const Client& client, const Value& id) {
  constexpr std::size_t kTimeDigits = 8;
  constexpr auto kTravelTime = 250ms;  // An id takes this long to reach the server.
  const std::chrono::microseconds now(clock_of(client).micros);
  const std::chrono::seconds made(std::stoll(id.text().substr(0, kTimeDigits), nullptr, 16));
  const auto left =
      std::min(made, std::chrono::floor<std::chrono::seconds>(now)) + 1s + kTravelTime - now;
  if (left > 0s) client.context().cancel.sleep(std::chrono::ceil<std::chrono::milliseconds>(left));
}

}  // namespace floodmark::mongodb
