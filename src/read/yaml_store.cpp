#include <fcntl.h>

#include <algorithm>
#include <regex>

#include "base/failure.h"
#include "base/file.h"
#include "base/lock_wait.h"
#include "floodmark/hwm.h"
#include "read/yaml_format.h"

namespace floodmark {
namespace {

namespace fs = std::filesystem;

constexpr int kHistory = 10;

// Names the file as onETL does.
std::string file_name(const std::string& name) {
  std::string stem = std::regex_replace(name, std::regex("[#@|]+"), "__");
  stem = std::regex_replace(stem, std::regex(R"([=:/\\]+)"), "_");
  return std::regex_replace(stem, std::regex("_{2,}"), "__") + ".yml";
}

// Different names may share a file.
std::vector<MarkEntry> read_entries(const fs::path& path) {
  const auto text = read_file(path);
  if (!text) return {};
  try {
    auto entries = parse_mark_file(*text);
    for (const MarkEntry& entry : entries) {
      if (file_name(entry.mark.name) != path.filename())
        refuse("it holds the mark {}, which belongs in another file", entry.mark.name);
    }
    return entries;
  } catch (const Error& error) {
    fail(ErrorKind::kData,
         "the mark file {} cannot be used: {}. Restore it, or delete it to read from the start.",
         path.string(), error.what());
  }
}

std::optional<Hwm> latest(const std::vector<MarkEntry>& entries, const std::string& name) {
  const auto found =
      std::ranges::find(entries, name, [](const MarkEntry& entry) { return entry.mark.name; });
  return found == entries.end() ? std::nullopt : std::optional(found->mark);
}

}  // namespace

YamlHwmStore::YamlHwmStore(fs::path folder, Context context)
    : folder_(std::move(folder)), context_(std::move(context)) {
  if (folder_.empty()) refuse("a YAML store needs a folder.");
  folder_ = fs::absolute(folder_);
}

fs::path YamlHwmStore::file_of(const std::string& name) const {
  if (name.empty() || name.find('\0') != std::string::npos)
    refuse("a mark needs a name, with no NUL in it.");
  return folder_ / file_name(name);
}

std::optional<Hwm> YamlHwmStore::get(const std::string& name) {
  return latest(read_entries(file_of(name)), name);
}

void YamlHwmStore::save(const Hwm& mark, const std::optional<Value>& expected) {
  const fs::path path = file_of(mark.name);
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error)
    fail(ErrorKind::kDestination, "cannot create {}: {}.", folder_.string(), error.message());
  const File lock(path.string() + ".lock", O_RDWR | O_CREAT);
  for (LockWait wait(context_); !lock.try_lock();)
    wait.pause([&] { return path.string() + " is being saved by another process"; });

  const std::vector<MarkEntry> before = read_entries(path);
  check_unchanged(mark.name, latest(before, mark.name), expected);
  // The newest entry wins, so this one must be newest even if a clock or a zone says otherwise.
  std::vector<MarkEntry> after = {
      {mark, before.empty() ? Instant::now()
                            : std::max(Instant::now(), before[0].modified.plus_micros(1))}};
  int kept = 1;
  std::ranges::copy_if(before, std::back_inserter(after), [&](const MarkEntry& entry) {
    return entry.mark.name != mark.name || ++kept <= kHistory;
  });
  replace_file(path, print_mark_file(after));
}

}  // namespace floodmark
