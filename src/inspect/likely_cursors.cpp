#include "inspect/likely_cursors.h"

#include "transform/naming.h"

namespace floodmark {
namespace {

constexpr std::size_t kMostCursors = 3;

enum class Likeness : std::uint8_t { kUpdateTime, kCreationTime, kCounter, kEventTime, kNone };

// Cuts a run of letters, such as "lastmodified", into known words. False if it cannot be done.
bool cut_into(std::string_view text, const Names& known, Names& words) {
  if (text.empty()) return true;
  for (const std::string& word : known) {
    if (word.empty() || !text.starts_with(word) ||
        !cut_into(text.substr(word.size()), known, words))
      continue;
    words.push_back(word);
    return true;
  }
  return false;
}

// Every word of the name must be known, or be in the table's name. Any other word makes it the time
// of something else: birth_date, password_changed_at, next_update.
Likeness likeness_of_time(const Column& column, const std::string& table) {
  static const Names update_words = {"updated", "update", "modified", "modification",
                                     "modify",  "mod",    "changed",  "change",
                                     "edited",  "edit",   "mtime",    "write"};
  static const Names creation_words = {"created",  "creation", "create",   "inserted",
                                       "insert",   "added",    "logged",   "ingested",
                                       "received", "loaded",   "recorded", "ctime"};
  // These only name a time, so on their own they mean the time of the row itself.
  static const Names time_words = {"timestamp", "datetime", "time", "stamp",
                                   "date",      "at",       "ts",   "dt"};
  // These do not change which writes a name refers to.
  static const Names neutral_words = {"on",  "utc",    "gmt", "last", "row", "record",
                                      "sys", "system", "of",  "when", "log", "event"};
  Names known;
  for (const Names* list : {&update_words, &creation_words, &time_words, &neutral_words})
    known.insert(known.end(), list->begin(), list->end());
  const auto is_the_tables = [table = snake_case(table)](const std::string& word) {
    return std::ranges::any_of(split(table, '_'), [&word](const std::string& part) {
      return part == word || part == word + "s" || part == word + "es";
    });
  };
  Names words;
  for (const std::string& part : split(snake_case(column.name), '_')) {
    if (!cut_into(part, known, words) && !is_the_tables(part)) return Likeness::kNone;
  }
  const auto says = [&words](const Names& list) {
    return std::ranges::find_first_of(words, list) != words.end();
  };
  const bool is_time = column.type.is_timestamp() || column.type.kind == kDate ||
                       (column.type.loose && says(time_words));
  if (is_time && says(update_words)) return Likeness::kUpdateTime;
  if (is_time && says(creation_words)) return Likeness::kCreationTime;
  return column.type.is_timestamp() && says(time_words) ? Likeness::kEventTime : Likeness::kNone;
}

// A key such as a year or a postal code is a number too, but rows do not arrive in its order.
bool is_counter(const Column& column, const Names& key) {
  static const Names endings = {"seq", "sequence", "serial", "key", "pk", "no", "nr", "offset"};
  const std::string last = split(snake_case(column.name), '_').back();
  return column.type.kind == kInteger && key == Names{column.name} &&
         (last.ends_with("id") || contains(endings, last));
}

}  // namespace

std::vector<LikelyCursor> likely_cursors(const Source& source,
                                         const std::optional<Names>& indexed) {
  std::multimap<Likeness, std::string> ranked;
  for (const Column& column : source.columns())
    ranked.emplace(is_counter(column, source.info().key)
                       ? Likeness::kCounter
                       : likeness_of_time(column, source.info().relation.table.name),
                   column.name);
  std::vector<LikelyCursor> cursors;
  for (const auto& [likeness, name] : ranked) {
    if (likeness == Likeness::kNone || cursors.size() == kMostCursors) break;
    cursors.push_back({name, indexed ? std::optional(contains(*indexed, name)) : std::nullopt,
                       likeness == Likeness::kUpdateTime});
  }
  return cursors;
}

}  // namespace floodmark
