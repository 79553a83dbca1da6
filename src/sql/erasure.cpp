#include "sql/erasure.h"

#include "base/failure.h"
#include "base/file.h"
#include "base/printable.h"

namespace floodmark {
namespace {

std::string note_line(const TableName& table) {
  return printable((table.schema.empty() ? "main" : table.schema) + "." + table.name);
}

}  // namespace

std::filesystem::path erasure_note_of(const std::filesystem::path& database) {
  return database.string() + ".floodmark-erase";
}

bool Erasure::is_noted(const TableName& table) const {
  return std::ranges::any_of(
      split(read_file(erasure_note_of(database)).value_or(""), '\n'),
      [&table](std::string_view line) { return equal_ignoring_case(line, note_line(table)); });
}

void Erasure::note(const TableName& table) const {
  const std::filesystem::path path = erasure_note_of(database);
  if (!is_noted(table)) replace_file(path, read_file(path).value_or("") + note_line(table) + "\n");
}

void Erasure::finish(const std::vector<TableName>& tables) const {
  if (std::ranges::none_of(tables, [this](const TableName& table) { return is_noted(table); }))
    return;
  try {
    rewrite();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    fail(ErrorKind::kDestination,
         "a load that hides values is committed, but the free space of {} still holds them. The "
         "next run of this table tries again to rewrite the file; if you do that yourself, "
         "remove {}. The cause: {}",
         database.string(), erasure_note_of(database).string(), error.what());
  }
}

}  // namespace floodmark
