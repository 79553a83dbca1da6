#include "connectors/mysql/binlog/alterations.h"

#include "base/failure.h"

namespace floodmark::mysql::binlog {
namespace {

constexpr std::string_view kConstraints =
    "INDEX KEY UNIQUE FULLTEXT SPATIAL VECTOR FOREIGN CHECK CONSTRAINT PRIMARY";

// Leaves out all that is in brackets, such as the condition of a check.
std::vector<Word> outside_brackets(Words words) {
  std::vector<Word> outside;
  for (words.take_bracket(); !words.empty(); words.take_bracket()) outside.push_back(words.take());
  return outside;
}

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
  for (const DeclaredColumn& column : former_.columns) {
    columns_.push_back(column.name);
    types_[lower(column.name)] = DeclaredType::parse(column.type);
  }
  current_.hashes = former_.hashes = std::max(former_.hashes, current_.hashes);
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
  if (current_.has_unsteady_column)
    return "altering it may have computed a column anew, in another time zone";
  if (clauses.has("REORGANIZE") && clauses.has("VALUES IN"))
    return "its partitions were reorganized, which drops the rows that fit none";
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
  // This sets a default, or whether a column, an index or a check is in use. A column that the same
  // statement adds is filled with that default.
  if (clause.skip("ALTER")) {
    clause.skip("COLUMN");
    return !is_new_and_empty(clause.peek().text);
  }
  if (clause.skip("RENAME INDEX") || clause.skip("RENAME KEY")) {
    const auto index = former_.unique.extract(lower(clause.take().text));
    if (index && clause.skip("TO")) former_.unique[lower(clause.peek().text)] = index.mapped();
    return true;
  }
  constexpr std::array kHarmless = {
      "ENABLE KEYS",        "DISABLE KEYS",      "REORGANIZE PARTITION",
      "COALESCE PARTITION", "REBUILD PARTITION", "OPTIMIZE PARTITION",
      "ANALYZE PARTITION",  "PARTITION BY",      "REMOVE PARTITIONING"};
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
  const std::vector<Word> outside = outside_brackets(words);
  // A column that has been dropped again is never read.
  if (column != nullptr &&
      (!take_type(*column, words) || (fills_rows(Words(outside)) && !column->is_filled)))
    return false;
  const std::optional<std::size_t> place = stated_place(Words(outside), columns_.size());
  if (place) columns_.insert(columns_.begin() + static_cast<std::ptrdiff_t>(*place), name);
  return place.has_value();
}

// Returns nothing if the column is to follow one that is not known.
std::optional<std::size_t> Alterations::stated_place(Words words, std::size_t otherwise) {
  if (words.has("FIRST")) return 0;
  if (!words.skip_past("AFTER")) return otherwise;
  const auto previous = place_of(words.peek().text);
  return previous != columns_.end() ? std::optional<std::size_t>(previous - columns_.begin() + 1)
                                    : std::nullopt;
}

bool Alterations::is_new_and_empty(std::string_view name) const {
  const DeclaredColumn* column = current_.find(name);
  return column != nullptr && !column->is_filled && former_.find(name) == nullptr;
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

// drift_between() has compared the column's two ends. No step between them may go the other way.
bool Alterations::modify(Words words) {
  const DeclaredColumn* column = current_.find(words.take().text);
  if (column == nullptr || !column->expression.empty() || !take_type(*column, words)) return false;
  // A new TIMESTAMP may have been filled with the time, by a default that no statement names.
  if (is_new_and_empty(column->name) && column->type.starts_with("timestamp")) return false;
  const std::vector<Word> outside = outside_brackets(words);
  const Words rest(outside);
  const std::size_t place = place_of(column->name) - columns_.begin();
  const auto primary = former_.unique.find("primary");
  const bool is_required =
      rest.has("NOT NULL") || rest.has("AUTO_INCREMENT") ||
      (primary != former_.unique.end() && contains(primary->second, column->name));
  return stated_place(rest, place) == place && !rest.has("AS") && !rest.has("PRIMARY") &&
         column->counts == rest.has("AUTO_INCREMENT") && column->is_nullable != is_required;
}

// Notes the type that the words state. Returns whether it leads from the column's last to its
// current one.
bool Alterations::take_type(const DeclaredColumn& column, Words words) {
  const DeclaredType stated = DeclaredType::take(words);
  const DeclaredType type = DeclaredType::parse(column.type);
  // MariaDB's JSON is text.
  if (stated.base == "json" && type.base == "longtext") return column.charset == "utf8mb4";
  DeclaredType& last = types_.try_emplace(lower(column.name), stated).first->second;
  if (!is_widening(std::exchange(last, stated), stated) || !is_widening(stated, type) ||
      words.peek().is_any("ASCII UNICODE BYTE"))
    return false;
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
