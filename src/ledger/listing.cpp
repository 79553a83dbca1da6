#include "ledger/listing.h"

#include <set>

#include "storage/glob.h"

namespace floodmark::files {
namespace {

// Each folder below `root` that is named column=value gives its files that column.
DataFile with_partition(const FileEntry& entry, const std::string& root) {
  DataFile file{entry};
  Names folders = split(entry.path.substr(std::min(root.size(), entry.path.size())), '/');
  folders.pop_back();
  for (const std::string& folder : folders) {
    const auto equals = folder.find('=');
    if (equals == std::string::npos || equals == 0) continue;
    const std::string value = folder.substr(equals + 1);
    file.partition[percent_decode(folder.substr(0, equals))] =
        value == kNullPartition ? std::nullopt : std::optional(percent_decode(value));
  }
  return file;
}

// The folder of a table with a log also holds rows that were deleted, or never committed.
void refuse_logged_table(ObjectStore& store, const std::string& folder) {
  for (const auto& [log, scheme] :
       {std::pair{"_delta_log", "delta://"}, {"_floodmark", "its own path"}}) {
    if (const auto found = store.stat(join_path(folder, log)); found && found->is_folder)
      refuse(
          "{} is a table whose log says which of its files count. Read it with {}, or keep it "
          "out of the source's folder or pattern.",
          store.url(folder), scheme);
  }
}

// Checks the folders that hold the files or their partitions.
void refuse_logged_tables(ObjectStore& store, const std::vector<FileEntry>& files) {
  std::set<std::string> folders;
  for (const FileEntry& file : files) {
    std::filesystem::path folder = std::filesystem::path(file.path).parent_path();
    while (contains(folder.filename().string(), "=")) folder = folder.parent_path();
    if (folders.insert(folder).second) refuse_logged_table(store, folder);
  }
}

// Whether a query parameter signs the address or authenticates its user.
bool is_signature(const std::string& name, bool is_azure) {
  static const Names general = split(
      "signature sig expires policy key-pair-id awsaccesskeyid googleaccessid token "
      "access_token auth_token api_key apikey hmac jwt",
      ' ');
  static const Names azure =
      split("se st sp sv sr ss srt spr si sip ses skoid sktid skt ske sks skv", ' ');
  return name.starts_with("x-amz-") || name.starts_with("x-goog-") || contains(general, name) ||
         (is_azure && contains(azure, name));
}

std::string without_signature(const std::string& query) {
  if (query.empty()) return "";
  Names items = split(query.substr(1), '&');
  const bool is_azure =
      std::ranges::any_of(items, [](const std::string& item) { return item.starts_with("sig="); });
  std::erase_if(items, [is_azure](const std::string& item) {
    return is_signature(lower(item.substr(0, item.find('='))), is_azure);
  });
  return items.empty() ? "" : "?" + join(items, "&");
}

std::string query_digest(const std::string& query) {
  return query.empty() ? "" : "?" + sha256(query).substr(0, 12);
}

}  // namespace

std::vector<DataFile> find_data_files(const FileSet& set) {
  ObjectStore& store = *set.store;
  const std::string& path = set.address.path;
  const auto found = is_pattern(path) && set.address.kind == Address::Kind::kSftp
                         ? std::nullopt
                         : store.stat(path);
  if (found && !found->is_folder) {
    std::vector<DataFile> pages{{*found}};
    for (const FileEntry& page : store.later_pages(*found)) pages.push_back({page});
    return pages;
  }
  if (!found && !is_pattern(path)) {
    Names neighbours;
    for (const FileEntry& file : store.list(path.substr(0, path.rfind('/')), Depth::kFolder))
      neighbours.push_back(file_name(file.path));
    fail(ErrorKind::kSource, "{} does not exist.{}", store.url(path),
         suggestion(file_name(path), neighbours));
  }
  std::vector<FileEntry> files = found ? files_in(store, path) : glob(store, path);
  // Spark, Hadoop and Excel leave these files beside the data.
  std::erase_if(files, [](const FileEntry& file) {
    const std::string name = file_name(file.path);
    return name.starts_with("~$") || (name.starts_with('_') && !format_of(name));
  });
  if (set.address.is_writable()) refuse_logged_tables(store, files);
  if (files.empty())
    fail(ErrorKind::kSource, "no file {} {}.", found ? "is in" : "matches", store.url(path));
  std::vector<DataFile> data_files;
  data_files.reserve(files.size());
  for (const FileEntry& file : files)
    data_files.push_back(with_partition(file, found ? path : fixed_folder(path)));
  return data_files;
}

void check_is_unchanged(ObjectStore& store, const FileEntry& file) {
  if (store.stat(file.path) == file) return;
  throw Error(ErrorKind::kSource,
              fmt::format("{} changed while it was being read.", store.url(file.path)),
              Persistence::kTransient);
}

std::string identity_of(const FileSet& set, const std::string& path) {
  const std::string sheet = sheet_of(set, path);
  return set.store->url(path) + query_digest(set.address.query) +
         (sheet.empty() ? "" : "#" + sheet);
}

std::string unsigned_url(const FileSet& set, const std::string& path) {
  return set.store->url(path) + query_digest(without_signature(set.address.query));
}

std::string sheet_of(const FileSet& set, const std::string& path) {
  const bool has_sheet = set.options.sheet &&
                         (format_of(path) == Format::kXlsx || set.options.format == Format::kXlsx);
  return has_sheet ? *set.options.sheet : "";
}

std::optional<std::string> path_in_store(const FileSet& set, const std::string& url) {
  const std::string root = set.store->url("");
  const bool is_bucket = root.ends_with('/');
  if (!url.starts_with(is_bucket ? root : root + "/")) return std::nullopt;
  // Such a request would carry this address's query.
  if (set.address.kind == Address::Kind::kWeb &&
      (!set.address.query.empty() || contains(url, "?") || contains(url, kPageMark)))
    return std::nullopt;
  return url.substr(root.size());
}

}  // namespace floodmark::files
