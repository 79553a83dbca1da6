#include "connectors/delta/log.h"

#include "base/uri.h"
#include "connectors/delta/checkpoint.h"
#include "data/number_text.h"
#include "lake/scan.h"
#include "lake/write/lake_load.h"

namespace floodmark::delta {
namespace {

using files::FileEntry;

constexpr std::size_t kVersionDigits = 20;
constexpr std::string_view kSidecarFolder = "_sidecars";

[[noreturn]] void fail_damaged(const std::string& position, const Json::exception& error) {
  fail(ErrorKind::kData, "{}: the Delta log is damaged: {}", position, excerpt(error.what(), 200));
}

std::vector<Json> lines_of(const std::string& text, const std::string& url) {
  std::vector<Json> actions;
  std::size_t number = 0;
  try {
    for (const std::string& line : split(text, '\n')) {
      ++number;
      if (!trim(line).empty()) actions.push_back(Json::parse(line));
    }
  } catch (const Json::exception& error) {
    fail_damaged(fmt::format("{}, line {}", url, number), error);
  }
  return actions;
}

}  // namespace

struct Log::Listing {
  std::map<std::int64_t, FileEntry> commits;
  std::map<std::int64_t, std::vector<FileEntry>> checkpoints;  // Each has all its parts.
};

std::string path_in(const Json& file) {
  std::string path = percent_decode(file.at("path").get_ref<const std::string&>());
  if (path.starts_with('/')) path.insert(0, "file:");
  const auto colon = path.find(":/");
  if (colon == std::string::npos || colon > path.find_first_of("/=")) return path;
  return path.erase(colon + 2, path.find_first_not_of('/', colon + 1) - colon - 2);
}

std::string vector_id_of(const Json& file) {
  const Json& vector = member(file, "deletionVector");
  if (member(vector, "storageType").is_null()) return "";
  return fmt::format("{}{}@{}", vector.at("storageType").get<std::string>(),
                     vector.at("pathOrInlineDv").get<std::string>(),
                     member(vector, "offset").dump());
}

void LogState::apply(Json action) {
  for (auto&& [kind, body] : action.items()) {
    if (body.is_null()) continue;
    if (kind == "protocol") protocol = body;
    if (kind == "metaData") metadata = body;
    if (kind == "txn") transactions[body.at("appId")] = body;
    if (kind == "domainMetadata") domains[body.at("domain")] = body;
    if (kind != "add" && kind != "remove") continue;
    const std::string path = path_in(body);
    const std::string identity = identity_of(body);
    if (kind == "add") {
      tombstones.erase(identity);
      files[path] = std::move(body);
      continue;
    }
    const auto live = files.find(path);
    if (live != files.end() && vector_id_of(live->second) == vector_id_of(body)) files.erase(live);
    tombstones[identity] = std::move(body);
  }
}

std::string Log::path_of(std::int64_t version, std::string_view ending) const {
  return files::join_path(folder_, fmt::format("{:0{}}.{}", version, kVersionDigits, ending));
}

// A checkpoint is VERSION.checkpoint.parquet, VERSION.checkpoint.PART.PARTS.parquet, or
// VERSION.checkpoint.UUID.parquet or .json.
Log::Listing Log::list(std::int64_t first, std::int64_t last) const {
  Listing listing;
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<FileEntry>> parts;
  for (const FileEntry& file :
       store_->list_from(folder_, fmt::format("{:0{}}", first, kVersionDigits))) {
    const Names words = split(files::file_name(file.path), '.');
    const auto version = words.size() >= 2 && words[0].size() == kVersionDigits
                             ? try_parse_integer(words[0])
                             : std::nullopt;
    if (!version || *version > last) continue;
    if (words.size() == 2 && words[1] == "json") listing.commits[*version] = file;
    if (words[1] != "checkpoint" || file.size == 0) continue;
    if (words.size() == 5 && words[4] == "parquet") {
      parts[{*version, try_parse_integer(words[3]).value_or(0)}].push_back(file);
    } else if (words.back() == "parquet" || (words.size() == 4 && words[3] == "json")) {
      listing.checkpoints[*version] = {file};
    }
  }
  for (const auto& [id, found] : parts) {
    if (std::ssize(found) == id.second) listing.checkpoints.try_emplace(id.first, found);
  }
  return listing;
}

// The hint may be stale, damaged or half rewritten, so it only shortens the listing.
std::int64_t Log::hinted_checkpoint() const {
  try {
    const auto text = store_->read_if_present(files::join_path(folder_, "_last_checkpoint"));
    const Json hint = Json::parse(text.value_or(""), nullptr, false);
    return member(hint, "version").is_number_unsigned() ? hint.at("version").get<std::int64_t>()
                                                        : 0;
  } catch (const Error& error) {
    if (error.transient() || error.kind() == ErrorKind::kCancelled) throw;
    return 0;
  }
}

void Log::read_checkpoint(const Listing& listing, LogState& state) const {
  state = {};
  if (listing.checkpoints.empty()) return;
  std::vector<FileEntry> parts;
  std::tie(state.version, parts) = *listing.checkpoints.rbegin();
  const auto take = [&](Json action) {
    if (const Json& sidecar = member(action, "sidecar"); !sidecar.is_null())
      parts.push_back({files::join_path(files::join_path(folder_, kSidecarFolder),
                                        files::file_name(path_in(sidecar))),
                       sidecar.at("sizeInBytes")});
    state.apply(std::move(action));
  };
  // NOLINTNEXTLINE(modernize-loop-convert): sidecars join the list while it is read.
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const FileEntry file = std::move(parts[i]);
    try {
      if (!file.path.ends_with(".json")) read_actions(lake::input_of_live_file(store_, file), take);
      if (file.path.ends_with(".json"))
        std::ranges::for_each(lines_of(store_->read(file), store_->url(file.path)), take);
    } catch (const Json::exception& error) {
      fail_damaged(store_->url(file.path), error);
    }
  }
}

