#include "ledger/new_files.h"

#include "data/time_text.h"
#include "ledger/listing.h"

namespace floodmark::files {
namespace {

using Mode = LoadRules::Mode;

std::string short_digest(const std::string& text) { return text.empty() ? "" : digest_of(text, 8); }

// Whether a later write could still get the same version. The margin is for the server's clock.
bool is_unsettled(const FileEntry& file) {
  constexpr std::int64_t kSettlingSeconds = 300;
  return file.second && *file.second + kSettlingSeconds > Instant::now().seconds;
}

}  // namespace

NewFiles::NewFiles(const ListedFiles& source, LoadRules rules, LedgerRoot root, ReadPage read)
    : source_(source),
      set_(source.set()),
      rules_(std::move(rules)),
      ledger_(std::move(root), std::move(read)) {
  rules_.filter = rules_.filter_is_volatile && rules_.mode != Mode::kEveryFile
                      ? kVolatileFilter + short_digest(random_id())
                      : short_digest(rules_.filter);
  rules_.settings = short_digest(rules_.settings + set_.options_as_given);
  find_candidates();
  if (rules_.mode == Mode::kEveryFile) return;
  choose();
  if (rules_.mode == Mode::kEachContentOnce && !other_settings_.empty() && parts().empty()) {
    refuse(
        "{} is loaded already, but with other columns, masks or options, so this run would change "
        "nothing. Reload the table with --full-refresh, or add the rows again with "
        "--incremental-strategy append.",
        other_settings_);
  }
}

void NewFiles::find_candidates() {
  Ledger::Listing all;
  for (const DataFile& listed : source_.listed()) {
    const FileEntry& file = listed.entry;
    all.emplace_back(
        Ledger::key_of(unsigned_url(set_, file.path), sheet_of(set_, file.path)),
        SeenFile{.version = is_unsettled(file)
                                ? ""
                                : Ledger::version_of(file.size, file.version, file.inode),
                 .filter = rules_.filter,
                 .settings = rules_.settings});
  }
  const std::vector<bool> is_known = ledger_.listed_before(all);
  for (std::size_t i = 0; i < all.size(); ++i) {
    set_.store->context().cancel.throw_if_cancelled();
    if (!is_known[i]) {
      Candidate candidate(set_, source_.listed()[i], all[i].second);
      candidate.file.options = short_digest(set_.options_as_given);
      candidate.may_keep_lines = !rules_.hides_values;
      if (!is_unchanged(candidate)) {
        candidates_.push_back(std::move(candidate));
        continue;
      }
    }
    if (!all[i].second.version.empty()) listing_.push_back(std::move(all[i]));
  }
}

// Compares the version, or failing that the tag, which in a bucket costs no read.
bool NewFiles::is_unchanged(Candidate& candidate) {
  const FileEntry& file = candidate.listed->entry;
  std::optional<SeenFile>& before = candidate.before = ledger_.seen_at(candidate.key);
  // Format 1 names a web address with its signature.
  if (!before && ledger_.root().has_format_1)
    before = ledger_.seen_at(Ledger::key_of(identity_of(set_, file.path), ""));
  SeenFile& now = candidate.now;
  const bool has_version = before && is_version_of(*before, file);
  if (now.version.empty() || (before && !has_version && !before->tag.empty()))
    now.tag = set_.store->content_id(file);
  if (!before || before->filter != now.filter ||
      !(has_version || (!now.tag.empty() && now.tag == before->tag)))
    return false;
  now.content = before->content;
  const bool is_from_format_1 = before->content == Ledger::content_of_tag(before->tag);
  if (is_from_format_1) now.tag = before->tag;
  if (before->settings != now.settings && !is_from_format_1) other_settings_ = candidate.url;
  ledger_.see(candidate.key, now);
  return true;
}

// If the ledger is empty, only possible links or compressed copies of each other need matching.
std::vector<Candidate*> NewFiles::candidates_to_match() {
  std::map<std::string, int> uses;
  for (const Candidate& candidate : candidates_) {
    ++uses[without_compression(candidate.url)];
    if (!candidate.file.inode.empty()) ++uses[candidate.file.inode];
  }
  std::vector<Candidate*> matched;
  for (Candidate& candidate : candidates_) {
    if (!ledger_.root().empty() || uses[without_compression(candidate.url)] > 1 ||
        uses[candidate.file.inode] > 1)
      matched.push_back(&candidate);
  }
  return matched;
}

void NewFiles::choose() {
  const bool is_all_new = candidates_.size() == source_.listed().size();
  if (set_.is_table && is_all_new && !ledger_.root().empty()) {
    suspicion_ = fmt::format(
        "{} may have been rewritten since it was loaded. Copy it whole with --incremental-strategy "
        "replace, or add all its rows again with append",
        set_.store->url(set_.address.path));
  }
  FileMatcher matcher(source_, ledger_);
  const std::vector<Candidate*> matched = candidates_to_match();
  const std::vector<Match> matches = matcher.match(matched);
  for (std::size_t i = 0; i < matched.size(); ++i) choose_rows(*matched[i], matches[i]);
}

void NewFiles::choose_rows(Candidate& candidate, const Match& match) {
  if (match.kind == Match::Kind::kSame) {
    candidate.action = Candidate::Action::kRecord;
    if (candidate.before && candidate.before->settings != candidate.now.settings)
      other_settings_ = candidate.url;
  } else if (match.kind == Match::Kind::kOtherSheet && set_.equal_files != EqualFiles::kLoad) {
    suspicion_ = fmt::format(
        "{} was loaded before, under another sheet's name. If this is another sheet, give the "
        "source the option equal_files=load",
        candidate.url);
  } else if (match.kind == Match::Kind::kGrown &&
             set_.changed_files.value_or(ChangedFiles::kLoad) == ChangedFiles::kLoad) {
    candidate.skipped_rows = match.loaded_rows;
    for (const std::uint64_t start : candidate.content.value().lines.starts)
      ledger_.forget_start(start, match.loaded_content);
  } else if (match.kind >= Match::Kind::kGrown && !loads_again(candidate)) {
    candidate.action = Candidate::Action::kIgnore;
    ledger_.holders_of(candidate.now.content).forget(candidate.file);
  } else if (match.kind == Match::Kind::kContinued && !set_.changed_files) {
    fail(ErrorKind::kData,
         "the last line of {} was unfinished when it was loaded, so the table has a wrong row, and "
         "nothing was loaded now. Reload the table with --full-refresh. Or keep that row, and add "
         "the whole file, old rows too, with the option changed_files=load.",
         candidate.url);
  } else if (match.kind == Match::Kind::kMayOverlap && !set_.changed_files) {
    suspicion_ = fmt::format(
        "{} has changed since it was loaded, and may repeat its old rows. Match rows by key with "
        "--incremental-strategy merge, keep only the source's present rows with replace, or add "
        "the whole file, old rows too, with the option changed_files=load",
        candidate.url);
  }
}

bool NewFiles::loads_again(const Candidate& candidate) const {
  if (!set_.changed_files && rules_.mode == Mode::kEachContentOnce) return true;
  if (set_.changed_files.value_or(ChangedFiles::kError) == ChangedFiles::kError) {
    fail(ErrorKind::kData,
         "{} has changed since it was loaded, so nothing was loaded. Reload everything with "
         "--full-refresh, or give the source the option changed_files=skip, or changed_files=load "
         "to add the whole file, old rows too.",
         candidate.url);
  }
  const bool loads = set_.changed_files == ChangedFiles::kLoad;
  set_.store->context().warn(fmt::format("{} has changed since it was loaded, and is {}.",
                                         candidate.url, loads ? "loaded again, whole" : "skipped"));
  return loads;
}

std::vector<DataFile> NewFiles::parts() const {
  if (rules_.mode == Mode::kEveryFile) return source_.listed();
  std::vector<DataFile> files;
  for (const Candidate& candidate : candidates_) {
    if (candidate.action == Candidate::Action::kLoad)
      files.emplace_back(*candidate.listed).skipped_rows = candidate.skipped_rows;
  }
  return files;
}

// Only a disk may be used by two threads at once.
void NewFiles::begin_hashing() {
  if (set_.address.kind == Address::Kind::kDisk)
    hashing_ = std::async(std::launch::async, [this] { hash_the_rest(); });
}

void NewFiles::hash_the_rest() {
  const auto link = set_.store->context().cancel.on_cancel([this] { is_abandoned_.cancel(); });
  for (Candidate& candidate : candidates_) {
    set_.store->context().cancel.throw_if_cancelled();
    if (!candidate.content) candidate.hash(set_, is_abandoned_);
  }
}

// Files are read in order, so a limit ends the read in the first one whose rows were not counted.
void NewFiles::ignore_unread() {
  std::set<std::string> unread;
  bool has_ended = false;
  for (const DataFile& file : parts()) {
    if (has_ended) unread.insert(file.entry.path);
    has_ended = has_ended || !source_.counted_rows().contains(file.entry.path);
  }
  for (Candidate& candidate : candidates_) {
    if (!unread.contains(candidate.listed->entry.path)) continue;
    candidate.action = Candidate::Action::kIgnore;
    if (rules_.mode != Mode::kEveryFile)
      ledger_.holders_of(candidate.now.content).forget(candidate.file);
  }
}

StatePages NewFiles::save() {
  hashing_.valid() ? hashing_.get() : hash_the_rest();
  const bool has_no_rows = source_.counted_rows().empty() && source_.is_exhausted();
  if (rules_.has_limit && !has_no_rows) ignore_unread();
  std::map<std::string, std::int64_t> rows;  // The keys are content digests.
  for (const Candidate& candidate : candidates_) {
    const auto counted = source_.counted_rows().find(candidate.listed->entry.path);
    if (counted != source_.counted_rows().end()) rows[candidate.now.content] = counted->second;
    if (candidate.action == Candidate::Action::kLoad && has_no_rows)
      rows[candidate.now.content] = 0;
  }
  for (Candidate& candidate : candidates_) {
    if (candidate.action == Candidate::Action::kIgnore) continue;
    const std::string& content = candidate.now.content;
    if (rows.contains(content)) candidate.file.rows = rows[content];
    ledger_.holders_of(content).put(candidate.file);
    ledger_.note_inode(candidate.file.inode, content);
    if (const auto& starts = candidate.content.value().lines.starts; !starts.empty())
      ledger_.note_start(starts.back(), content);
    if (!candidate.now.version.empty()) candidate.now.tag.clear();
    ledger_.see(candidate.key, candidate.now);
    if (!candidate.now.version.empty()) listing_.emplace_back(candidate.key, candidate.now);
  }
  return ledger_.save(listing_);
}

}  // namespace floodmark::files
