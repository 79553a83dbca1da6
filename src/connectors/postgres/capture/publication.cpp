#include "connectors/postgres/capture/publication.h"

#include "base/digest.h"
#include "base/failure.h"
#include "connectors/postgres/client/catalog.h"
#include "connectors/postgres/client/type_catalog.h"

namespace floodmark::postgres {
namespace {

// A publication's comment is this, its slot, kCommentMiddle, and the destination.
constexpr std::string_view kCommentStart = "floodmark reads this through the slot ";
constexpr std::string_view kCommentMiddle = " into ";
constexpr std::string_view kComment = "obj_description(oid, 'pg_publication')";
constexpr int kFirstWithGeneratedColumns = 180000;

// Returns the slot and the destination.
std::optional<std::pair<std::string, std::string>> parse_comment(const std::string& comment) {
  const auto middle = comment.find(kCommentMiddle);
  if (!comment.starts_with(kCommentStart) || middle == std::string::npos) return std::nullopt;
  return std::pair(comment.substr(kCommentStart.size(), middle - kCommentStart.size()),
                   comment.substr(middle + kCommentMiddle.size()));
}

std::string from_publication(const std::string& name) {
  return " FROM pg_catalog.pg_publication WHERE pubname = " + dialect().text_literal(name);
}

// A partitioned table's own setting does not pass to its partitions, but its primary key does.
Names identity_of(const CaptureFacts& facts) {
  if (facts.is_partitioned)
    return facts.partitions_have_identity && (facts.identity == 'd' || facts.identity == 'f')
               ? facts.primary_key
               : Names{};
  return facts.identity == 'd' ? facts.primary_key
                               : (facts.identity == 'i' ? facts.identity_index : Names{});
}

Schema columns_in(Session& session, const Definition& definition) {
  Names ids;
  for (const Attribute& column : definition.columns)
    ids.push_back(fmt::format("{}, {}", column.type, column.modifier));
  Schema columns;
  for (const Type& type : types_of(session, ids))
    columns.push_back({definition.columns[columns.size()].name, type});
  return columns;
}

std::string only(const std::vector<TableName>& tables) {
  Names names;
  for (const TableName& table : tables) names.push_back("ONLY " + dialect().table(table));
  return join(names);
}

std::vector<TableName> without(std::vector<TableName> tables,
                               const std::vector<TableName>& others) {
  std::set<std::string> names;
  for (const TableName& other : others) names.insert(to_string(other));
  std::erase_if(
      tables, [&names](const TableName& table) { return !names.insert(to_string(table)).second; });
  return tables;
}

}  // namespace

std::string publication_for(const std::string& slot) {
  return slot.starts_with("floodmark_") ? slot : "floodmark_" + digest_of(slot, 16);
}

std::map<std::string, std::string> published_slots(Session& session) {
  std::map<std::string, std::string> slots;
  for (const Row& row :
       session.query(fmt::format("SELECT {} FROM pg_catalog.pg_publication", kComment))) {
    if (const auto parts = parse_comment(cell(row, 0))) slots.insert(*parts);
  }
  return slots;
}

Names Publication::missing_rights() const {
  const std::string quoted = dialect().quote(name_);
  const auto found = session_.query("SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate" +
                                    from_publication(name_));
  if (!found.empty() && cell(found[0], 0) != "t")
    return {
        fmt::format("the publication {} leaves out some kinds of change. Run: ALTER PUBLICATION {} "
                    "SET (publish = "
                    "'insert, update, delete, truncate')",
                    name_, quoted)};
  if (!found.empty()) return {};
  if (is_given_)
    return {fmt::format(
        "the publication {} does not exist. Run: CREATE PUBLICATION {} FOR TABLE ... WITH "
        "(publish_via_partition_root = true); or drop publication= from the URI",
        name_, quoted)};
  const Row role = session_
                       .query(
                           "SELECT has_database_privilege(current_database(), 'CREATE'), "
                           "quote_ident(current_database()), quote_ident(current_user)")
                       .at(0);
  if (cell(role, 0) == "t") return {};
  return {fmt::format(
      "the role cannot create a publication. Run: GRANT CREATE ON DATABASE {} TO {}; or name an "
      "existing one with publication= in the URI",
      cell(role, 1), cell(role, 2))};
}

// Once a table is published, PostgreSQL fails the application's updates and deletes of it unless
// the log can name their rows. So no such table may ever be added.
std::string Publication::obstacle(const CaptureFacts& facts, const LoggedTable& table) const {
  const std::string name = dialect().table(table.name);
  if (!facts.is_table) return "it is not an ordinary table";
  if (!facts.is_logged) return fmt::format("it is unlogged. Run: ALTER TABLE {} SET LOGGED", name);
  if (facts.has_row_security)
    return "a row security policy applies to it, and the log would bypass that";
  if (!facts.odd_type.empty())
    return fmt::format("the log cannot carry values of type {}", facts.odd_type);
  if (table.identity.empty() && facts.is_partitioned)
    return "it is partitioned, and so needs a primary key that is every partition's replica "
           "identity";
  if (table.identity.empty() && !table.has_whole_rows)
    return fmt::format(
        "it has no replica identity. Give it a primary key, or run: ALTER TABLE {} REPLICA "
        "IDENTITY FULL",
        name);
  for (const std::string& column : table.unlogged_columns) {
    if (session_.server_version() >= kFirstWithGeneratedColumns &&
        (table.has_whole_rows || contains(table.identity, column)))
      return fmt::format(
          "its replica identity has the generated column \"{}\", which the log cannot carry",
          column);
  }
  const Membership& membership = facts.membership;
  if (membership.has_ancestor) return "the log gives its changes under its parent's name";
  if (is_given_ && !membership.has_table)
    return fmt::format("it is not in the publication. Run: ALTER PUBLICATION {} ADD TABLE {}",
                       dialect().quote(name_), name);
  if (facts.is_partitioned && membership.exists && !membership.is_via_root)
    return fmt::format(
        "it is partitioned. Run: ALTER PUBLICATION {} SET (publish_via_partition_root = true)",
        dialect().quote(name_));
  return "";
}

std::string Publication::refusal(const CaptureFacts& facts, const LoggedTable& table) const {
  if (facts.membership.has_row_filter)
    return fmt::format(
        "the publication {} filters its rows, and a copy would not. Remove the filter, or leave "
        "the table out.",
        name_);
  if (is_given_ || facts.is_owned || facts.membership.has_table || !table.obstacle.empty())
    return "";
  return fmt::format(
      "only its owner can publish it. Run: GRANT {} TO {}; or have the owner make a publication, "
      "and "
      "name it with publication= in the URI.",
      dialect().quote(facts.owner), session_.scalar("SELECT quote_ident(current_user)"));
}

std::vector<LoggedTable> Publication::examine(const std::vector<TableName>& tables) const {
  std::vector<LoggedTable> found;
  for (const CaptureFacts& facts : capture_facts(session_, tables, name_)) {
    LoggedTable& table = found.emplace_back(LoggedTable{.name = tables[found.size()]});
    if (facts.definition.id == 0) continue;
    table.definition = facts.definition.text();
    table.columns = columns_in(session_, facts.definition);
    table.identity = identity_of(facts);
    table.unique = facts.unique;
    table.has_primary_key = !facts.primary_key.empty();
    table.has_whole_rows = facts.identity == 'f' && !facts.is_partitioned;
    table.has_children = facts.has_children;
    const Membership& membership = facts.membership;
    table.is_published = membership.has_table;
    const bool has_stored = membership.exists
                                ? membership.has_generated_columns
                                : session_.server_version() >= kFirstWithGeneratedColumns;
    for (const auto& [column, kind] : facts.generated) {
      if (kind != 's' || !has_stored) table.unlogged_columns.push_back(column);
    }
    for (const Attribute& column : facts.definition.columns) {
      if (!membership.columns.empty() && !membership.columns.contains(column.number))
        table.unpublished_columns.push_back(column.name);
    }
    table.obstacle = obstacle(facts, table);
    table.refusal = refusal(facts, table);
  }
  return found;
}

std::vector<TableName> Publication::tables() const {
  // The view would wait for a lock on each table.
  const std::string sql =
      is_given_
          ? "SELECT schemaname, tablename FROM pg_catalog.pg_publication_tables WHERE pubname = " +
                dialect().text_literal(name_)
          : fmt::format(
                "SELECT nspname, relname FROM pg_catalog.pg_publication_rel JOIN "
                "pg_catalog.pg_class c ON c.oid = "
                "prrelid JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE prpubid = "
                "(SELECT oid{})",
                from_publication(name_));
  std::vector<TableName> found;
  for (const Row& row : session_.query(sql + " ORDER BY 1, 2"))
    found.push_back({cell(row, 0), cell(row, 1)});
  return found;
}

std::optional<std::string> Publication::destination() const {
  const auto rows = session_.query(fmt::format("SELECT {}{}", kComment, from_publication(name_)));
  const auto parts = parse_comment(rows.empty() ? "" : cell(rows[0], 0));
  return parts ? std::optional(parts->second) : std::nullopt;
}

void Publication::write(const Names& statements) {
  if (statements.empty()) return;
  session_.transact([&] { session_.run("SET TRANSACTION READ WRITE; " + join(statements, "; ")); });
}

void Publication::publish(const std::vector<TableName>& wanted, const std::string& slot,
                          const std::string& destination) {
  if (is_given_) return;
  const std::string quoted = dialect().quote(name_);
  Names statements;
  if (session_.query("SELECT" + from_publication(name_)).empty()) {
    statements.push_back(
        fmt::format("CREATE PUBLICATION {} WITH (publish_via_partition_root = true{})", quoted,
                    session_.server_version() >= kFirstWithGeneratedColumns
                        ? ", publish_generated_columns = stored"
                        : ""));
  }
  if (!statements.empty() || (!destination.empty() && this->destination() != destination)) {
    statements.push_back(
        fmt::format("COMMENT ON PUBLICATION {} IS {}", quoted,
                    dialect().text_literal(fmt::format("{}{}{}{}", kCommentStart, slot,
                                                       kCommentMiddle, destination))));
  }
  const std::vector<TableName> held = tables();
  if (const auto gone = without(held, wanted); !gone.empty())
    statements.push_back(fmt::format("ALTER PUBLICATION {} DROP TABLE {}", quoted, only(gone)));
  if (const auto added = without(wanted, held); !added.empty())
    statements.push_back(fmt::format("ALTER PUBLICATION {} ADD TABLE {}", quoted, only(added)));
  write(statements);
}

void Publication::drop() {
  if (!is_given_ && destination()) write({"DROP PUBLICATION " + dialect().quote(name_)});
}

}  // namespace floodmark::postgres
