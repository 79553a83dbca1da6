#include "plan/tables/table_pattern.h"

#include "base/failure.h"

namespace floodmark {
namespace {

constexpr std::string_view kStar("\0", 1);

std::string with_unquoted(std::string_view text, char from, char to) {
  std::string result(text);
  bool quoted = false;
  for (char& c : result) {
    quoted = quoted != (c == '"');
    if (c == from && !quoted) c = to;
  }
  return result;
}

bool fits(const std::string& pattern, std::string_view name) {
  const Names pieces = split(pattern, kStar[0]);
  if (pieces.size() < 2) return name == pattern;
  if (!name.starts_with(pieces[0])) return false;
  name.remove_prefix(pieces[0].size());
  for (std::size_t i = 1; i + 1 < pieces.size(); ++i) {
    const auto at = name.find(pieces[i]);
    if (at == std::string_view::npos) return false;
    name.remove_prefix(at + pieces[i].size());
  }
  return name.ends_with(pieces.back());
}

}  // namespace

bool TablePattern::is_in(std::string_view text) {
  return with_unquoted(text, '*', ' ') != text && with_unquoted(text, ':', ' ') == text;
}

std::string TablePattern::literal(const TableName& table) {
  const auto part = [](const std::string& name) {
    return name.find_first_of(".\"*:") == std::string::npos && trim(name) == name
               ? name
               : enclose(name, '"');
  };
  return table.schema.empty() ? part(table.name) : part(table.schema) + "." + part(table.name);
}

TablePattern::TablePattern(std::string_view text) {
  TableName::parse(text);  // An error from here shows the text as it was typed.
  parts_ = TableName::parse(with_unquoted(text, '*', kStar[0]));
}

bool TablePattern::matches(const ListedTable& table) const {
  // An engine with no schemas calls its one "main".
  const std::string schema = table.name.schema.empty() ? "main" : table.name.schema;
  return (parts_.schema.empty() ? table.in_default_schema : fits(parts_.schema, schema)) &&
         fits(parts_.name, table.name.name);
}

TableName TablePattern::filled_with(const TableName& source) const {
  return {replace_all(parts_.schema, kStar, source.schema),
          replace_all(parts_.name, kStar, source.name)};
}

std::vector<ListedTable> catalog_of(Connector& source) {
  if (source.catalog() == nullptr)
    refuse("the source has no list of tables. Only SQL databases and MongoDB do.");
  std::vector<ListedTable> tables = source.catalog()->list_tables();
  std::erase_if(
      tables, [](const ListedTable& table) { return table.name.name.starts_with("_floodmark_"); });
  return tables;
}

}  // namespace floodmark
