#include "connectors/sqlite/design.h"

#include "base/failure.h"
#include "base/sql_tokens.h"
#include "connectors/sqlite/dialect.h"
#include "data/number_text.h"
#include "sql/schema/default_parser.h"

namespace floodmark::sqlite {
namespace {

std::string pragma(std::string_view name, const std::string& subject) {
  return fmt::format("pragma_{}({})", name, dialect().text_literal(subject));
}

std::int64_t next_row_id(SqlReader& session, const TableName& table) {
  if (session.query("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'").empty()) return 1;
  return try_parse_integer(session
                               .strings("SELECT MAX(seq) + 1 FROM sqlite_sequence WHERE name = " +
                                        dialect().text_literal(table.name))
                               .at(0))
      .value_or(1);
}

void read_columns(SqlReader& session, const TableName& table, TableDesign& design) {
  // A key with no index of its own is the row id.
  const bool has_row_id_key =
      session.query("SELECT 1 FROM " + pragma("index_list", table.name) + " WHERE origin = 'pk'")
          .empty();
  for (const Row& row : session.query("SELECT name, \"notnull\", dflt_value, pk, hidden FROM " +
                                      pragma("table_xinfo", table.name))) {
    ColumnDesign& column = design.columns.emplace_back(
        ColumnDesign{.name = cell(row, 0), .not_null = cell(row, 1) == "1"});
    if (cell(row, 4) != "0")
      design.left_out.push_back(fmt::format("the expression of column \"{}\"", column.name));
    if (has_row_id_key && cell(row, 3) == "1") {
      column.counter = {next_row_id(session, table)};
      design.indexes.push_back(
          {table.name + "_key", IndexDesign::Kind::kPrimaryKey, {column.name}});
    } else if (row[2]) {
      column.default_value = parse_default(cell(row, 2));
    }
    if (column.default_value) {
      ColumnDefault& given = *column.default_value;
      if (given.kind == ColumnDefault::Kind::kNow) given.kind = ColumnDefault::Kind::kUtcNow;
      // SQLite takes a name for a string there, but not in brackets.
      if (given.sql.starts_with('"') && given.sql.ends_with('"')) {
        given.kind = ColumnDefault::Kind::kValue;
        given.value = tokenize(given.sql).at(0).unquoted();
      }
      given.stands_alone =
          given.sql.find_first_of("('") != std::string::npos && given.sql[0] != '"';
    }
  }
}

void read_indexes(SqlReader& session, const TableName& table, TableDesign& design) {
  using enum IndexDesign::Kind;
  for (const Row& row : session.query(
           fmt::format("SELECT i.name, \"unique\", origin, partial, sql FROM {} i LEFT JOIN "
                       "sqlite_schema s USING (name) ORDER BY origin <> 'pk', 2 DESC, 1",
                       pragma("index_list", table.name)))) {
    const std::string origin = cell(row, 2);
    IndexDesign index{cell(row, 0), origin == "pk"        ? kPrimaryKey
                                    : origin == "u"       ? kUniqueConstraint
                                    : cell(row, 1) == "1" ? kUnique
                                                          : kPlain};
    bool is_plain = cell(row, 3) == "0";
    for (const Row& part : session.query("SELECT name, \"desc\", coll FROM " +
                                         pragma("index_xinfo", index.name) + " WHERE key")) {
      is_plain = is_plain && part[0] && equal_ignoring_case(cell(part, 2), "binary");
      index.columns.push_back(cell(part, 0));
      if (cell(part, 1) == "1" && origin != "pk") index.descending.push_back(cell(part, 0));
    }
    if (origin != "c") index.name = fmt::format("{}_{}_key", table.name, join(index.columns, "_"));
    if (is_plain || origin == "pk") {
      design.indexes.push_back(std::move(index));
    } else {
      design.left_out.push_back(
          fmt::format("index {}: {}", index.name, row[4].value_or("it has a collation")));
    }
  }
}

// Only the table's SQL says whether a foreign key is deferred. They are numbered from its end.
std::vector<bool> deferred_keys(const std::vector<Token>& tokens) {
  std::vector<bool> deferred;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].is("references")) deferred.insert(deferred.begin(), false);
    if (tokens[i].is("deferred") && tokens[i - 1].is("initially") && !deferred.empty())
      deferred[0] = !tokens[i - 3].is("not");
  }
  return deferred;
}

void read_foreign_keys(SqlReader& session, const TableName& table, const std::vector<Token>& tokens,
                       TableDesign& design) {
  const std::vector<bool> deferred = deferred_keys(tokens);
  for (const Row& row :
       session.query(fmt::format("SELECT seq, \"table\", \"from\", \"to\", on_delete, on_update "
                                 "FROM {} ORDER BY id, seq",
                                 pragma("foreign_key_list", table.name)))) {
    if (cell(row, 0) == "0") {
      const std::size_t number = design.foreign_keys.size();
      ForeignKeyDesign& key = design.foreign_keys.emplace_back(
          ForeignKeyDesign{.name = fmt::format("{}_{}_fkey", table.name, cell(row, 2)),
                           .parent = session.resolve({"", cell(row, 1)}),
                           .on_delete = cell(row, 4),
                           .on_update = cell(row, 5)});
      if (!row[3]) key.parent_columns = session.inspect(key.parent).value_or(TableInfo{}).key;
      if (number < deferred.size() && deferred[number])
        key.timing = ForeignKeyDesign::Timing::kDeferred;
    }
    design.foreign_keys.back().columns.push_back(cell(row, 2));
    if (row[3]) design.foreign_keys.back().parent_columns.push_back(cell(row, 3));
  }
}

}  // namespace

TableDesign design_of(SqlReader& session, const TableName& table) {
  TableDesign design{.engine = "sqlite"};
  std::string create;
  for (const Row& row : session.query(
           fmt::format("SELECT type, name, sql FROM sqlite_schema WHERE tbl_name = {} COLLATE "
                       "NOCASE AND name NOT GLOB '_floodmark_*' ORDER BY 2",
                       dialect().text_literal(table.name)))) {
    if (cell(row, 0) == "table") create = cell(row, 2);
    if (cell(row, 0) == "trigger") design.left_out.push_back("trigger " + cell(row, 1));
  }
  const std::vector<Token> tokens = tokenize(create);
  read_columns(session, table, design);
  read_indexes(session, table, design);
  read_foreign_keys(session, table, tokens, design);
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    if (token->is("collate"))
      design.left_out.push_back(fmt::format("a collation, {}", token[1].text));
    if (!token->is("check")) continue;
    const auto end = std::find_if(token + 2, tokens.end(),
                                  [&](const Token& each) { return each.depth == token->depth; });
    design.left_out.push_back("check " + std::string(token[1].text.data(), end->text.data() + 1));
  }
  return design;
}

}  // namespace floodmark::sqlite
