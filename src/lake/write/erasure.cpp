#include "lake/write/erasure.h"

#include "data/number_text.h"

namespace floodmark::lake {
namespace {

constexpr std::string_view kErasureNote = "_floodmark_erase_before_";

}  // namespace

void begin_erasure(const TableFormat& format, const Change& change) {
  format.store()->put(
      files::join_path(format.log_folder(), fmt::format("{}{}", kErasureNote, change.next.version)),
      "\n");
}

bool finish_erasure(TableFormat& format, const Snapshot& table) {
  Names notes;
  for (const files::FileEntry& file :
       format.store()->list_from(format.log_folder(), std::string(kErasureNote))) {
    const std::string name = files::file_name(file.path);
    const auto version = name.starts_with(kErasureNote)
                             ? try_parse_integer(name.substr(kErasureNote.size()))
                             : std::nullopt;
    // Another program may have taken the note's version, so it is due only once a load has
    // committed.
    const bool knows_its_loads = table.state_version >= 0 || table.states.empty();
    if (version && *version <= (knows_its_loads ? table.state_version : table.version))
      notes.push_back(file.path);
  }
  if (notes.empty()) return false;
  format.erase_history(table);
  format.store()->remove_empty_partitions(format.path());
  for (const std::string& note : notes) format.store()->remove(note);
  return true;
}

}  // namespace floodmark::lake
