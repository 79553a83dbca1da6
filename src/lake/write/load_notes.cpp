#include "lake/write/load_notes.h"

#include "data/number_text.h"

namespace floodmark::lake {
namespace {

constexpr std::string_view kDataFileMark = "-floodmark-";
constexpr std::size_t kVersionDigits = 8;

std::string notes_folder(const TableFormat& format) {
  return files::join_path(format.path(), "_floodmark_loads");
}

// The name of a deletion vector spells the id as a UUID.
bool is_named_in(const std::string& note, const std::string& path) {
  return contains(replace_all(files::file_name(path), "-", ""), note.substr(note.rfind('-') + 1));
}

}  // namespace

std::string file_prefix(const Change& change, std::int64_t version) {
  return fmt::format("{}part-{:0{}}{}{}", change.is_compaction ? "compacted-" : "", version + 1,
                     kVersionDigits, kDataFileMark, change.id);
}

std::function<std::string(std::size_t)> data_file_names(std::string prefix,
                                                        const files::WriteOptions& options) {
  constexpr std::array<std::string_view, 3> kEndings = {"", ".gz", ".zst"};
  const auto compression = options.compression.value_or(files::Compression::kNone);
  const std::size_t ending =
      is_columnar(options.format) ? 0 : static_cast<std::size_t>(compression);
  return [prefix = std::move(prefix),
          extension = fmt::format("{}{}", to_string(options.format.value()), kEndings.at(ending))](
             std::size_t number) { return fmt::format("{}-{:05}.{}", prefix, number, extension); };
}

std::optional<std::int64_t> data_file_version(const std::string& path) {
  const std::string name = files::file_name(path);
  const auto start = name.find("part-");
  const auto mark = name.find(kDataFileMark);
  if (start == std::string::npos || mark == std::string::npos || mark < kVersionDigits)
    return std::nullopt;
  return try_parse_integer(name.substr(start + 5, mark - start - 5));
}

bool is_floodmarks(const std::string& path) {
  return contains(files::file_name(path), kDataFileMark);
}

void leave_note(const TableFormat& format, const std::string& prefix) {
  format.store()->put(files::join_path(notes_folder(format), prefix), "\n");
}

void remove_note(const TableFormat& format, const std::string& prefix) {
  format.store()->remove(files::join_path(notes_folder(format), prefix));
}

LoadNotes::LoadNotes(TableFormat& format, const std::string& own_id) : format_(format) {
  for (const files::FileEntry& note :
       format.store()->list(notes_folder(format), files::Depth::kFolder)) {
    if (const auto version = data_file_version(note.path); version && !contains(note.path, own_id))
      versions_[note.path] = *version;
  }
}

bool LoadNotes::has_any_after(std::int64_t state_version) const {
  return std::ranges::any_of(versions_,
                             [=](const auto& note) { return note.second > state_version; });
}

bool LoadNotes::may_be_running(const std::string& path, std::int64_t state_version) const {
  return std::ranges::any_of(versions_, [&](const auto& note) {
    return note.second > state_version && is_named_in(note.first, path);
  });
}

void LoadNotes::clear_up(const Snapshot& next, std::int64_t former_state_version) const {
  Names ended;
  Names uncommitted;  // An earlier load may have been killed just after its commit.
  for (const auto& [note, version] : versions_) {
    if (version > next.version) continue;
    ended.push_back(note);
    if (version > former_state_version) uncommitted.push_back(note);
  }
  // A note may be another table's, for which it has committed its files.
  if (!uncommitted.empty() && !format_.shared()->shares_its_folder()) {
    std::set<std::string_view> live;
    for (const DataFile& file : next.files) live.insert(file.entry.path);
    for (const files::FileEntry& file :
         format_.store()->list(format_.path(), files::Depth::kTree)) {
      const auto wrote_it = [&file](const std::string& note) {
        return is_named_in(note, file.path);
      };
      if (!live.contains(file.path) && !versions_.contains(file.path) &&
          std::ranges::any_of(uncommitted, wrote_it))
        format_.store()->remove(file.path);
    }
  }
  for (const std::string& note : ended) format_.store()->remove(note);
}

}  // namespace floodmark::lake
