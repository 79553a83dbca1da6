#include "connectors/mysql/design/design.h"

#include "base/failure.h"
#include "base/sql_tokens.h"
#include "data/number_text.h"
#include "sql/schema/default_parser.h"

namespace floodmark::mysql {
namespace {

// MariaDB's catalog gives a default as SQL. MySQL's gives a literal's bare text, and an expression
// with escaped quotes.
std::optional<ColumnDefault> default_in(const std::string& text, const std::string& extra,
                                        const Type& type, bool is_mariadb) {
  const bool is_bits = type.native.name.starts_with("bit") && text.starts_with("b'");
  if (is_bits && text.size() < 64)
    return parse_default(std::to_string(std::stoll(text.substr(2), nullptr, 2)));
  const bool is_sql = is_mariadb || contains(extra, "default_generated") ||
                      (type.is_timestamp() && text.starts_with("CURRENT_TIMESTAMP"));
  const std::string sql =
      is_mariadb ? text : (is_sql ? replace_all(text, "\\'", "'") : enclose(text, '\''));
  // The catalog has a ? for a character that it cannot show.
  if (contains(sql, "?") || (is_sql && contains(sql, "\\"))) return ColumnDefault{.sql = sql};
  return parse_default(sql);
}

// The catalog's own figure may be a day old.
std::int64_t next_number(const std::string& create) {
  constexpr std::string_view kLabel = " AUTO_INCREMENT=";
  const auto at = create.find(kLabel, create.find("\n) "));
  if (at == std::string::npos) return 1;
  return try_parse_integer(split(create.substr(at + kLabel.size()), ' ').at(0)).value_or(1);
}

// Parses: CONSTRAINT name FOREIGN KEY (columns) REFERENCES [schema.]table (columns) [actions]
ForeignKeyDesign foreign_key_in(const std::string& line, const std::string& schema) {
  ForeignKeyDesign key;
  Names names;
  for (const Token& token : tokenize(line)) {
    if (token.kind != Token::Kind::kQuotedName) continue;
    (token.depth == 0    ? names
     : names.size() == 1 ? key.columns
                         : key.parent_columns)
        .push_back(token.unquoted());
  }
  key.name = names.at(0);
  key.parent = {names.size() > 2 ? names[1] : schema, names.back()};
  const std::string actions = line.substr(line.rfind(')'));
  for (const std::string action : {"CASCADE", "RESTRICT", "SET NULL", "SET DEFAULT"}) {
    if (contains(actions, "ON DELETE " + action)) key.on_delete = action;
    if (contains(actions, "ON UPDATE " + action)) key.on_update = action;
  }
  return key;
}

class DesignReader {
 public:
  DesignReader(CatalogConnection& connection, TableName table, bool is_mariadb)
      : connection_(connection),
        table_(std::move(table)),
        info_(connection.inspect(table_).value_or(TableInfo{})),
        create_(cell(
            connection.query("SHOW CREATE TABLE " + connection.dialect().table(table_)).at(0), 1)),
        is_mariadb_(is_mariadb) {}

  TableDesign read() && {
    for (const Row& row : connection_.ask("table_comment, create_options LIKE '%partitioned%'",
                                          "tables", table_, " AND table_type <> 'VIEW'")) {
      design_.comment = without_identity(cell(row, 0));
      if (cell(row, 1) == "1") design_.left_out.emplace_back("its partitions");
    }
    read_columns();
    read_indexes();
    read_constraints();
    for (const std::string& name : connection_.strings(fmt::format(
             "SELECT trigger_name FROM information_schema.triggers WHERE event_object_schema = {} "
             "AND event_object_table = {} ORDER BY 1",
             text(table_.schema), text(table_.name))))
      design_.left_out.push_back("trigger " + name);
    return std::move(design_);
  }

 private:
  std::string text(const std::string& value) const {
    return connection_.dialect().text_literal(value);
  }

  const StoredColumn* stored(const std::string& name) const {
    const auto found = std::ranges::find(info_.columns, name, &StoredColumn::name);
    return found != info_.columns.end() ? &*found : nullptr;
  }

  void read_columns() {
    Names collated;
    for (const Row& row : connection_.ask(
             "column_name, is_nullable = 'NO', column_default, LOWER(extra), column_comment, "
             "generation_expression, collation_name",
             "columns", table_, " ORDER BY ordinal_position")) {
      const StoredColumn* found = stored(cell(row, 0));
      if (found == nullptr) continue;
      const std::string extra = cell(row, 3);
      ColumnDesign& column = design_.columns.emplace_back(
          ColumnDesign{.name = found->name,
                       .not_null = cell(row, 1) == "1",
                       .is_stamped_on_update = contains(extra, "on update"),
                       .comment = cell(row, 4)});
      if (cell(row, 6).ends_with("_ci")) collated.push_back(column.name);
      if (contains(extra, "auto_increment")) {
        column.counter = {next_number(create_)};
      } else if (!cell(row, 5).empty()) {
        design_.left_out.push_back(
            fmt::format("the expression of column \"{}\": {}", column.name, cell(row, 5)));
      } else if (row[2]) {
        column.default_value = default_in(cell(row, 2), extra, found->type, is_mariadb_);
      }
    }
    if (!collated.empty())
      design_.left_out.push_back(
          fmt::format("the collation that ignores letter case in {}", join(collated)));
  }