void Log::read_commits(const Listing& listing, LogState& state) const {
  for (auto commit = listing.commits.upper_bound(state.version); commit != listing.commits.end();
       ++commit) {
    const std::int64_t version = state.version + 1;
    if (commit->first != version) {
      // A listing may miss a commit that was made while it ran.
      throw Error(ErrorKind::kData, fmt::format("the Delta log lacks {}.", url_of(version)),
                  store_->stat(path_of(version, "json")) ? Persistence::kTransient
                                                         : Persistence::kPermanent);
    }
    try {
      for (Json& action : actions_in(store_->read(commit->second), version))
        state.apply(std::move(action));
    } catch (const Json::exception& error) {
      fail_damaged(url_of(version), error);
    }
    state.version = version;
  }
}

void Log::update(LogState& state) const {
  if (state.version >= 0) {
    const Listing listing = list(state.version);
    if (listing.commits.contains(state.version) &&
        listing.checkpoints.upper_bound(state.version) == listing.checkpoints.end())
      return read_commits(listing, state);
  }
  const std::int64_t hint = hinted_checkpoint();
  Listing listing = list(hint);
  if (hint > 0 && listing.checkpoints.empty()) listing = list(0);
  read_checkpoint(listing, state);
  read_commits(listing, state);
}

std::optional<LogState> Log::read_at(std::int64_t version) const {
  const Listing listing = list(0, version);
  const std::int64_t start = listing.checkpoints.empty() ? -1 : listing.checkpoints.rbegin()->first;
  if (std::distance(listing.commits.upper_bound(start), listing.commits.end()) != version - start)
    return std::nullopt;
  LogState state;
  read_checkpoint(listing, state);
  read_commits(listing, state);
  return state;
}

std::optional<std::string> Log::text_of(std::int64_t version) const {
  return store_->read_if_present(path_of(version, "json"));
}

std::vector<Json> Log::actions_in(const std::string& text, std::int64_t version) const {
  return lines_of(text, url_of(version));
}

std::vector<Json> Log::all_metadata() const {
  const Listing listing = list(0);
  std::vector<Json> found;
  if (const auto first =
          listing.checkpoints.empty() ? std::nullopt : read_at(listing.checkpoints.begin()->first))
    found.push_back(first->metadata);
  for (const auto& [version, file] : listing.commits) {
    const std::string text = text_of(version).value_or("");
    if (!contains(text, "\"metaData\"")) continue;
    for (const Json& action : actions_in(text, version)) {
      if (!member(action, "metaData").is_null()) found.push_back(action.at("metaData"));
    }
  }
  return found;
}

