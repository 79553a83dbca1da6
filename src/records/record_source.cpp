#include "records/record_source.h"

#include "base/failure.h"
#include "base/sql_tokens.h"

namespace floodmark::records {
namespace {

// Returns the column's name and its alias.
std::pair<std::string, std::string> parse_item(const std::string& item, const Schema& columns) {
  if (find_column(columns, item) != nullptr) return {item, item};
  const std::vector<Token> tokens = tokenize(item);
  if (tokens.size() == 1) return {tokens[0].unquoted(), tokens[0].unquoted()};
  if (tokens.size() == 3 && tokens[1].is("as")) return {tokens[0].unquoted(), tokens[2].unquoted()};
  return {item, item};
}

}  // namespace

const Column& RecordSource::column_named(const std::string& name) const {
  const Column* column = find_column(columns(), name);
  if (column == nullptr)
    refuse("{} has no column \"{}\", and this source takes no expressions.{}", describe(relation()),
           name, suggestion(name, names_of(columns())));
  return *column;
}

void RecordSource::check_query(const Query& query) const {
  if (query.bucket || !query.hint.empty())
    refuse("this source takes no hint, and no partitioning by hash or modulo.");
}

Names RecordSource::fields_of(const Query& query) const {
  check_query(query);
  Names fields;
  for (const std::string& item : expanded(query.columns, columns()))
    fields.push_back(parse_item(item, columns()).first);
  return fields;
}

Schema RecordSource::schema(const Query& query) {
  check_query(query);
  Schema result;
  for (const std::string& item : expanded(query.columns, columns())) {
    const auto [field, name] = parse_item(item, columns());
    result.push_back({name, column_named(field).type});
  }
  return result;
}

std::string whole_name(const std::string& typed, std::string_view system) {
  if (typed.starts_with("query:"))
    refuse("{} takes no query. Give a name as --source-table.", system);
  return typed.empty() ? "" : enclose(typed, '"');
}

std::string without_dots(const std::string& typed) {
  return to_string(TableName{"", replace_all(typed, ".", "_")});
}

}  // namespace floodmark::records
