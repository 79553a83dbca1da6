#include "connectors/mysql/capture/table_facts.h"

#include <mysqld_error.h>

#include "base/digest.h"
#include "base/failure.h"

namespace floodmark::mysql {
namespace {

class TableExaminer {
 public:
  TableExaminer(LogServer& server, const TableName& name)
      : server_(server), connection_(server.connection()), table_{name} {}

  LoggedTable examine() && {
    const std::string created = cell(
        connection_.query("SHOW CREATE TABLE " + connection_.dialect().table(table_.name)).at(0),
        1);
    const std::vector<Row> rows =
        ask("table_type, engine, table_collation, create_time", "tables", "");
    if (rows.empty() || contains(cell(rows[0], 0), "VIEW")) return table_;
    const Row& row = rows[0];
    definition_.charset = cell(row, 2).substr(0, cell(row, 2).find('_'));
    definition_.created = cell(row, 3);
    read_columns();
    read_indexes();
    check_key();
    const std::vector<binlog::Word> words = binlog::words_of(created);
    if (binlog::has_cascade(binlog::Words(words)) && !server_.logs_cascades())
      table_.obstacle =
          "a foreign key's cascades change its rows, and the server does not log those. MySQL does "
          "from 9.6 on";
    if (cell(row, 0) != "BASE TABLE") table_.obstacle = fmt::format("its type is {}", cell(row, 0));
    if (cell(row, 1) != "InnoDB")
      table_.obstacle =
          fmt::format("its engine, {}, has no snapshots. Run: ALTER TABLE {} ENGINE = InnoDB",
                      cell(row, 1), connection_.dialect().table(table_.name));
    if (!server_.logs_database(table_.name.schema))
      table_.obstacle =
          "the server's binlog_do_db or binlog_ignore_db keeps its database out of the log";
    table_.definition = definition_.text();
    table_.has_whole_rows = table_.is_published = true;
    return table_;
  }

 private:
  std::vector<Row> ask(std::string_view list, std::string_view view, std::string_view rest) {
    const Dialect& dialect = connection_.dialect();
    return connection_.query(fmt::format(
        "SELECT {} FROM information_schema.{} WHERE table_schema = {} AND table_name = {}{}", list,
        view, dialect.text_literal(table_.name.schema), dialect.text_literal(table_.name.name),
        rest));
  }

  void read_columns() {
    Names names;
    const std::vector<Row> rows =
        ask("column_name, column_type, character_set_name, generation_expression, is_nullable, "
            "column_default, extra",
            "columns", " ORDER BY ordinal_position");
    for (const Row& row : rows) {
      const std::string extra = lower(cell(row, 6));
      // MariaDB gives a default as SQL.
      const bool has_default = row[5] && !(server_.is_mariadb() && cell(row, 5) == "NULL");
      binlog::DeclaredColumn& column = definition_.columns.emplace_back(
          binlog::DeclaredColumn{cell(row, 0), cell(row, 1), cell(row, 2),
                                 cell(row, 3).empty() ? "" : digest_of(cell(row, 3), 8),
                                 cell(row, 4) == "YES", contains(extra, "auto_increment")});
      column.is_filled = has_default || !column.is_nullable || !column.expression.empty();

      if (contains(extra, "invisible")) invisible_.push_back(column.name);
      if (const std::string problem = problem_of(column); !problem.empty())
        table_.obstacle = fmt::format("column \"{}\" {}", column.name, problem);
      names.push_back(column.name);
    }
    for (const Row& row : rows) {
      if (is_unsteady(cell(row, 3)))
        note_unsteady(cell(row, 0), contains(lower(cell(row, 6)), "virtual"));
    }
    const Dialect& dialect = connection_.dialect();
    table_.columns = connection_.describe(
        {fmt::format("SELECT {} FROM {}", dialect.quote_all(names), dialect.table(table_.name))});
  }

