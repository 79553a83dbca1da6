#include "connectors/mongodb/catalog.h"

#include "base/failure.h"
#include "connectors/mongodb/client/bson_reading.h"
#include "sql/state/state_table.h"

namespace floodmark::mongodb {
namespace {

Names all_databases(const Client& client) {
  const Json reply = client.run(
      "admin", {{"listDatabases", 1}, {"nameOnly", true}, {"authorizedDatabases", true}});
  Names databases;
  for (const Json& entry : reply.at("databases")) databases.push_back(entry.at("name"));
  return databases;
}

}  // namespace

std::vector<TableName> loaded_collections(const Address& address, const Context& context) {
  const Client client(address, context, ErrorKind::kDestination);
  std::vector<TableName> loaded;
  for (const std::string& database :
       address.database.empty() ? all_databases(client) : Names{address.database}) {
    for (Documents states = client.find({database, std::string(kStateTable)},
                                        Document(Json{{"_id", {{"$type", "string"}}}}));
         const auto state = states.next_copy();)
      loaded.push_back({database, plain_text(state->find("_id").value())});
  }
  return loaded;
}

std::vector<ListedTable> list_collections(const Address& address, const Context& context) {
  const Client client(address, context, ErrorKind::kSource);
  std::vector<ListedTable> listed;
  for (const std::string& database : all_databases(client)) {
    if (contains(Names{"admin", "config", "local"}, database)) continue;
    // One batch holds 16 MB of names, and more is an error rather than a shorter list.
    const Json reply = client.run(
        database, {{"listCollections", 1}, {"nameOnly", true}, {"authorizedCollections", true}});
    if (reply.at("cursor").at("id") != 0)
      fail(ErrorKind::kSource, "database {} has too many collections to list.", database);
    for (const Json& entry : reply.at("cursor").at("firstBatch")) {
      const std::string name = entry.at("name");
      if (name.starts_with("system.")) continue;
      listed.push_back(
          {{database, name},
           entry.at("type") == "view" ? ListedTable::Kind::kView : ListedTable::Kind::kTable,
           database == address.database});
    }
  }
  std::ranges::sort(listed, {}, [](const ListedTable& table) {
    return std::tie(table.name.schema, table.name.name);
  });
  return listed;
}

}  // namespace floodmark::mongodb
