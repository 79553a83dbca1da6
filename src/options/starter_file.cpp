#include "options/starter_file.h"

#include "base/failure.h"
#include "base/printable.h"
#include "base/secrets.h"
#include "options/run_file.h"

namespace floodmark::options {
namespace {

std::string scalar(const std::string& text) {
  const bool is_plain = !text.empty() && is_word_char(text[0]) && lower(text) != "null" &&
                        std::ranges::all_of(text, [](char c) {
                          return is_ascii(c) && (is_word_char(c) || c == '.' || c == '*');
                        });
  if (is_plain) return text;
  if (printable(text) == text) return enclose(text, '\'');
  return '"' + with_unicode_escapes(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"")) +
         '"';
}

// Escapes ${, so that nothing in the text is read as a variable.
std::string literal(const std::string& text) { return scalar(replace_all(text, "${", "$${")); }

std::string uri_line(std::string_view key, const std::string& uri, std::string_view variable,
                     const Setter& note) {
  std::string covered = uri;
  for (auto at = covered.find("${"); at != std::string::npos; at = covered.find("${"))
    covered.replace(at, covered.find('}', at) - at + 1, "***");
  if (redact(covered) == covered) return fmt::format("{}: {}\n", key, scalar(uri));
  note(fmt::format("--{0} holds a secret, so it is not in the file. Set {1}, or give run --{0}.",
                   key, variable));
  return fmt::format("{}: ${{{}}}\n", key, variable);
}

std::string entry_of(const DiscoveredTable& table) {
  if (!table.problem.empty())
    return fmt::format("  # Left out: {}: {}\n", excerpt(table.name, 200),
                       excerpt(table.problem, 300));
  std::string text = fmt::format("  - source-table: {}\n", literal(table.name));
  if (!table.dest_table.empty())
    text += fmt::format("    dest-table: {}\n", literal(table.dest_table));
  if (!table.select.empty()) text += "    select:\n";
  for (const std::string& item : table.select) text += fmt::format("      - {}\n", literal(item));
  text += fmt::format("    incremental-strategy: {}\n", to_string(table.strategy));
  if (table.method != ChangeMethod::kNone)
    text += fmt::format("    # Its changes are found by {}.\n", to_string(table.method));
  if (table.cursors.empty() || table.method == ChangeMethod::kLog) return text;
  const LikelyCursor& cursor = table.cursors[0];
  const bool merges = cursor.sees_updates && !table.key.empty();
  return text + fmt::format("    # If rows are never {}: {}, with incremental-key {}\n",
                            merges ? "deleted" : "changed or deleted",
                            table.key.empty() ? "append" : "merge",
                            excerpt(to_string(cursor), 200));
}

}  // namespace

std::string to_string(const LikelyCursor& cursor) {
  if (!cursor.indexed) return cursor.column;
  return cursor.column + (*cursor.indexed ? " (indexed)" : " (not indexed)");
}

std::string starter_file(const DiscoverRequest& request, const std::vector<DiscoveredTable>& tables,
                         const Setter& note) {
  std::string text = fmt::format(
      "# Load these tables with: floodmark run FILE\n"
      "# cdc and replace miss no change. A cursor reads less than a comparison does.\n"
      "version: {}\n{}",
      kRunFileFormat, uri_line("source-uri", request.source_uri, "SOURCE_URI", note));
  text += request.dest_uri.empty()
              ? "# With no dest-uri here, run takes --dest-uri or DESTINATION_URI.\n"
              : uri_line("dest-uri", request.dest_uri, "DESTINATION_URI", note);
  if (request.dest_table != DiscoverRequest().dest_table)
    text += fmt::format("defaults:\n  dest-table: {}\n", literal(request.dest_table));
  text += "tables:\n";
  for (const DiscoveredTable& table : tables) {
    if (table.is_view) continue;
    if (!table.problem.empty()) note(fmt::format("{} is left out: {}", table.name, table.problem));
    text += entry_of(table);
  }
  return text;
}

}  // namespace floodmark::options
