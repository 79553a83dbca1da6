#include "connectors/cratedb/source.h"

#include "base/sql_tokens.h"
#include "connectors/cratedb/session.h"
#include "connectors/cratedb/types.h"
#include "data/number_text.h"
#include "sql/read/sql_source.h"

namespace floodmark::cratedb {
namespace {

// A scan misses the rows since its table's last refresh.
class SourceSession : public Session, ServerActivity {
 public:
  SourceSession(const Settings& settings, const Context& context, const Relation& relation)
      : Session(settings, context, ErrorKind::kSource) {
    for (const auto& [name, type] : relation.types) {
      if (relation.is_destination && type.kind == kBinary) binaries_.push_back(name);
    }
  }

  // Finds each table that the SQL may name, also through views.
  void attach(const std::string& sql) {
    const std::vector<ListedTable> all = list_tables();
    std::set<std::string> seen;
    for (Names texts = {sql}; !texts.empty();) {
      std::set<std::string> words;
      for (const Token& token : tokenize(texts.back())) words.insert(lower(token.unquoted()));
      texts.pop_back();
      for (const ListedTable& table : all) {
        const bool is_named =
            words.contains(lower(table.name.name)) &&
            (table.in_default_schema || words.contains(lower(table.name.schema)) ||
             seen.contains("view " + table.name.schema));
        if (!is_named || !seen.insert(to_string(table.name)).second) continue;
        if (table.kind == ListedTable::Kind::kTable) {
          tables_.push_back(table.name);
          continue;
        }
        seen.insert("view " + table.name.schema);
        texts.push_back(join(strings("SELECT view_definition FROM information_schema.views WHERE " +
                                     is_table(table.name))));
      }
    }
    refresh_all();
  }

  Schema describe(const Probe& probe) override {
    Schema columns = Session::describe(probe);
    for (Column& column : columns) {
      if (column.type.kind == kText && contains(binaries_, column.name))
        column.type = stored_type(Type::of(kBinary));
    }
    return columns;
  }

  void begin_snapshot(const TableName* /*table*/, const std::string& /*select*/,
                      Completeness /*completeness*/) override {
    refresh_all();
  }
  ServerActivity* activity() override { return this; }

 private:
  void refresh_all() {
    for (const TableName& table : tables_) refresh(table);
  }

  std::optional<Names> running_writes() {
    return running_jobs(R"(stmt ~* '(?s).*\b(insert|update|copy)\b.*')");
  }

  std::vector<OpenTransaction> open_transactions() override {
    std::vector<OpenTransaction> open;
    for (const std::string& id : running_writes().value_or(Names{})) open.push_back({id});
    return open;
  }

  // A default such as now() is computed when a statement begins, but its rows appear later.
  std::string late_commit_risk(const TableName* /*table*/, const std::string& /*select*/,
                               const Cursor& cursor) override {
    const bool is_set_by_server = std::ranges::any_of(tables_, [&](const TableName& table) {
      return count(fmt::format(
                 "SELECT count(*) FROM information_schema.columns WHERE {} AND column_name = {} "
                 "AND (column_default IS NOT NULL OR is_generated = 'ALWAYS')",
                 is_table(table), text(cursor.expression))) > 0;
    });
    if (!is_set_by_server ||
        (running_writes() && count("SELECT count(*) FROM pg_catalog.pg_roles WHERE rolname = "
                                   "current_user AND (rolsuper OR rolcreaterole)") > 0))
      return "";
    return "this user cannot see other users' running statements, which takes AL, and DQL on "
           "sys.jobs";
  }

  std::optional<ServerClock> clock() override {
    return ServerClock{count("SELECT CAST(now() AS bigint)") * 1000};
  }

  Names binaries_;  // floodmark wrote these columns as hex text.
  std::vector<TableName> tables_;
};

}  // namespace

std::unique_ptr<Source> open_source(const Settings& settings, const Context& context,
                                    const Relation& relation) {
  const auto session = std::make_shared<SourceSession>(settings, context, relation);
  auto source = open_sql_source(session, relation);
  session->attach(source->explain({}));
  return source;
}

}  // namespace floodmark::cratedb
