#include "connectors/iceberg/catalog/catalog.h"
#include "connectors/iceberg/catalog/metadata.h"
#include "connectors/iceberg/catalog/rest_client.h"

namespace floodmark::iceberg {
namespace {

constexpr ErrorKind kWriting = ErrorKind::kDestination;

// These updates make a staged table's first commit create it.
Json creation_of(const Json& metadata) {
  const Json& order =
      with_id(metadata.at("sort-orders"), "order-id", metadata.at("default-sort-order-id"));
  return Json::array(
      {{{"action", "assign-uuid"}, {"uuid", metadata.at("table-uuid")}},
       {{"action", "upgrade-format-version"}, {"format-version", metadata.at("format-version")}},
       {{"action", "add-schema"},
        {"schema", current_schema(metadata)},
        {"last-column-id", metadata.at("last-column-id")}},
       {{"action", "set-current-schema"}, {"schema-id", -1}},
       {{"action", "add-spec"},
        {"spec",
         with_id(metadata.at("partition-specs"), "spec-id", metadata.at("default-spec-id"))}},
       {{"action", "set-default-spec"}, {"spec-id", -1}},
       {{"action", "add-sort-order"}, {"sort-order", order}},
       {{"action", "set-default-sort-order"}, {"sort-order-id", -1}},
       {{"action", "set-location"}, {"location", metadata.at("location")}},
       {{"action", "set-properties"}, {"updates", metadata.value("properties", Json::object())}}});
}

Json requirements_of(const Json& metadata) {
  Json requirements = Json::array(
      {{{"type", "assert-table-uuid"}, {"uuid", metadata.at("table-uuid")}},
       {{"type", "assert-ref-snapshot-id"},
        {"ref", "main"},
        {"snapshot-id", member(current_snapshot(metadata), "snapshot-id")}},
       {{"type", "assert-current-schema-id"},
        {"current-schema-id", metadata.at("current-schema-id")}},
       {{"type", "assert-last-assigned-field-id"},
        {"last-assigned-field-id", metadata.at("last-column-id")}},
       {{"type", "assert-default-spec-id"}, {"default-spec-id", metadata.at("default-spec-id")}},
       {{"type", "assert-last-assigned-partition-id"},
        {"last-assigned-partition-id", metadata.at("last-partition-id")}}});
  return requirements;
}

class RestCatalog : public Catalog {
 public:
  RestCatalog(const ServerAddress& address, UriOptions& options, const Storage& storage,
              std::optional<std::string> warehouse, const Context& context)
      : client_(address, options, storage, context), warehouse_(std::move(warehouse)) {}

  std::string location() const override {
    return "iceberg+rest://" + client_.address() + (warehouse_ ? "?warehouse=" + *warehouse_ : "");
  }

  std::vector<TableName> tables(ErrorKind kind) override {
    std::vector<TableName> tables;
    std::set<std::string> seen;
    for (Names waiting = {""}; !waiting.empty();) {
      const std::string space = waiting.back();
      waiting.pop_back();
      const std::string inner =
          space.empty() ? "?" : "?parent=" + encoded_namespace(space, kind) + "&";
      for (const Json& levels : list("namespaces" + inner, "namespaces", kind)) {
        if (const std::string name = join(levels.get<Names>(), "."); seen.insert(name).second)
          waiting.push_back(name);
      }
      if (space.empty()) continue;
      for (const Json& table :
           list("namespaces/" + encoded_namespace(space, kind) + "/tables?", "identifiers", kind))
        tables.push_back({space, table.at("name")});
    }
    return tables;
  }

  std::optional<CatalogTable> load(const TableName& name, ErrorKind kind) override {
    Reply reply = client_.send(table_path(name, kind), {}, kind);
    if (reply.status == 404) return std::nullopt;
    if (reply.status != 200) client_.fail_with(reply, "load the table " + to_string(name), kind);
    return table_in(std::move(reply.body), kind);
  }

  CatalogTable stage(const TableName& name, const NewTable& table) override {
    Json request = {{"name", name.name},
                    {"schema", table.schema},
                    {"partition-spec", table.spec},
                    {"properties", table.properties},
                    {"stage-create", true}};
    request["properties"]["format-version"] = "2";
    if (!table.location.empty()) request["location"] = table.location;
    const std::string space =
        prefix(kWriting) + "namespaces/" + encoded_namespace(name.schema, kWriting);
    if (client_.send(space, {}, kWriting).status == 404)
      create_namespace(name.schema, table.creates_namespace);
    Reply reply = client_.send(space + "/tables", request, kWriting);
    // Some catalogs cannot stage a table. It is then created empty.
    if (reply.status != 200 && reply.status != 409 &&
        contains(lower(client_.message_of(reply)), "stage")) {
      request["stage-create"] = false;
      reply = client_.send(space + "/tables", request, kWriting);
    }
    if (reply.status == 409)
      throw Error(ErrorKind::kBusy,
                  fmt::format("another writer created {} during the run.", to_string(name)),
                  Persistence::kTransient);
    if (reply.status != 200)
      client_.fail_with(reply, "create the table " + to_string(name), kWriting);
    return table_in(std::move(reply.body), kWriting);
  }