  // Whether a generated column's value depends on the session, or on when it is computed.
  bool is_unsteady(const std::string& expression) const {
    constexpr std::string_view kFunctions =
        "from_unixtime unix_timestamp convert_tz current_timestamp now curdate curtime sysdate "
        "utc_date utc_time utc_timestamp rand uuid user current_user database connection_id";
    return std::ranges::any_of(binlog::words_of(expression), [&](const binlog::Word& word) {
      const binlog::DeclaredColumn* used = definition_.find(word.text);
      return word.is_any(kFunctions) || contains(table_.unlogged_columns, word.text) ||
             (used != nullptr && used->type.starts_with("timestamp"));
    });
  }

  // The log has the value that the writing session computed, and a SELECT computes a virtual one
  // anew.
  void note_unsteady(const std::string& column, bool is_virtual) {
    if (is_virtual) table_.unlogged_columns.push_back(column);
    definition_.has_unsteady_column = definition_.has_unsteady_column || !is_virtual;
  }

  static std::string problem_of(const binlog::DeclaredColumn& column) {
    const binlog::DeclaredType type = binlog::DeclaredType::parse(column.type);
    const bool has_labels = type.base == "enum" || type.base == "set";
    if (type.family() == binlog::Family::kUnknown || (!has_labels && contains(column.type, "/*")))
      return fmt::format("is a {}, which floodmark cannot read from the log", column.type);
    // The catalog has ? for a character of four bytes.
    const bool may_hide =
        contains(Names{"utf8mb4", "utf16", "utf16le", "utf32", "gb18030"}, column.charset);
    const bool is_binary = column.charset.empty() || column.charset == "binary";
    if (has_labels && (is_binary || (may_hide && contains(column.type, "?"))))
      return "has a label that the catalog may not show as it is, and the log has only its number";
    return "";
  }

  void read_indexes() {
    std::set<std::string> unusable;
    std::set<std::string> hashed;
    for (const Row& row : ask("index_name, column_name, index_type", "statistics",
                              " AND non_unique = 0 ORDER BY seq_in_index")) {
      const std::string index = lower(cell(row, 0));
      const binlog::DeclaredColumn* column = definition_.find(cell(row, 1));
      if (column == nullptr || column->is_nullable) unusable.insert(index);
      if (cell(row, 2) == "HASH") hashed.insert(index);
      definition_.unique[index].push_back(cell(row, 1));
    }
    definition_.hashes = hashed.size();
    std::erase_if(definition_.unique,
                  [&unusable](const auto& index) { return unusable.contains(index.first); });
    for (const auto& [index, columns] : definition_.unique) {
      table_.unique.push_back(columns);
      // A load leaves out the key that MySQL makes up.
      if (columns == Names{"my_row_id"} && contains(invisible_, columns[0])) continue;
      if (table_.identity.empty() || index == "primary") table_.identity = columns;
      if (index == "primary")
        table_.has_primary_key = std::ranges::find_first_of(columns, invisible_) == columns.end();
    }
  }

  void check_key() {
    for (const std::string& name : table_.identity) {
      const std::string& charset = definition_.find(name)->charset;
      if (contains(Names{"big5", "cp932", "eucjpms", "sjis", "ujis"}, charset))
        table_.obstacle =
            fmt::format("its key is in {}, two of whose characters can be one in Unicode", charset);
    }
  }

  LogServer& server_;
  LogConnection& connection_;
  LoggedTable table_;
  binlog::Definition definition_;
  Names invisible_;
};

}  // namespace

LoggedTable examine_table(LogServer& server, const TableName& name) {
  try {
    if (!name.name.empty()) return TableExaminer(server, name).examine();
  } catch (const ServerError& error) {
    if (error.code() == ER_BAD_FIELD_ERROR)
      throw Error(error.kind(), error.what(), Persistence::kTransient);
    // The load then says why it cannot be read.
    if (error.transient() || error.kind() == ErrorKind::kBusy) throw;
  }
  return {name};
}

}  // namespace floodmark::mysql
