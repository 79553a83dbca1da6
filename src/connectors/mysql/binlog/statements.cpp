#include "connectors/mysql/binlog/statements.h"

#include "connectors/mysql/binlog/byte_reader.h"

namespace floodmark::mysql::binlog {
namespace {

using Kind = LoggedStatement::Kind;

// A write can be very long, and its first words say all that matters.
constexpr std::size_t kFirstWords = 64;

std::vector<TableName> tables_in(const Words& words, const std::string& database) {
  std::vector<TableName> tables;
  for (Words item : words.items()) {
    tables.push_back(item.take_table(database));
    if (item.skip_past("TO")) tables.push_back(item.take_table(database));
  }
  return tables;
}

void skip_condition(Words& words) {
  if (!words.skip("IF EXISTS")) words.skip("IF NOT EXISTS");
}

void read_alter_table(LoggedStatement& statement, Words words, const std::string& database) {
  statement.altered = {words.take_table(database)};
  for (Words rest = words; rest.skip_past("TABLE");)
    statement.replaced.push_back(rest.take_table(database));
  if (words.skip("WAIT")) words.take();
  words.skip("NOWAIT");
  while (!words.empty()) statement.clauses.push_back(words.take());
}

// Takes what follows CREATE, ALTER, DROP or RENAME.
void read_definition(LoggedStatement& statement, const Word& verb, Words words,
                     const std::string& database) {
  const bool replaces = words.skip("OR REPLACE") || verb.is_any("DROP RENAME");
  const bool is_temporary = words.skip("TEMPORARY");
  const bool drops_rows = Words(words).skip("IGNORE") || Words(words).skip("ONLINE IGNORE");
  while (words.skip_any("ONLINE OFFLINE IGNORE UNIQUE FULLTEXT SPATIAL VECTOR")) {
  }
  const Word& object = words.take();
  skip_condition(words);
  if (object.is_any("DATABASE SCHEMA") && replaces) {
    statement.replaced = {{words.take().text, ""}};
  } else if (object.is("INDEX")) {
    if (replaces)
      statement.clauses = {{Word::Kind::kBare, "DROP"}, {Word::Kind::kBare, "INDEX"}, words.take()};
    if (words.skip_past("ON")) statement.altered = {words.take_table(database)};
  } else if (!object.is_any("TABLE TABLES")) {
    return;
  } else if (verb.is("CREATE")) {
    if (words.has("SELECT")) statement.kind = Kind::kWrite;
    statement.opens_group = words.has("START TRANSACTION");
    if (replaces && !is_temporary) statement.replaced = {words.take_table(database)};
  } else if (verb.is("ALTER")) {
    read_alter_table(statement, words, database);
    if (drops_rows) statement.replaced.push_back(statement.altered[0]);
  } else if (!is_temporary) {
    statement.replaced = tables_in(words, database);
  }
}

// Hosted servers log heartbeats into their own tables this way, and those have no triggers.
bool writes_server_table(Words words, const std::string& database) {
  if (!words.skip_any("INSERT REPLACE DELETE UPDATE")) return false;
  while (words.skip_any("LOW_PRIORITY IGNORE INTO FROM")) {
  }
  return words.take_table(database).schema == "mysql" &&
         (words.empty() || words.peek().is_any("( SET VALUES WHERE"));
}

// MariaDB's ANALYZE also runs a write.
bool is_administration(const Word& verb, const Words& rest) {
  return verb.is_any("SAVEPOINT RELEASE GRANT REVOKE FLUSH INSTALL UNINSTALL") ||
         (verb.is("ANALYZE") && rest.peek().is_any("TABLE TABLES")) ||
         (verb.is("SET") && rest.peek().is_any("PASSWORD DEFAULT"));
}

std::optional<Kind> transaction_control(Words words) {
  if (words.skip("BEGIN") && words.empty()) return Kind::kBegin;
  if (words.skip("COMMIT")) return Kind::kCommit;
  if (words.skip("ROLLBACK")) return words.has("TO") ? Kind::kRollbackPart : Kind::kRollback;
  if (words.skip("XA START")) return Kind::kXaStart;
  if (words.skip("XA END")) return Kind::kXaEnd;
  if (words.skip("XA COMMIT")) return Kind::kXaCommit;
  if (words.skip("XA ROLLBACK")) return Kind::kXaRollback;
  return std::nullopt;
}

}  // namespace

LoggedStatement statement_of(std::string_view sql, const std::string& database, Quoting quoting) {
  if (sql == "BEGIN") return {Kind::kBegin};
  std::vector<Word> all = words_of(sql, quoting, kFirstWords);
  if (const auto kind = transaction_control(Words(all)))
    return {*kind, std::string(sql.substr(std::min(sql.find("X'"), sql.size())))};
  if (Words(all).peek().is_any("CREATE ALTER DROP RENAME REPAIR OPTIMIZE SET"))
    all = words_of(sql, quoting);
  Words words(all);
  if (words.skip("SET STATEMENT")) words.skip_past("FOR");
  LoggedStatement statement{.is_utf8 = is_utf8(sql)};
  if (writes_server_table(words, database)) return statement;
  const Word& verb = words.take();
  if (verb.is_any("CREATE ALTER DROP RENAME")) {
    read_definition(statement, verb, words, database);
  } else if (verb.is_any("TRUNCATE REPAIR OPTIMIZE")) {
    while (words.skip_any("TABLE TABLES")) {
    }
    (verb.is("REPAIR") ? statement.replaced : statement.altered) = tables_in(words, database);
    if (verb.is("TRUNCATE")) statement.kind = Kind::kTruncate;
  } else if (!all.empty() && !is_administration(verb, words)) {
    statement.kind = Kind::kWrite;
  }
  return statement;
}

LoggedStatement statement_in(const Event& event) {
  constexpr std::uint64_t kAnsiQuotes = 1U << 2;
  constexpr std::uint64_t kNoBackslashEscapes = 1U << 20;
  ByteReader reader(event.body);
  reader.take(8);  // The thread, and how long it took.
  const std::uint64_t database_length = reader.number(1);
  const bool has_failed = reader.number(2) != 0;
  // The session's flags come first, and then its sql_mode.
  ByteReader variables(reader.take(reader.number(2)));
  if (variables.rest().starts_with('\0')) variables.take(5);
  const std::uint64_t mode = variables.rest().starts_with('\1') ? variables.number(5) >> 8 : 0;
  const std::string database(reader.take(database_length));
  reader.take(1);
  const std::string unpacked =
      event.type == EventType::kCompressedQuery ? inflated(reader.rest()) : "";
  LoggedStatement statement =
      statement_of(unpacked.empty() ? reader.rest() : unpacked, database,
                   {(mode & kAnsiQuotes) != 0, (mode & kNoBackslashEscapes) == 0});
  // It may have done only a part, or have meant a temporary table of the same name.
  if (has_failed || (event.flags & Event::kUsesTemporaryTable) != 0)
    std::ranges::move(std::exchange(statement.altered, {}), std::back_inserter(statement.replaced));
  return statement;
}

}  // namespace floodmark::mysql::binlog
