#include "connectors/cratedb/link.h"

#include "base/failure.h"
#include "connectors/postgres/client/wire.h"
#include "data/json_value.h"
#include "data/number_text.h"

namespace floodmark::cratedb {
namespace {

struct TypeIds {
  std::string_view name;
  int http;
  unsigned oid;
  unsigned array_oid;
};

// A type that is not here is read as text.
constexpr std::array<TypeIds, 18> kTypeIds = {{{"boolean", 3, 16, 1000},
                                               {"byte", 2, 18, 1002},
                                               {"smallint", 8, 21, 1005},
                                               {"integer", 9, 23, 1007},
                                               {"bigint", 10, 20, 1016},
                                               {"real", 7, 700, 1021},
                                               {"double precision", 6, 701, 1022},
                                               {"numeric", 22, 1700, 1231},
                                               {"text", 4, 1043, 1015},
                                               {"character", 27, 1042, 1014},
                                               {"uuid", 29, 2950, 2951},
                                               {"timestamp with time zone", 11, 1184, 1185},
                                               {"timestamp without time zone", 15, 1114, 1115},
                                               {"date", 24, 1082, 1182},
                                               {"time with time zone", 20, 1266, 1270},
                                               {"object", 12, 114, 199},
                                               {"geo_point", 13, 600, 1017},
                                               {"bit", 25, 1560, 1561}}};

std::string type_of_id(const JsonValue& id) {
  constexpr int kGeoShape = 14;
  constexpr int kJsonText = 26;
  constexpr int kFloatVector = 28;
  if (!id.items.empty()) return type_of_id(id.items.back()) + "_array";
  const std::int64_t number = parse_integer(id.text);
  if (number == kGeoShape || number == kJsonText) return "object";
  if (number == kFloatVector) return "real_array";
  const auto* found = std::ranges::find(kTypeIds, number, &TypeIds::http);
  return std::string(found != kTypeIds.end() ? found->name : "text");
}

std::string type_of_oid(unsigned oid) {
  for (const TypeIds& each : kTypeIds) {
    if (oid == each.oid || oid == each.array_oid)
      return std::string(each.name) + (oid == each.oid ? "" : "_array");
  }
  return "text";
}

class HttpLink : public Link {
 public:
  HttpLink(const Settings& settings, const Context& context, ErrorKind kind)
      : client_(settings.http.value(), context, kind, settings.location) {
    // A cursor belongs to its connection.
    client_.keep_connection();
    client_.on_silence([](http::Client& second) {
      second.start("/_sql", {}, R"({"stmt":"SELECT 1"})", "application/json",
                   http::Client::Repeat::kSafe);
      return second.await_status() == 200 ? http::Activity::kPossible : http::Activity::kNone;
    });
  }

  Answer run(const std::string& sql, const Names& parameters) override {
    std::string body = R"({"stmt":)";
    append_json_string(body, sql);
    body += R"(,"args":[)";
    for (const std::string& parameter : parameters)
      append_json_string(body += body.back() == '[' ? "" : ",", parameter);
    client_.start("/_sql", {{"types", "true"}}, body + "]}", "application/json",
                  http::Client::Repeat::kNever);
    const bool is_success = client_.await_status() == 200;
    const std::string text = client_.rest();
    JsonValue reply;
    try {
      reply = JsonValue::parse(text);
    } catch (const BadValue&) {
      client_.fail_with(is_success ? "the reply is not CrateDB's." : text);
    }
    const JsonValue* error = reply.find("error");
    if (!is_success || reply.find("rows") == nullptr || reply.find("col_types") == nullptr)
      client_.fail_with(error != nullptr && error->find("message") != nullptr
                            ? error->find("message")->text
                            : "the reply is not CrateDB's.");
    Answer answer{.count = parse_integer(reply.find("rowcount")->text)};
    for (const JsonValue& name : reply.find("cols")->items) answer.names.push_back(name.text);
    for (const JsonValue& id : reply.find("col_types")->items)
      answer.types.push_back(type_of_id(id));
    for (const JsonValue& cells : reply.find("rows")->items) {
      Row& row = answer.rows.emplace_back();
      for (const JsonValue& cell : cells.items)
        row.push_back(
            cell.is_null()
                ? std::nullopt
                : std::optional(cell.kind < JsonValue::Kind::kArray ? cell.text : cell.json()));
    }
    return answer;
  }

