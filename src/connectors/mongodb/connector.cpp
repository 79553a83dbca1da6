#include "connectors/mongodb/connector.h"

#include "base/sql_tokens.h"
#include "connectors/mongodb/capture/change_log.h"
#include "connectors/mongodb/catalog.h"
#include "connectors/mongodb/destination.h"
#include "connectors/mongodb/read/source.h"

namespace floodmark::mongodb {
namespace {

// Only the first dot ends the database's name.
TableName collection_in(const std::string& typed) {
  if (contains(typed, "\"")) return TableName::parse(typed);
  const auto dot = typed.find('.');
  return dot == std::string::npos ? TableName{"", typed}
                                  : TableName{typed.substr(0, dot), typed.substr(dot + 1)};
}

std::size_t pipeline_start(const std::string& typed) {
  const auto colon = typed.find(':');
  return colon != std::string::npos && trim(typed.substr(colon + 1)).starts_with('[')
             ? colon
             : std::string::npos;
}

class MongoConnector : public Connector, TableCatalog {
 public:
  MongoConnector(const Uri& uri, const Context& context)
      : Connector(context, {.default_strategy = asks_for_log(uri) ? kCdc : kReplace,
                            .reads_log = asks_for_log(uri)}) {
    ServerAddress parts = ServerAddress::parse(uri);
    if (traits().reads_log) log_ = LogOptions::take_from(parts);
    terms_ = {Address::parse(uri, parts, context), traits().reads_log};
  }

  // A pipeline is passed as a query: its text as a SQL string, then the parameters it binds.
  std::string table_for(const std::string& typed, const std::string& otherwise) const override {
    if (typed.starts_with("query:"))
      refuse("MongoDB takes no SQL. Write database.collection:[pipeline].");
    if (typed.empty()) return otherwise;
    if (pipeline_start(typed) == std::string::npos) return to_string(collection_in(typed));
    std::string query = "query:" + enclose(typed, '\'');
    for (const std::string parameter : {":interval_start", ":interval_end"}) {
      if (contains(typed, enclose(parameter, '"'))) query += " " + parameter;
    }
    return query;
  }

  std::string default_dest_table(const std::string& typed) const override {
    const auto [database, name] = collection_in(typed.substr(0, pipeline_start(typed)));
    return log_.dest_table(to_string(TableName{database, replace_all(name, ".", "_")}));
  }

  std::unique_ptr<Source> open_source(const Relation& given) override {
    Relation relation = given;
    std::string pipeline;
    if (relation.is_query()) {
      const std::string typed = tokenize(relation.sql).at(1).unquoted();
      relation.table = collection_in(typed.substr(0, pipeline_start(typed)));
      pipeline = typed.substr(pipeline_start(typed) + 1);
    }
    return mongodb::open_source(terms_, context(), relation, pipeline);
  }

  std::unique_ptr<Destination> open_destination(const TableName& table) override {
    return mongodb::open_destination(terms_.address, context(), table);
  }
  std::vector<TableName> loaded_tables() override {
    return loaded_collections(terms_.address, context());
  }
  TableCatalog* catalog() override { return this; }
  std::unique_ptr<ChangeLog> open_log() override {
    return open_change_log(terms_, context(), log_, discoveries_);
  }
  std::vector<ListedTable> list_tables() override {
    return list_collections(terms_.address, context());
  }

 private:
  SourceTerms terms_;
  LogOptions log_;
  std::shared_ptr<Discoveries> discoveries_ = std::make_shared<Discoveries>();
};

std::string without_forbidden_characters(std::string name, NameOf of) {
  if (of == NameOf::kColumn || name.starts_with('.')) std::ranges::replace(name, '.', '_');
  std::ranges::replace(name, '$', '_');
  return name;
}

}  // namespace

ConnectorKind kind() {
  return {{"MongoDB",
           {"mongodb"},
           Wholeness::kAlways,
           {kReplace, kAppend, kMerge, kUpsert, kCdc},
           Atomicity::kConverges},
          connector_of<MongoConnector>,
          ConnectorKind::Holds::kDatabases,
          without_forbidden_characters};
}

}  // namespace floodmark::mongodb
