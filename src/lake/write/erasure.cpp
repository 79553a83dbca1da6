#include "lake/write/erasure.h"

#include "base/digest.h"
#include "data/number_text.h"
#include "lake/write/pages.h"

namespace floodmark::lake {
namespace {

// The version follows, and then a dot and the digest of the load's id, if it has one.
constexpr std::string_view kErasureNote = "_floodmark_erase_before_";

std::set<std::string> loads_in(const Snapshot& table) {
  std::set<std::string> digests;
  for (const StoredState& state : table.states) {
    for (const std::string& id : state.load_ids) digests.insert(digest_of(id, kDigestDigits));
  }
  return digests;
}

}  // namespace

void begin_erasure(const TableFormat& format, const Snapshot& base, const Change& change) {
  std::set<std::string> own = loads_in(change.next);
  for (const std::string& earlier : loads_in(base)) own.erase(earlier);
  const std::string name = fmt::format("{}{}{}", kErasureNote, change.next.version,
                                       own.empty() ? "" : "." + *own.begin());
  format.store()->put(files::join_path(format.log_folder(), name), "\n");
}

bool finish_erasure(TableFormat& format, const Snapshot& table) {
  const bool knows_its_loads = table.state_version >= 0 || table.states.empty();
  const std::int64_t last_load = knows_its_loads ? table.state_version : table.version;
  Names due;
  for (const files::FileEntry& file :
       format.store()->list_from(format.log_folder(), std::string(kErasureNote))) {
    const std::string name = files::file_name(file.path);
    if (!name.starts_with(kErasureNote)) continue;
    const Names words = split(name.substr(kErasureNote.size()), '.');
    // Another program may have taken the note's version, so it waits until a load has committed.
    if (try_parse_integer(words.at(0)).value_or(INT64_MAX) > last_load) continue;
    if (words.size() == 1 || loads_in(table).contains(words[1])) {
      due.push_back(file.path);
    } else if (format.shared() == nullptr || !format.shared()->shares_its_folder()) {
      format.store()->remove(file.path);  // Its load never committed, and no longer can.
    }
  }
  if (due.empty()) return false;
  format.erase_history(table);
  remove_retired_pages(format, INT64_MAX);
  format.store()->remove_empty_partitions(format.path());
  for (const std::string& note : due) format.store()->remove(note);
  return true;
}

}  // namespace floodmark::lake
