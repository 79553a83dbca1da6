#include "connectors/mysql/client/catalog.h"

#include "base/failure.h"
#include "connectors/mysql/client/ddl.h"
#include "connectors/mysql/client/types.h"

namespace floodmark::mysql {
namespace {

constexpr std::string_view kIdentityPrefix = "floodmark:";
constexpr std::size_t kIdentityLength = kIdentityPrefix.size() + 32;

std::string identity_in(const std::string& comment) {
  const auto at = comment.find(kIdentityPrefix);
  return at == std::string::npos ? "" : comment.substr(at, kIdentityLength);
}

// MariaDB has sequences. It would put a literal of this form in quotes, and MySQL has none.
std::string sequence_in(const std::string& default_sql) {
  constexpr std::string_view kCall = "nextval(";
  const bool is_call =
      default_sql.starts_with(std::string(kCall) + "`") && default_sql.ends_with("`)");
  return is_call ? default_sql.substr(kCall.size(), default_sql.size() - kCall.size() - 1) : "";
}

}  // namespace

std::vector<Row> CatalogConnection::ask(std::string_view list, std::string_view view,
                                        const TableName& table, std::string_view rest) {
  return query(fmt::format(
      "SELECT {} FROM information_schema.{} WHERE table_schema = {} AND table_name = {}{}", list,
      view, dialect().text_literal(table.schema), dialect().text_literal(table.name), rest));
}

// It is loose, since the empty text stands for a value that was not a label.
void CatalogConnection::add_labels(Type& type, const TableName& table, const std::string& column) {
  for (const Row& row : ask("column_type", "columns", table,
                            " AND column_name = " + dialect().text_literal(column))) {
    type.labels = mysql::column_type(cell(row, 0), "").labels;
    type.loose = !type.labels.empty();
    if (type.loose) type.kind = kEnum;
  }
}

Names CatalogConnection::add_columns(const TableName& name, TableInfo& table) {
  Names invisible = {std::string(kSurrogateKey)};
  Names indexed;
  for (const Row& row : ask("column_name", "statistics", name)) indexed.push_back(cell(row, 0));
  for (const Row& row : ask("column_name, column_type, collation_name, is_nullable = 'NO' AND "
                            "column_default IS NULL, extra, column_default, is_nullable = 'NO'",
                            "columns", name, " ORDER BY ordinal_position")) {
    if (cell(row, 0) == kSurrogateKey) continue;
    const std::string extra = lower(cell(row, 4));
    const bool counts = contains(extra, "auto_increment");
    const bool is_invisible = contains(extra, "invisible");
    if (is_invisible) invisible.push_back(cell(row, 0));
    // In a source, only the numbers that sql_generate_invisible_primary_key adds are not data.
    const bool numbers_rows =
        counts && is_invisible && (purpose_ != Purpose::kSource || cell(row, 0) == "my_row_id");
    table.columns.push_back(
        {.name = cell(row, 0),
         .type = mysql::column_type(cell(row, 1), cell(row, 2)),
         .required = cell(row, 3) == "1" && !counts,
         .generated = contains(extra, " generated") || numbers_rows,
         .default_sql = counts ? dialect().quote_all({cell(row, 0)}, "t") : "DEFAULT",
         .not_null = cell(row, 6) == "1" && !counts,
         .sequence = sequence_in(cell(row, 5)),
         .is_stamped_on_update = contains(extra, "on update")});
    StoredColumn& column = table.columns.back();
    column.fills_nulls = counts || (column.not_null && column.type.kind == kTimestampTz);
    column.is_fixed = column.type.kind == kTimestampTz ||
                      contains(lower(extra + cell(row, 5)), "current_timestamp") ||
                      (column.type.kind == kText && contains(indexed, column.name));
    const std::string collation = cell(row, 2);
    table.has_collations = table.has_collations || (row[2] && !collation.ends_with("_0900_bin") &&
                                                    !collation.ends_with("_nopad_bin"));
  }
  return invisible;
}

void CatalogConnection::add_references(const TableName& name, TableInfo& table) {
  for (const Row& row :
       query(fmt::format("SELECT constraint_schema, table_name, constraint_name, delete_rule NOT "
                         "IN ('RESTRICT', 'NO ACTION'), update_rule NOT IN ('RESTRICT', 'NO "
                         "ACTION') FROM information_schema.referential_constraints WHERE "
                         "unique_constraint_schema = {} AND referenced_table_name = {}",
                         dialect().text_literal(name.schema), dialect().text_literal(name.name)))) {
    const TableName from{cell(row, 0), cell(row, 1)};
    Reference& reference = table.references.emplace_back(
        Reference{from, {}, {}, cell(row, 3) == "1", cell(row, 4) == "1"});
    for (const Row& column :
         ask("referenced_column_name, column_name", "key_column_usage", from,
             fmt::format(
                 " AND referenced_column_name IS NOT NULL AND constraint_name = {} ORDER BY "
                 "ordinal_position",
                 dialect().text_literal(cell(row, 2))))) {
      reference.columns.push_back(cell(column, 0));
      reference.from_columns.push_back(cell(column, 1));
    }
  }
}

std::optional<TableName> CatalogConnection::find_table(const TableName& table) {
  const auto rows = ask("table_schema, table_name", "tables", table);
  return rows.empty() ? std::nullopt : std::optional(TableName{cell(rows[0], 0), cell(rows[0], 1)});
}

std::optional<TableInfo> CatalogConnection::inspect(const TableName& table) {
  const auto rows =
      ask("table_type, engine, table_comment, (SELECT transactions FROM information_schema.engines "
          "e WHERE e.engine = tables.engine)",
          "tables", table);
  if (rows.empty()) return std::nullopt;
  const Row& row = rows[0];
  TableInfo info{.is_view = contains(cell(row, 0), "VIEW"),
                 .problem = cell(row, 3) == "YES"
                                ? ""
                                : fmt::format("its engine, {}, has no transactions", cell(row, 1)),
                 .identity = identity_in(cell(row, 2))};
  const Names invisible = add_columns(table, info);
  for (const Row& column : ask("column_name", "key_column_usage", table,
                               " AND constraint_name = 'PRIMARY' ORDER BY ordinal_position"))
    info.key.push_back(cell(column, 0));
  // A source's key must be among the columns of *, and a destination's must be written.
  const auto is_unusable = [&](const std::string& name) {
    const auto column = std::ranges::find(info.columns, name, &StoredColumn::name);
    return contains(invisible, name) &&
           (purpose_ == Purpose::kSource || column == info.columns.end() || column->generated);
  };
  if (std::ranges::any_of(info.key, is_unusable)) info.key.clear();
  if (!table.name.starts_with("_floodmark_")) add_references(table, info);
  return info;
}

std::vector<ListedTable> CatalogConnection::list_tables() {
  return listed_tables(
      query("SELECT table_schema, table_name, table_type IN ('VIEW', 'SEQUENCE'), table_schema = "
            "DATABASE() FROM information_schema.tables WHERE table_schema NOT IN ('mysql', 'sys', "
            "'information_schema', 'performance_schema') ORDER BY 1, 2"));
}

std::vector<TableLink> CatalogConnection::links() {
  std::vector<TableLink> found;
  for (const Row& row :
       query("SELECT constraint_schema, table_name, unique_constraint_schema, "
             "referenced_table_name FROM information_schema.referential_constraints"))
    found.push_back({{cell(row, 0), cell(row, 1)}, {cell(row, 2), cell(row, 3)}});
  return found;
}

std::string without_identity(std::string comment) {
  if (const auto at = comment.find(kIdentityPrefix); at != std::string::npos)
    comment.erase(at, kIdentityLength);
  return std::string(trim(comment));
}

TableFacts CatalogConnection::facts(const TableName& table) {
  Names indexed;
  for (const Row& row : ask("column_name", "statistics", table, " AND seq_in_index = 1"))
    indexed.push_back(cell(row, 0));
  return facts_in(ask("table_rows, data_length", "tables", table).at(0), indexed);
}

std::string CatalogConnection::ensure_identity(const TableName& table) {
  const std::string comment = cell(ask("table_comment", "tables", table).at(0), 0);
  std::string identity = identity_in(comment);
  if (!identity.empty()) return identity;
  identity = std::string(kIdentityPrefix) + random_id();
  execute(fmt::format("ALTER TABLE {} COMMENT = {}", dialect().table(table),
                      dialect().text_literal(trim(comment + " " + identity))));
  return identity;
}

// MODIFY takes a column's whole definition, so all but the type is given back as the server has it.
void CatalogConnection::widen(const TableName& table, const Widening& widening) {
  const std::string name = dialect().quote(widening.column);
  const auto without_collation = [](const std::string& type) {
    return type.substr(0, type.rfind(" COLLATE "));
  };
  const auto has_collation = [](const Type& type) {
    return type.kind == kText || type.kind == kEnum;
  };
  const auto old_type = ask("column_type", "columns", table,
                            " AND column_name = " + dialect().text_literal(widening.column));
  const std::string start = fmt::format("  {} {}", name, cell(old_type.at(0), 0));
  for (std::string line :
       split(cell(query("SHOW CREATE TABLE " + dialect().table(table)).at(0), 1), '\n')) {
    if (!line.starts_with(start)) continue;
    if (line.ends_with(',')) line.pop_back();
    const std::string& type = widening.to.native.name;
    std::string rest = line.substr(start.size());
    for (const std::string_view clause : {" CHARACTER SET ", " COLLATE "}) {
      if (!has_collation(widening.to) && rest.starts_with(clause))
        rest.erase(0, rest.find(' ', clause.size()));
    }
    const bool names_collation = contains(rest, " COLLATE ") ||
                                 rest.starts_with(" CHARACTER SET ") ||
                                 contains(widening.from.native.name, " COLLATE ");
    execute(fmt::format(
        "ALTER TABLE {} MODIFY {} {}{}", dialect().table(table), name,
        names_collation && (widening.to.kind == widening.from.kind || has_collation(widening.from))
            ? without_collation(type)
            : type,
        rest));
    return;
  }
  fail(ErrorKind::kDestination,
       "cannot find column \"{}\" in its table's definition. Widen it by hand.", widening.column);
}

}  // namespace floodmark::mysql
