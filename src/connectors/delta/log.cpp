#include "connectors/delta/log.h"

#include "base/uri.h"
#include "connectors/delta/checkpoint.h"
#include "data/number_text.h"
#include "formats/data_file.h"
#include "lake/lake_load.h"

namespace floodmark::delta {
namespace {

using files::FileEntry;

constexpr std::size_t kVersionDigits = 20;

struct Listing {
  std::map<std::int64_t, FileEntry> commits;
  std::int64_t checkpoint_version = -1;
  std::vector<FileEntry> checkpoint;
  bool has_v2_checkpoint = false;
};

// A checkpoint is VERSION.checkpoint.parquet, or VERSION.checkpoint.PART.PARTS.parquet.
Listing sort_out(const std::vector<FileEntry>& files) {
  Listing listing;
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<FileEntry>> checkpoints;
  for (const FileEntry& file : files) {
    const Names words = split(files::file_name(file.path), '.');
    const auto version = words.size() >= 2 && words[0].size() == kVersionDigits
                             ? try_parse_integer(words[0])
                             : std::nullopt;
    if (!version) continue;
    if (words.size() == 2 && words[1] == "json") listing.commits[*version] = file;
    if (words[1] != "checkpoint") continue;
    listing.has_v2_checkpoint = listing.has_v2_checkpoint || words.size() == 4;
    if (words.size() != 4 && words.back() == "parquet")
      checkpoints[{*version, words.size() == 5 ? try_parse_integer(words[3]).value_or(0) : 1}]
          .push_back(file);
  }
  for (const auto& [id, parts] : checkpoints) {
    if (std::ssize(parts) == id.second)
      std::tie(listing.checkpoint_version, listing.checkpoint) = std::pair(id.first, parts);
  }
  return listing;
}

}  // namespace

void LogState::apply(const Json& action) {
  for (const auto& [kind, body] : action.items()) {
    if (body.is_null()) continue;
    if (kind == "protocol") protocol = body;
    if (kind == "metaData") metadata = body;
    if (kind == "txn") transactions[body.at("appId")] = body;
    if (kind != "add" && kind != "remove") continue;
    const std::string path = percent_decode(body.at("path").get<std::string>());
    (kind == "add" ? tombstones : files).erase(path);
    (kind == "add" ? files : tombstones)[path] = body;
  }
}

std::string Log::path_of(std::int64_t version, std::string_view ending) const {
  return files::join_path(folder_, fmt::format("{:0{}}.{}", version, kVersionDigits, ending));
}

LogState Log::read() const {
  const Listing listing = sort_out(store_->list(folder_, files::Depth::kFolder));
  if (listing.has_v2_checkpoint)
    refuse("{} uses the Delta feature v2Checkpoint, which floodmark lacks.", store_->url(folder_));
  LogState state{.version = listing.checkpoint_version};
  std::string position = folder_;
  try {
    for (const FileEntry& file : listing.checkpoint) {
      position = file.path;
      read_checkpoint(files::input_of(store_, file), state);
    }
    for (auto commit = listing.commits.upper_bound(state.version); commit != listing.commits.end();
         ++commit) {
      if (commit->first != ++state.version) {
        // A listing may miss a commit that was made while it ran.
        throw Error(
            ErrorKind::kData,
            fmt::format("the Delta log lacks {}.", store_->url(path_of(state.version, "json"))),
            store_->stat(path_of(state.version, "json")) ? Persistence::kTransient
                                                         : Persistence::kPermanent);
      }
      std::size_t number = 0;
      for (const std::string& line : split(store_->read(commit->second), '\n')) {
        position = fmt::format("{}, line {}", commit->second.path, ++number);
        if (!trim(line).empty()) state.apply(Json::parse(line));
      }
    }
  } catch (const Json::exception& error) {
    fail(ErrorKind::kData, "{}: the Delta log is damaged: {}", store_->url(position),
         excerpt(error.what(), 200));
  }
  return state;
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

// Commits are emptied rather than removed. A slow writer could otherwise commit under the name of
// one, and take that for success.
void Log::erase_before(std::int64_t version) const {
  const std::string emptied =
      Json{{"commitInfo", {{"operation", "ERASED"}, {"engineInfo", "floodmark"}}}}.dump() + "\n";
  std::map<std::int64_t, FileEntry> commits;
  for (const FileEntry& file : store_->list(folder_, files::Depth::kTree)) {
    const auto found = lake::version_in_name(file.path);
    if (!found || *found >= version) continue;
    if (file.path == path_of(*found, "json")) {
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

std::int64_t now_in_milliseconds() {
  return std::chrono::duration_cast<std::chrono::milliseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace floodmark::delta
