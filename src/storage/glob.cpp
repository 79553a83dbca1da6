#include "storage/glob.h"

#include <fnmatch.h>

#include <span>

#include "base/text.h"

namespace floodmark::files {
namespace {

constexpr std::string_view kWildcards = "*?[";

bool is_bookkeeping(const std::string& folder) {
  return folder.starts_with('.') || (folder.starts_with('_') && !contains(folder, "="));
}

bool matches(std::span<const std::string> pattern, std::span<const std::string> names) {
  if (pattern.empty() || names.empty()) return pattern.empty() && names.empty();
  const bool skipped = names.size() > 1 && is_bookkeeping(names[0]) && pattern[0][0] != names[0][0];
  if (pattern[0] == "**" && pattern.size() > 1)
    return matches(pattern.subspan(1), names) || (!skipped && matches(pattern, names.subspan(1)));
  return !skipped &&
         fnmatch(pattern[0].c_str(), names[0].c_str(), FNM_PERIOD | FNM_NOESCAPE) == 0 &&
         matches(pattern.subspan(1), names.subspan(1));
}

Names names_below(const std::string& folder, const std::string& path) {
  Names names = split(path.substr(folder.size()), '/');
  std::erase(names, "");
  return names;
}

std::vector<FileEntry> matching(ObjectStore& store, const std::string& folder, Names pattern) {
  if (pattern.back() == "**") pattern.emplace_back("*");
  std::vector<FileEntry> files =
      store.list(folder, pattern.size() > 1 ? Depth::kTree : Depth::kFolder);
  std::erase_if(files, [&](const FileEntry& file) {
    return !matches(pattern, names_below(folder, file.path));
  });
  std::ranges::sort(files, {}, &FileEntry::path);
  return files;
}

}  // namespace

bool is_pattern(std::string_view path) {
  return path.find_first_of(kWildcards) != std::string_view::npos;
}

std::string fixed_folder(const std::string& pattern) {
  const auto slash = pattern.rfind('/', pattern.find_first_of(kWildcards));
  return slash == std::string::npos ? "" : pattern.substr(0, std::max<std::size_t>(slash, 1));
}

std::vector<FileEntry> glob(ObjectStore& store, const std::string& pattern) {
  const std::string folder = fixed_folder(pattern);
  return matching(store, folder, names_below(folder, pattern));
}

std::vector<FileEntry> files_in(ObjectStore& store, const std::string& folder) {
  return matching(store, folder, {"**"});
}

}  // namespace floodmark::files