  bool commit(const TableName& name, const CatalogTable& base, const Json& updates,
              files::ObjectStore& /*store*/) override {
    const bool creates = base.metadata_url.empty();
    Json all = creates ? creation_of(base.metadata) : Json::array();
    all.insert(all.end(), updates.begin(), updates.end());
    const Reply reply =
        client_.send(table_path(name, kWriting),
                     {{"identifier", {{"namespace", split(name.schema, '.')}, {"name", name.name}}},
                      {"requirements", creates ? Json::array({{{"type", "assert-create"}}})
                                               : requirements_of(base.metadata)},
                      {"updates", all}},
                     kWriting);
    if (reply.status == 200) return true;
    // A commit to another branch takes the sequence number, and fails no requirement.
    if (reply.status == 409 ||
        (reply.status == 400 && contains(client_.message_of(reply), "sequence number")))
      return false;
    client_.fail_with(reply, "commit to the table " + to_string(name), kWriting);
  }

 private:
  const Json& config(ErrorKind kind) {
    if (!config_.is_null()) return config_;
    const Reply reply = client_.send(
        warehouse_ ? "config?warehouse=" + percent_encode(*warehouse_) : "config", {}, kind);
    if (reply.status != 200 || !reply.body.is_object())
      client_.fail_with(reply, "get the Iceberg configuration", kind);
    config_ = Json::object();
    for (const char* part : {"defaults", "overrides"}) {
      if (member(reply.body, part).is_object()) config_.update(reply.body.at(part));
    }
    return config_;
  }

  std::string setting(const char* name, const std::string& otherwise, ErrorKind kind) {
    const Json& value = member(config(kind), name);
    return files::percent_encode(value.is_string() ? value.get<std::string>() : otherwise, "%/:");
  }

  std::string prefix(ErrorKind kind) {
    const std::string text = setting("prefix", "", kind);
    return text.empty() || text.ends_with('/') ? text : text + "/";
  }

  std::string encoded_namespace(const std::string& space, ErrorKind kind) {
    Names levels = split(space, '.');
    for (std::string& level : levels) level = files::percent_encode(level);
    return join(levels, setting("namespace-separator", "%1F", kind));
  }

  // A name of only dots would lead up the path.
  std::string table_path(const TableName& name, ErrorKind kind) {
    if (name.name.find_first_not_of('.') == std::string::npos)
      refuse("an Iceberg table's name needs more than dots.");
    return fmt::format("{}namespaces/{}/tables/{}", prefix(kind),
                       encoded_namespace(name.schema, kind), files::percent_encode(name.name));
  }

  Json list(const std::string& path, const char* name, ErrorKind kind) {
    Json all = Json::array();
    std::set<std::string> tokens;
    for (std::string page;;) {
      const Reply reply = client_.send(fmt::format("{}{}{}", prefix(kind), path, page), {}, kind);
      // A catalog with one level of namespaces may turn down a question about a second.
      if (reply.status == 400 && contains(path, "parent=")) return all;
      if (reply.status != 200) client_.fail_with(reply, "list the tables", kind);
      for (const Json& item : member(reply.body, name)) all.push_back(item);
      const Json& token = member(reply.body, "next-page-token");
      if (!token.is_string() || token == "") return all;
      page = "pageToken=" + percent_encode(token.get<std::string>());
      if (!tokens.insert(page).second)
        fail(kind, "the catalog at {} gives the same page of tables again.", client_.address());
    }
  }

  void create_namespace(const std::string& space, bool is_allowed) {
    if (!is_allowed)
      refuse("the catalog has no namespace {}. Create it, or drop create_namespace=false.", space);
    Names levels;
    for (const std::string& level : split(space, '.')) {
      levels.push_back(level);
      const Reply reply =
          client_.send(prefix(kWriting) + "namespaces",
                       {{"namespace", levels}, {"properties", Json::object()}}, kWriting);
      if (reply.status != 200 && reply.status != 409 && join(levels, ".") == space)
        client_.fail_with(reply, "create the namespace " + space, kWriting);
    }
  }

  // Of the credentials for several prefixes, those for the longest that covers the table count.
  CatalogTable table_in(Json body, ErrorKind kind) {
    if (!member(member(body, "metadata"), "location").is_string())
      fail(kind, "the catalog at {} gave a reply that is not a table.", client_.address());
    const Json& url = member(body, "metadata-location");
    CatalogTable table{std::move(body.at("metadata")),
                       url.is_string() ? url.get<std::string>() : "", config(kind)};
    if (member(body, "config").is_object()) table.config.update(body.at("config"));
    std::map<std::size_t, Json> covering;
    for (const Json& credentials : member(body, "storage-credentials")) {
      const std::string start = credentials.at("prefix");
      if ((table.metadata.at("location").get<std::string>() + "/").starts_with(start))
        covering[start.size()] = credentials.at("config");
    }
    if (!covering.empty()) table.config.update(covering.rbegin()->second);
    return table;
  }

  RestClient client_;
  std::optional<std::string> warehouse_;
  Json config_;
};

}  // namespace

std::shared_ptr<Catalog> open_rest_catalog(const ServerAddress& address, UriOptions& options,
                                           const Storage& storage,
                                           std::optional<std::string> warehouse,
                                           const Context& context) {
  return std::make_shared<RestCatalog>(address, options, storage, std::move(warehouse), context);
}

}  // namespace floodmark::iceberg