  // An index on the start of a short text serves as one on all of it, unless it is unique.
  bool has_whole_value(const Row& part) const {
    constexpr int kShortText = 600;
    const StoredColumn* column = stored(cell(part, 2));
    if (column == nullptr || (cell(part, 5) != "BTREE" && cell(part, 5) != "HASH")) return false;
    return !part[4] || (cell(part, 1) == "1" && column->type.kind == kText &&
                        column->type.size > 0 && column->type.size <= kShortText);
  }

  void read_indexes() {
    std::vector<IndexDesign>& indexes = design_.indexes;
    std::map<std::string, std::string> others;
    for (const Row& row : connection_.ask(
             "index_name, non_unique, column_name, collation = 'D', sub_part, index_type",
             "statistics", table_, " ORDER BY non_unique, index_name, seq_in_index")) {
      using enum IndexDesign::Kind;
      const std::string name = cell(row, 0);
      if (indexes.empty() || indexes.back().name != name)
        indexes.push_back({name, name == "PRIMARY"     ? kPrimaryKey
                                 : cell(row, 1) == "0" ? kUniqueConstraint
                                                       : kPlain});
      indexes.back().columns.push_back(cell(row, 2));
      if (cell(row, 3) == "1" && name != "PRIMARY")
        indexes.back().descending.push_back(cell(row, 2));
      if (has_whole_value(row) || name == "PRIMARY") continue;
      others[name] = cell(row, 5) != "BTREE" ? "it is " + lower(cell(row, 5))
                     : row[2]                ? "it has only the start of a column"
                                             : "it has an expression";
    }
    std::erase_if(indexes, [&](const IndexDesign& index) { return others.contains(index.name); });
    for (const auto& [name, why] : others)
      design_.left_out.push_back(fmt::format("index {} ({})", name, why));
    for (IndexDesign& index : indexes) {
      if (index.name == "PRIMARY") index.name = table_.name + "_key";
    }
  }

  // MariaDB's catalog hides them from a user who can only SELECT, and the table's SQL does not.
  void read_constraints() {
    for (const std::string& line : split(create_, '\n')) {
      const bool is_named = line.starts_with("  CONSTRAINT ");
      if (const auto check = line.find(" CHECK ("); check != std::string::npos) {
        const std::string condition = line.substr(check + 7, line.rfind(')') - check - 6);
        if (is_named || (is_mariadb_ && !condition.starts_with("(json_valid(")))
          design_.left_out.push_back("check " + condition);
      } else if (is_named) {
        design_.foreign_keys.push_back(foreign_key_in(line, table_.schema));
      }
    }
  }

  CatalogConnection& connection_;
  TableName table_;
  TableInfo info_;
  std::string create_;
  bool is_mariadb_;
  TableDesign design_{.engine = "mysql"};
};

}  // namespace

TableDesign design_of(CatalogConnection& connection, const TableName& table, bool is_mariadb) {
  return DesignReader(connection, table, is_mariadb).read();
}

Names other_objects(CatalogConnection& connection, const Names& schemas) {
  Names literals;
  for (const std::string& schema : schemas)
    literals.push_back(connection.dialect().text_literal(schema));
  Names found;
  for (const char* select :
       {"table_type, table_schema, table_name FROM information_schema.tables WHERE table_type IN "
        "('VIEW', 'SEQUENCE') AND table_schema",
        "routine_type, routine_schema, routine_name FROM information_schema.routines WHERE "
        "routine_schema",
        "'event', event_schema, event_name FROM information_schema.events WHERE event_schema"}) {
    for (const Row& row :
         connection.query(fmt::format("SELECT {} IN ({}) ORDER BY 2, 3", select, join(literals))))
      found.push_back(fmt::format("{} {}.{}", lower(cell(row, 0)), cell(row, 1), cell(row, 2)));
  }
  const std::string grants = join(connection.strings("SHOW GRANTS"));
  if (!contains(grants, "TRIGGER") && !contains(grants, "ALL PRIVILEGES"))
    found.emplace_back("any triggers and routines, which this user may not list");
  return found;
}

}  // namespace floodmark::mysql
