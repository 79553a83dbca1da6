#include "connectors/delta/state_files.h"

#include <random>

#include "data/number_text.h"
#include "lake/write/lake_load.h"

namespace floodmark::delta {
namespace {

constexpr int kStateFormat = 2;
constexpr const char* kApplication = "floodmark";
constexpr std::string_view kLastCommit = "last_commit";
// A state's number is its commit's version, and six random digits that tell racing runs apart.
constexpr std::int64_t kNumbersPerVersion = 1'000'000;
// A run that finds more commits than this since the last load stores its states again.
constexpr std::int64_t kMostCommitsToSearch = 100;

bool names_state(const std::string& commit, std::int64_t number) {
  return contains(commit, fmt::format(R"("appId":"{}","version":{})", kApplication, number));
}

bool is_restore(const Log& log, const std::string& commit, std::int64_t version) {
  return contains(commit, "\"RESTORE\"") &&
         std::ranges::any_of(log.actions_in(commit, version), [](const Json& action) {
           return member(member(action, "commitInfo"), "operation") == "RESTORE";
         });
}

// Only there can a writer overwrite another's commit.
bool is_s3(const files::ObjectStore& store) { return store.url("") == "s3://"; }

}  // namespace

struct StateFiles::Found {
  Json document;  // Null if there are no states.
  std::optional<std::int64_t> number;
  bool is_old = false;
};

std::string state_property_text() { return Json{{"format", kStateFormat}}.dump(); }

std::string StateFiles::path_of(std::int64_t number) const {
  return files::join_path(folder_, fmt::format("{:020}.json", number));
}

std::optional<std::int64_t> StateFiles::number_in(const LogState& state) const {
  if (const auto found = state.transactions.find(kApplication); found != state.transactions.end())
    return found->second.at("version").get<std::int64_t>();
  // The txn action may have expired, under delta.setTransactionRetentionDuration.
  std::set<std::int64_t, std::greater<>> numbers;
  for (const files::FileEntry& file : store_->list(folder_, files::Depth::kFolder)) {
    if (const auto number = try_parse_integer(files::stem_of(file.path))) numbers.insert(*number);
  }
  for (const std::int64_t number : numbers) {
    if (number / kNumbersPerVersion > state.version) continue;
    const auto commit = log_.text_of(number / kNumbersPerVersion);
    if (!commit)
      fail(ErrorKind::kDestination,
           "the Delta log no longer says which of floodmark's states in {} is current: its txn "
           "action has expired. "
           "Remove that folder, and reload with --full-refresh.",
           store_->url(folder_));
    if (names_state(*commit, number)) return number;
  }
  return std::nullopt;
}

// A restore to a time names no version. That is found by undoing commits until the table has the
// files that it had after the restore. Of several in a row, the earliest has the safest mark.
std::optional<std::int64_t> StateFiles::restored_version(std::int64_t restore) const {
  for (const Json& action : log_.actions_in(log_.text_of(restore).value_or(""), restore)) {
    const Json& named =
        member(member(member(action, "commitInfo"), "operationParameters"), "version");
    const auto version =
        try_parse_integer(named.is_string() ? named.get<std::string>() : named.dump());
    if (version && *version >= 0 && *version < restore) return version;
  }
  std::optional<std::int64_t> earliest;
  std::map<std::string, bool> afterwards;  // Says whether a file was then in the table.
  std::set<std::string> different;
  for (std::int64_t version = restore; version > 0; --version) {
    const auto commit = log_.text_of(version);
    if (!commit) break;
    for (const Json& action : log_.actions_in(*commit, version)) {
      const bool is_added = action.contains("add");
      if (!is_added && !action.contains("remove")) continue;
      const std::string file = identity_of(action.at(is_added ? "add" : "remove"));
      afterwards.try_emplace(file, is_added).first->second == is_added
          ? void(different.insert(file))
          : void(different.erase(file));
    }
    if (earliest && !different.empty()) break;
    if (different.empty()) earliest = version - 1;
  }
  return earliest;
}

StateFiles::Found StateFiles::find(const LogState& state) const {
  if (const Json& text = setting(state, kStateProperty); text.is_string()) {
    Json stored = Json::parse(text.get<std::string>());
    if (stored.at("format") != kStateFormat) return {std::move(stored)};
  }
  const auto number = number_in(state);
  if (!number) return {};
  const auto text = store_->read_if_present(path_of(*number));
  if (!text)
    fail(ErrorKind::kDestination,
         "the Delta log names floodmark's state {}, which is missing. Copy it from where the table "
         "was copied. "
         "Or create it as an empty file, and reload with --full-refresh.",
         store_->url(path_of(*number)));
  if (trim(*text).empty()) return {};
  Found found{Json::parse(*text), number};
  // A restore leaves txn actions as they are. It would have removed the witness.
  if (const Json& witness = member(found.document, "witness");
      witness.is_string() && state.files.contains(witness))
    return found;
  const std::int64_t committed = *number / kNumbersPerVersion;
  found.is_old = state.version - committed > kMostCommitsToSearch;
  for (std::int64_t version = state.version; version > committed; --version) {
    const auto commit = log_.text_of(version);
    if (!commit) break;
    if (!is_restore(log_, *commit, version)) continue;
    const auto target = restored_version(version);
    if (const auto then = target ? log_.read_at(*target) : std::nullopt) {
      found = find(*then);
    } else {
      for (Json& each : found.document.at("states")) each["checkpoint_json"] = "";
    }
    found.is_old = true;
    break;
  }
  return found;
}

// Spark's default log store on S3 looks whether a version is free, and then writes it whatever is
// there.
void StateFiles::check_not_overwritten(const LogState& state, std::int64_t number) const {
  const auto text = store_->read_if_present(files::join_path(folder_, kLastCommit));
  const std::int64_t last =
      std::max(number, try_parse_integer(trim(text.value_or(""))).value_or(-1));
  const std::int64_t version = last / kNumbersPerVersion;
  const auto commit = last >= 0 && version <= state.version ? log_.text_of(version) : std::nullopt;
  if (!commit || names_state(*commit, last) || contains(*commit, R"("operation":"ERASED")")) return;
  if (last == number)
    fail(ErrorKind::kDestination,
         "another writer overwrote floodmark's commit {}, and the checkpoints from that version on "
         "disagree with it. Remove "
         "those and _last_checkpoint, and give Spark a log store that writes conditionally.",
         log_.url_of(version));
  store_->context().warn(
      fmt::format("another writer overwrote floodmark's commit {}. Its rows and its mark went "
                  "together, so they are loaded again. "
                  "Give Spark a log store that writes conditionally.",
                  log_.url_of(version)));
}

void StateFiles::read(const LogState& state, lake::Snapshot& table) const {
  const auto number = number_in(state);
  if (is_s3(*store_)) check_not_overwritten(state, number.value_or(-1));
  if (number) table.state_version = *number / kNumbersPerVersion;
  const Found found = find(state);
  if (found.document.is_null()) return;
  if (found.document.at("format") != 1 && found.document.at("format") != kStateFormat)
    fail(ErrorKind::kDestination,
         "{} holds state of format {}, and this floodmark reads formats up to {}. Upgrade it.",
         store_->url(log_.folder()), found.document.at("format").dump(), kStateFormat);
  table.name = found.document.at("name");
  table.states = stored_state::states_from(found.document.at("states"));
  table.has_old_state = found.is_old;
}

Json StateFiles::write(const lake::Snapshot& next, const std::string& witness) const {
  const std::string text = Json{{"format", kStateFormat},
                                {"name", next.name},
                                {"witness", witness},
                                {"states", stored_state::to_json(next.states)}}
                               .dump(1) +
                           "\n";
  std::random_device random;
  for (;;) {
    const std::int64_t number =
        (next.version * kNumbersPerVersion) + (random() % kNumbersPerVersion);
    if (store_->put_if_absent(path_of(number), text))
      return {{"appId", kApplication},
              {"version", number},
              {"lastUpdated", lake::now_in_milliseconds()}};
    if (!store_->stat(path_of(number)))
      throw Error(ErrorKind::kBusy, "the store refused a new file of states.",
                  Persistence::kTransient);
  }
}

void StateFiles::discard(const Json& transaction) const {
  store_->remove(path_of(transaction.at("version")));
}

void StateFiles::confirm(const Json& transaction) const {
  if (is_s3(*store_))
    store_->put(files::join_path(folder_, kLastCommit), transaction.at("version").dump() + "\n");
}

void StateFiles::remove_before(const LogState& oldest, const LogState& latest) const {
  const std::int64_t first =
      std::min(find(oldest).number.value_or(0), find(latest).number.value_or(0));
  for (const files::FileEntry& file : store_->list(folder_, files::Depth::kFolder)) {
    const auto number = lake::version_in_name(file.path);
    // A load that was killed may have left another state of the same version.
    if (number && *number != first && *number / kNumbersPerVersion <= first / kNumbersPerVersion &&
        first > 0)
      store_->remove(file.path);
  }
}

}  // namespace floodmark::delta
