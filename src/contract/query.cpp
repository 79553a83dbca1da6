#include "contract/query.h"

#include "base/failure.h"
#include "base/sql_tokens.h"

namespace floodmark {

TableName TableName::parse(std::string_view text) {
  Names parts(1);
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (quoted && text.substr(i).starts_with("\"\"")) {
      parts.back() += text[i++];
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (text[i] == '.' && !quoted) {
      parts.emplace_back();
    } else {
      parts.back() += text[i];
    }
  }
  if (quoted || parts.size() > 2 || contains(parts, "")) {
    refuse(
        "'{}' is no table name. Write table or schema.table, with double quotes around a part that "
        "holds a dot.",
        text);
  }
  return {.schema = parts.size() == 2 ? parts[0] : "", .name = parts.back()};
}

std::string to_string(const TableName& table) {
  const auto part = [](const std::string& name) {
    return name.find_first_of(".\"") == std::string::npos ? name : enclose(name, '"');
  };
  return table.schema.empty() ? part(table.name) : part(table.schema) + "." + part(table.name);
}

Relation Relation::parse(std::string_view text) {
  constexpr std::string_view kPrefix = "query:";
  if (!text.starts_with(kPrefix)) return {.table = TableName::parse(text)};
  return {.sql = parenthesized(text.substr(kPrefix.size()))};
}

bool Relation::binds(std::string_view parameter) const {
  return takes_interval || std::ranges::any_of(tokenize(sql), [parameter](const Token& token) {
           return token.text == parameter;
         });
}

std::string describe(const Relation& relation) {
  return relation.is_query() ? "the query" : "table " + to_string(relation.table);
}

Names expanded(const Names& items, const Schema& columns) {
  Names result;
  for (const std::string& item : items.empty() ? Names{"*"} : items) {
    const Names names = item == "*" ? names_of(columns) : Names{item};
    result.insert(result.end(), names.begin(), names.end());
  }
  return result;
}

std::string origin_of(const std::string& item, const Schema& columns) {
  if (find_column(columns, item) != nullptr) return item;
  const std::vector<Token> tokens = tokenize(item);
  if (tokens.size() != 1 && (tokens.size() != 3 || !tokens[1].is("as"))) return "";
  if (tokens[0].kind != Token::Kind::kWord && tokens[0].kind != Token::Kind::kQuotedName) return "";
  const std::string name = tokens[0].unquoted();
  const auto alike = [&name](const Column& column) {
    return equal_ignoring_case(column.name, name);
  };
  if (std::ranges::count_if(columns, alike) == 1) return std::ranges::find_if(columns, alike)->name;
  const Column* column =
      find_column(columns, tokens[0].kind == Token::Kind::kWord ? lower(name) : name);
  return column != nullptr ? column->name : "";
}

}  // namespace floodmark