  void interrupt() override { client_.interrupt(); }

 private:
  http::Client client_;
};

class PostgresLink : public Link {
 public:
  PostgresLink(const Settings& settings, const Context& context, ErrorKind kind)
      : address_(settings.address),
        kind_(kind),
        location_(settings.location),
        wire_(address_, context, kind, [this] { return may_be_working(); }) {}

  Answer run(const std::string& sql, const Names& parameters) override {
    constexpr Oid kVarchar = 1043;
    std::vector<const char*> values(parameters.size());
    std::ranges::transform(parameters, values.begin(), &std::string::c_str);
    const std::vector<Oid> types(parameters.size(), kVarchar);
    waits_ = 0;
    const postgres::Result result =
        answer_to(PQsendQueryParams(wire_.get(), sql.c_str(), static_cast<int>(values.size()),
                                    types.data(), values.data(), nullptr, nullptr, 0));
    const std::string status = PQcmdStatus(result.get());
    Answer answer{.count = try_parse_integer(status.substr(status.rfind(' ') + 1)).value_or(0)};
    const int columns = PQnfields(result.get());
    for (int i = 0; i < columns; ++i) {
      answer.names.emplace_back(PQfname(result.get(), i));
      answer.types.push_back(type_of_oid(PQftype(result.get(), i)));
    }
    answer.rows.resize(PQntuples(result.get()), Row(columns));
    for (int row = 0; row < std::ssize(answer.rows); ++row) {
      for (int i = 0; i < columns; ++i) {
        if (PQgetisnull(result.get(), row, i) == 0)
          answer.rows[row][i].emplace(PQgetvalue(result.get(), row, i),
                                      PQgetlength(result.get(), row, i));
      }
    }
    return answer;
  }

  void interrupt() override { wire_.interrupt(); }

 private:
  // CrateDB sends its stack trace as the error's context.
  postgres::Result answer_to(int sent) {
    try {
      return wire_.answer(sent);
    } catch (const Error& error) {
      if (wire_.last_code().empty() || error.transient() || error.kind() == ErrorKind::kCancelled)
        throw;
      std::string message = replace_all(error.what(), wire_.location(), location_);
      for (const char* trace : {" (io.crate.", " (org.", " (java."})
        message.resize(std::min(message.find(trace), message.size()));
      throw Error(kind_, message);
    }
  }

  // Most users cannot see whether their statement runs, so an answer earns only a limited wait.
  bool may_be_working() {
    constexpr int kMostWaits = 9;
    try {
      postgres::Wire second(address_, wire_.context(), kind_, [] { return false; });
      second.answer(PQsendQuery(second.get(), "SELECT 1"));
      return ++waits_ <= kMostWaits;
    } catch (const Error&) {
      return false;
    }
  }

  ServerAddress address_;
  ErrorKind kind_;
  std::string location_;
  int waits_ = 0;
  postgres::Wire wire_;
};

}  // namespace

Settings Settings::parse(const Uri& uri) {
  const bool is_http = uri.scheme == "crate";
  Settings settings{.address = ServerAddress::parse(uri)};
  ServerAddress& address = settings.address;
  Endpoint endpoint = Endpoint::of(address);
  if (endpoint.port.empty()) endpoint.port = is_http ? "4200" : "5432";
  address.hosts = {endpoint.host};
  address.ports = {endpoint.port};
  address.user = address.user.value_or("crate");
  settings.location = uri.scheme + "://" + endpoint.text();
  settings.names_schema = !address.database.empty();
  settings.schema = address.database = address.database.empty() ? "doc" : address.database;
  if (!is_http) return settings;
  UriOptions options(address);
  const auto secure = options.take_switch("secure");
  const auto ssl = options.take_switch("ssl");
  options.finish("CrateDB");
  if (settings.schema.find_first_of("\r\n") != std::string::npos)
    refuse("the schema's name has a line break.");
  settings.http = http::Server::of(address, ssl ? ssl : secure);
  settings.http->headers = {"Default-Schema: " + settings.schema};
  return settings;
}

std::unique_ptr<Link> Link::open(const Settings& settings, const Context& context, ErrorKind kind) {
  if (settings.http) return std::make_unique<HttpLink>(settings, context, kind);
  return std::make_unique<PostgresLink>(settings, context, kind);
}

}  // namespace floodmark::cratedb