bool Log::commit(std::int64_t version, const std::vector<Json>& actions) const {
  std::string text;
  for (const Json& action : actions) text += action.dump() + "\n";
  return store_->put_if_absent(path_of(version, "json"), text);
}

void Log::write_checkpoint(const LogState& state) const {
  const auto [bytes, actions] = checkpoint_of(state);
  store_->put(path_of(state.version, "checkpoint.parquet"), std::string_view(*bytes));
  store_->put(files::join_path(folder_, "_last_checkpoint"),
              Json{{"version", state.version}, {"size", actions}}.dump());
}

std::int64_t Log::checkpoint_before(std::int64_t time) const {
  const Listing listing = list(0);
  std::int64_t last_old = -1;
  for (const auto& [version, file] : listing.commits) {
    if (file.written_at().value_or(INT64_MAX) >= time) break;
    last_old = version;
  }
  const auto after = listing.checkpoints.upper_bound(last_old);
  return after == listing.checkpoints.begin() ? -1 : std::prev(after)->first;
}

std::int64_t Log::remove_before(std::int64_t version, bool is_dry_run) const {
  std::map<std::string, std::int64_t> old;  // The oldest goes first.
  for (const FileEntry& file : store_->list(folder_, files::Depth::kFolder)) {
    if (const auto found = lake::version_in_name(file.path); found && *found < version)
      old[file.path] = *found;
  }
  std::int64_t commits = 0;
  for (const auto& [path, number] : old) {
    if (path == path_of(number, "json")) ++commits;
    if (!is_dry_run) store_->remove(path);
  }
  return commits;
}

// Commits are emptied rather than removed. A slow writer could otherwise commit under the name of
// one, and take that for success.
void Log::erase_before(std::int64_t version) const {
  const std::string emptied =
      Json{{"commitInfo", {{"operation", "ERASED"}, {"engineInfo", "floodmark"}}}}.dump() + "\n";
  std::map<std::int64_t, FileEntry> commits;
  for (const FileEntry& file : store_->list(folder_, files::Depth::kTree)) {
    const auto found = lake::version_in_name(file.path);
    if (found ? *found >= version
              : !file.path.starts_with(files::join_path(folder_, kSidecarFolder)))
      continue;
    if (found && file.path == path_of(*found, "json")) {
      commits[*found] = file;
    } else {
      store_->remove(file.path);
    }
  }
  // The oldest commit goes first, so that no earlier version can be read with commits missing.
  for (const auto& [number, file] : commits) {
    if (file.size != std::ssize(emptied) || store_->read(file) != emptied)
      store_->put(file.path, emptied);
  }
}

std::int64_t retention(const LogState& state, const std::string& name, int default_days) {
  static const std::map<std::string, std::int64_t> units = {{"week", 7 * kSecondsPerDay},
                                                            {"day", kSecondsPerDay},
                                                            {"hour", 3600},
                                                            {"minute", 60},
                                                            {"second", 1},
                                                            {"millisecond", 0},
                                                            {"microsecond", 0},
                                                            {"nanosecond", 0}};
  constexpr std::int64_t kForever = std::int64_t{1} << 40;
  const Json& given = setting(state, name);
  if (!given.is_string()) return default_days * kSecondsPerDay;
  Names words = split(lower(given.get<std::string>()), ' ');
  std::erase_if(words, [](const std::string& word) { return word.empty() || word == "interval"; });
  std::int64_t seconds = 0;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    const auto count = try_parse_integer(words[i]);
    const auto unit = units.find(words[i + 1].substr(0, words[i + 1].find_last_not_of('s') + 1));
    // A period that is not understood must not be cut short.
    if (!count || *count < 0 || *count > INT32_MAX || unit == units.end()) return kForever;
    seconds += unit->second > 0 ? *count * unit->second : (*count + 999) / 1000;
  }
  return words.empty() || words.size() % 2 != 0 ? kForever : std::min(seconds, kForever);
}

bool is_expired(const Json& tombstone, std::int64_t retention_seconds) {
  const Json& time = member(tombstone, "deletionTimestamp");
  return time.is_number() &&
         time.get<std::int64_t>() < lake::now_in_milliseconds() - (retention_seconds * 1000);
}

}  // namespace floodmark::delta
