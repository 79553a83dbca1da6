#include "connectors/mysql/binlog/alterations.h"

#include "base/failure.h"

namespace floodmark::mysql::binlog {
namespace {

constexpr std::string_view kConstraints =
    "INDEX KEY UNIQUE FULLTEXT SPATIAL VECTOR FOREIGN CHECK CONSTRAINT PRIMARY";

// Takes a column's words after its type.
bool fills_rows(Words words) {
  const bool has_default = words.has("DEFAULT") && !words.has("DEFAULT NULL");
  return has_default || words.has("NOT NULL") || words.has("AS") || words.has("AUTO_INCREMENT") ||
         words.has("PRIMARY");
}

// Takes a table's options, which need no commas between them.
bool are_harmless_options(Words words) {
  while (!words.empty()) {
    if (words.skip("FORCE")) continue;
    const Word& name = words.take();
    words.skip("=");
    const Word& value = words.take();
    const bool is_harmless = name.is_any(
        "ALGORITHM LOCK COMMENT AUTO_INCREMENT ROW_FORMAT KEY_BLOCK_SIZE STATS_AUTO_RECALC "
        "STATS_PERSISTENT STATS_SAMPLE_PAGES ENCRYPTION COMPRESSION");
    if (!is_harmless && !(name.is("ENGINE") && equal_ignoring_case(value.text, "InnoDB")))
      return false;
  }
  return true;
}

}  // namespace

bool has_cascade(const Words& words) {
  return std::ranges::any_of(
      std::array{"ON DELETE CASCADE", "ON DELETE SET", "ON UPDATE CASCADE", "ON UPDATE SET"},
      [&words](const char* phrase) { return words.has(phrase); });
}

Alterations::Alterations(Definition former, Definition current, Names key)
    : former_(std::move(former)), current_(std::move(current)), key_(std::move(key)) {
  for (const DeclaredColumn& column : former_.columns) columns_.push_back(column.name);
}

bool Alterations::are_unexplained(bool is_same_server) const {
  if (!std::ranges::equal(columns_, current_.columns, equal_ignoring_case, {},
                          &DeclaredColumn::name))
    return true;
  return !has_statement_ &&
         (is_same_server ? former_ != current_ : former_.columns != current_.columns);
}

std::string Alterations::apply(Words clauses) {
  has_statement_ = true;
  if (has_cascade(clauses)) return "it has had a foreign key whose cascades may not be logged";
  for (const Words& clause : clauses.items()) {
    if (!apply_clause(clause))
      return fmt::format("ALTER TABLE ... {} may have changed its rows",
                         excerpt(clause.peek().text, 20));
  }
  return "";
}

bool Alterations::apply_clause(Words clause) {
  if (clause.skip("ADD")) return add(clause);
  if (clause.skip("DROP")) return drop(clause);
  if (const bool names_twice = clause.peek().is("CHANGE"); clause.skip_any("MODIFY CHANGE")) {
    clause.skip("COLUMN");
    const std::string& name = names_twice ? clause.take().text : clause.peek().text;
    return name == clause.peek().text && modify(clause);
  }
  // This sets a default, or whether a column, an index or a check is in use.
  if (clause.skip("ALTER")) return true;
  constexpr std::array kHarmless = {
      "RENAME INDEX",         "RENAME KEY",         "ENABLE KEYS",        "DISABLE KEYS",
      "REORGANIZE PARTITION", "COALESCE PARTITION", "REBUILD PARTITION",  "OPTIMIZE PARTITION",
      "ANALYZE PARTITION",    "PARTITION BY",       "REMOVE PARTITIONING"};
  return std::ranges::any_of(kHarmless,
                             [clause](const char* phrase) { return Words(clause).skip(phrase); }) ||
         are_harmless_options(clause);
}

bool Alterations::add(Words clause) {
  // A new primary key may turn NULL into zero.
  if (clause.peek().is_any(kConstraints) || clause.peek().is("PARTITION")) {
    if (!clause.peek().is("VECTOR")) return !clause.has("PRIMARY KEY");
    if (Words(clause).skip("VECTOR INDEX")) return true;
  }
  clause.skip("COLUMN");
  const bool is_conditional = clause.skip("IF NOT EXISTS");
  if (is_conditional && place_of(clause.peek().text) != columns_.end()) return true;
  if (!clause.peek().is("(")) return add_column(clause);
  return std::ranges::all_of(clause.take_bracket().items(),
                             [this](const Words& item) { return add_column(item); });
}

bool Alterations::add_column(Words words) {
  const std::string& name = words.take().text;
  const DeclaredColumn* column = current_.find(name);
  if (former_.find(name) != nullptr || place_of(name) != columns_.end()) return false;
  // A column that has been dropped again is never read.
  if (column != nullptr &&
      (!is_declared_as(*column, words) || (fills_rows(words) && !column->is_filled)))
    return false;
  auto place = words.has("FIRST") ? columns_.begin() : columns_.end();
  if (words.skip_past("AFTER")) {
    place = place_of(words.peek().text);
    if (place == columns_.end()) return false;
    ++place;
  }
  columns_.insert(place, name);
  return true;
}

bool Alterations::drop(Words clause) {
  if (clause.skip_any("FOREIGN CHECK")) return true;
  if (clause.peek().is_any("PRIMARY PARTITION")) return false;
  const bool is_index = clause.skip_any("INDEX KEY CONSTRAINT");
  clause.skip("COLUMN");
  const bool is_conditional = clause.skip("IF EXISTS");
  const std::string name = lower(clause.peek().text);
  if (is_index) {
    // Without its last unique index, the key may have repeated.
    former_.unique.erase(name);
    return key_.empty() || std::ranges::any_of(former_.unique, [this](const auto& index) {
             return is_within(index.second, key_);
           });
  }
  const auto place = place_of(name);
  if (place == columns_.end()) return is_conditional;
  columns_.erase(place);
  return current_.find(name) == nullptr;
}

// drift_between() has compared the column's two ends. No other type may lie between them.
bool Alterations::modify(Words words) {
  const DeclaredColumn* column = current_.find(words.take().text);
  return column != nullptr && column->expression.empty() && is_declared_as(*column, words) &&
         !words.has("FIRST") && !words.has("AFTER") && !words.has("AS") && !words.has("PRIMARY") &&
         (column->counts || !words.has("AUTO_INCREMENT")) &&
         (!column->is_nullable || !words.has("NOT NULL"));
}

bool Alterations::is_declared_as(const DeclaredColumn& column, Words words) const {
  const DeclaredType stated = DeclaredType::take(words);
  const DeclaredType type = DeclaredType::parse(column.type);
  // MariaDB's JSON is text.
  if (stated.base == "json" && type.base == "longtext") return column.charset == "utf8mb4";
  if (stated != type || words.peek().is_any("ASCII UNICODE BYTE")) return false;
  if (column.charset.empty()) return true;
  if (!words.skip_past("CHARACTER SET") && !words.skip_past("CHARSET") &&
      !words.skip_past("COLLATE"))
    return column.charset == former_.charset && column.charset == current_.charset;
  const std::string name = lower(words.peek().text);
  const std::string charset = name.substr(0, name.find('_'));
  return charset == column.charset || (charset == "utf8" && column.charset == "utf8mb3");
}

Names::iterator Alterations::place_of(std::string_view name) {
  return std::ranges::find_if(
      columns_, [name](const std::string& each) { return equal_ignoring_case(each, name); });
}

}  // namespace floodmark::mysql::binlog
