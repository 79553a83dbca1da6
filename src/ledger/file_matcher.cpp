#include "ledger/file_matcher.h"

#include <ranges>

#include "formats/text_input.h"
#include "ledger/listing.h"

namespace floodmark::files {
namespace {

// A partition folder's name may hold a masked value, so the ledger stores only a digest of such a
// path.
std::string ledger_name(const FileSet& set, const DataFile& file) {
  const std::string url = unsigned_url(set, file.entry.path);
  const std::string plain = without_compression(url);
  return file.partition.empty() ? url : "#" + digest_of(plain, 32) + url.substr(plain.size());
}

std::string name_to_show(const LoadedFile& file) {
  return file.name.starts_with('#') ? "a file in a column=value folder" : file.name;
}

bool is_one_file(const LoadedFile& held, const LoadedFile& file) {
  return held.name == file.name || (!file.inode.empty() && held.inode == file.inode);
}

// Ledger format 1 has a digest of a web address's whole query, and no digest of a partition.
bool is_one_address(const LoadedFile& held, const LoadedFile& file) {
  const auto path = [](const std::string& name) { return name.substr(0, name.find('?')); };
  return held.is_from_format_1() && file.name.starts_with("http") &&
         path(held.name) == path(file.name);
}

bool gives_same_columns(const LoadedFile& held, const Candidate& candidate) {
  const auto folder = [](const std::string& url) { return url.substr(0, url.rfind('/')); };
  if (!held.is_from_format_1()) return held.partition == candidate.file.partition;
  return candidate.file.partition.empty() || folder(held.name) == folder(candidate.url);
}

void check_same_rows(const Candidate& candidate, const LoadedFile& held) {
  if (held.filter == candidate.file.filter) return;
  refuse(
      "{} was loaded with {}, so some of its rows may be in the table and some not. Reload the "
      "table with --full-refresh, or match rows by key with --incremental-strategy merge. A plain "
      "append adds every row that it reads, and so doubles those that the table has.",
      candidate.url,
      held.filter.starts_with(kVolatileFilter) ? "a --where that depends on the clock or on chance"
                                               : "another --where or limit");
}

std::optional<Format> format_in(const FileSet& set, const FileEntry& file) {
  return set.options.format ? set.options.format : format_of(file.path);
}

bool has_a_row_per_line(std::optional<Format> format) {
  return is_delimited(format) || format == Format::kJsonLines;
}

// Whether new rows leave the bytes of the old ones as they were.
bool grows_at_its_end(const ListedFiles& source, const FileEntry& file) {
  const FileSet& set = source.set();
  const bool has_pages = set.address.kind == Address::Kind::kWeb && source.listed().size() > 1;
  return has_a_row_per_line(format_in(set, file)) && set.options.skip_footer.value_or(0) == 0 &&
         !set.options.skips_totals && !has_pages;
}

}  // namespace

bool is_version_of(const SeenFile& seen, const FileEntry& file) {
  // Format 1 has no inodes.
  return seen.version == Ledger::version_of(file.size, file.version, file.inode) ||
         seen.version == Ledger::version_of(file.size, file.version, "");
}

Candidate::Candidate(const FileSet& set, const DataFile& data_file, SeenFile seen)
    : listed(&data_file),
      url(unsigned_url(set, listed->entry.path)),
      key(Ledger::key_of(url, sheet_of(set, listed->entry.path))),
      file{.name = ledger_name(set, data_file),
           .sheet = sheet_of(set, listed->entry.path),
           .inode = listed->entry.inode,
           .modified = listed->entry.modified,
           .filter = seen.filter},
      now(std::move(seen)) {
  for (const auto& [column, value] : listed->partition)
    file.partition = digest_of(file.partition + column + (value ? "=" + *value : ""), 16);
}

void Candidate::hash(const FileSet& set, const CancelToken& cancel,
                     const std::set<std::int64_t>& lengths, std::set<std::uint32_t> lines) {
  if (set.is_table) {
    // A table's data file never changes, and its name is unique.
    content = {.digest = digest_of(file_name(listed->entry.path), 32)};
  } else {
    Input input = input_of(set.store, listed->entry);
    input.context.cancel = cancel;
    std::optional<LineSketcher> sketcher;
    if (const auto format = format_in(set, listed->entry); has_a_row_per_line(format))
      sketcher.emplace(format != Format::kJsonLines && set.options.header != false,
                       std::move(lines));
    content = read_content(input, lengths, std::move(sketcher));
    check_is_unchanged(*set.store, listed->entry);
  }
  now.content = content->digest;
  file.bytes = content->bytes;
  if (may_keep_lines) file.lines = content->lines.sketch;
  if (content->bytes == 0 && !set.is_table) file.rows = 0;
}

FileMatcher::FileMatcher(const ListedFiles& source, Ledger& ledger)
    : source_(source), set_(source.set()), ledger_(ledger) {}

void FileMatcher::add_earlier(EarlierBySize& earlier, const std::string& content,
                              const LoadedFile& like) {
  if (content.empty()) return;
  Holders& holders = ledger_.holders_of(content);
  for (const std::size_t position : holders.like(like)) {
    const LoadedFile& held = holders.all()[position];
    if (held.sheet == like.sheet) earlier.emplace(held.bytes, Earlier{content, held});
  }
}

// Finds what was last loaded from the file's path, its uncompressed path or its inode number.
FileMatcher::EarlierBySize FileMatcher::earlier_versions(const Candidate& candidate) {
  EarlierBySize versions;
  const LoadedFile& file = candidate.file;
  const auto& before = candidate.before;
  add_earlier(versions, ledger_.content_at(file.inode), {.sheet = file.sheet, .inode = file.inode});
  if (const auto plain =
          ledger_.seen_at(Ledger::key_of(without_compression(candidate.url), file.sheet));
      plain && without_compression(candidate.url) != candidate.url)
    add_earlier(versions, plain->content, file);
  if (!before) return versions;
  add_earlier(versions, before->content, file);
  // Format 1 may have it under another name.
  if (before->content == Ledger::content_of_tag(before->tag))
    versions.emplace(-1, Earlier{before->content, {.name = file.name, .bytes = -1}});
  add_earlier(overwritten_, before->content, {.name = file.name, .sheet = file.sheet});
  return versions;
}

// Returns the content's digest, and those that ledger format 1 would have, compressed or not.
const Names& FileMatcher::contents_of(Candidate& candidate) {
  Names& contents = contents_[candidate.key];
  if (!contents.empty()) return contents;
  if (!candidate.content) candidate.hash(set_, set_.store->context().cancel);
  contents = {candidate.now.content};
  if (!ledger_.root().has_format_1 || set_.is_table) return contents;
  const FileEntry& file = candidate.listed->entry;
  contents.push_back(Ledger::content_of_tag(set_.store->content_id(file)));
  if (candidate.file.bytes != file.size) {
    const Input input = input_of(set_.store, file);
    const auto stream = decompressed(input);
    contents.push_back(Ledger::content_of_tag(sha256([&] {
      input.context.cancel.throw_if_cancelled();
      return input.must(stream->Read(1 << 20));
    })));
  }
  return contents;
}

// Hashes the file, and keeps only the prefixes that equal loaded contents.
void FileMatcher::hash_with_prefixes(Candidate& candidate, const EarlierBySize& versions) {
  std::set<std::int64_t> lengths;
  for (const EarlierBySize* earlier : {&versions, &std::as_const(overwritten_)}) {
    for (auto at = earlier->upper_bound(0); at != earlier->end(); ++at) lengths.insert(at->first);
  }
  std::set<std::uint32_t> lines;
  for (const Earlier& earlier : versions | std::views::values)
    lines.insert(earlier.file.lines.smallest.begin(), earlier.file.lines.smallest.end());
  candidate.hash(set_, set_.store->context().cancel, lengths, std::move(lines));
  std::erase_if(candidate.content.value().prefixes, [&](const auto& prefix) {
    return with_prefix(versions, prefix.first, prefix.second).empty();
  });
}

std::vector<FileMatcher::Earlier> FileMatcher::with_prefix(const EarlierBySize& versions,
                                                           std::int64_t length,
                                                           const Content::Prefix& prefix) const {
  std::vector<Earlier> found;
  for (const EarlierBySize* earlier : {&versions, &overwritten_}) {
    for (auto [at, last] = earlier->equal_range(length); at != last; ++at) {
      if (at->second.content == prefix.digest) found.push_back(at->second);
    }
  }
  return found;
}

// If a file was only touched or has grown, no other file can be its renamed old version.
void FileMatcher::forget_if_kept(const Candidate& candidate) {
  const Content& content = candidate.content.value();
  std::map<std::int64_t, Content::Prefix> kept = content.prefixes;
  kept[content.bytes] = {content.digest};
  for (const auto& [length, prefix] : kept) {
    for (auto [at, last] = overwritten_.equal_range(length); at != last;) {
      const bool is_its_own =
          at->second.file.name == candidate.file.name && at->second.content == prefix.digest;
      if (is_its_own) kept_.insert(prefix.digest);
      at = is_its_own ? overwritten_.erase(at) : std::next(at);
    }
  }
}

// Returns the loaded contents with this start that their file no longer has.
const FileMatcher::EarlierBySize& FileMatcher::vanished_with(std::uint64_t start) {
  const auto [entry, is_first] = vanished_.try_emplace(start);
  if (!is_first) return entry->second;
  for (const std::string& content : ledger_.contents_with_start(start)) {
    if (kept_.contains(content)) continue;
    for (const LoadedFile& held : ledger_.holders_of(content).all()) {
      if (!held.has_moved && presence_of(held, content) != Presence::kThere)
        entry->second.emplace(held.bytes, Earlier{content, held});
    }
  }
  return entry->second;
}

// A file may have grown, and then lost both its name and its inode. If it starts like a vanished
// file, it is read again to see whether it begins with that whole file.
void FileMatcher::add_vanished(Candidate& candidate, EarlierBySize& versions) {
  if (!candidate.content.value().prefixes.empty()) return;
  const std::size_t known = versions.size();
  for (const std::uint64_t start : candidate.content.value().lines.starts) {
    const EarlierBySize& vanished = vanished_with(start);
    versions.insert(vanished.begin(), vanished.lower_bound(candidate.file.bytes));
  }
  if (versions.size() > known) hash_with_prefixes(candidate, versions);
}

std::vector<Match> FileMatcher::match(const std::vector<Candidate*>& candidates) {
  std::vector<EarlierBySize> versions;
  versions.reserve(candidates.size());
  for (const Candidate* candidate : candidates) versions.push_back(earlier_versions(*candidate));
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    hash_with_prefixes(*candidates[i], versions[i]);
    forget_if_kept(*candidates[i]);
  }
  // Certain matches go first, so that no other candidate is matched to the same loaded file.
  std::vector<Match> matches(candidates.size());
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (is_surely_loaded(*candidates[i])) matches[i].kind = Match::Kind::kSame;
  }
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    Candidate& candidate = *candidates[i];
    if (matches[i].kind == Match::Kind::kSame) continue;
    const auto has_name_of = [&](const std::string& each) { return is_renamed(candidate, each); };
    if (is_surely_loaded(candidate) || std::ranges::any_of(contents_of(candidate), has_name_of)) {
      matches[i].kind = Match::Kind::kSame;
    } else {
      add_vanished(candidate, versions[i]);
      matches[i] = match_changed(candidate, versions[i]);
      if (candidate.file.rows != 0) ledger_.holders_of(candidate.now.content).put(candidate.file);
    }
  }
  return matches;
}

// Whether this content was loaded from the same path or inode.
bool FileMatcher::is_surely_loaded(Candidate& candidate) {
  for (const std::string& content : contents_of(candidate)) {
    Holders& holders = ledger_.holders_of(content);
    std::optional<std::size_t> found;
    for (const std::size_t position : holders.like(candidate.file)) {
      const LoadedFile& held = holders.all()[position];
      if (held.sheet == candidate.file.sheet && (!found || held.filter == candidate.file.filter) &&
          (is_one_file(held, candidate.file) || is_one_address(held, candidate.file)))
        found = position;
    }
    if (!found) continue;
    const LoadedFile& held = holders.all()[*found];
    if (!gives_same_columns(held, candidate) &&
        !settles_as_same(candidate, held, "is the same file, but in another partition, as"))
      return false;
    record_as_same(candidate, content, *found);
    return true;
  }
  return false;
}

// Whether the candidate is a compressed copy of a file with this content, or that file moved.
bool FileMatcher::is_renamed(Candidate& candidate, const std::string& content) {
  constexpr std::string_view kLikeness = "has the same content as";
  const LoadedFile& file = candidate.file;
  Holders& holders = ledger_.holders_of(content);
  const auto could_be = [&](const LoadedFile& held) {
    return held.sheet == file.sheet && gives_same_columns(held, candidate);
  };
  for (const std::size_t position : holders.like(file)) {
    const LoadedFile held = holders.all()[position];
    if (!could_be(held) || without_compression(held.name) != without_compression(file.name))
      continue;
    if (presence_of(held, content) != Presence::kGone &&
        !settles_as_same(candidate, held, kLikeness))
      return false;
    record_as_same(candidate, content, position);
    return true;
  }
  const auto [entry, is_first] = missing_.try_emplace(content);
  std::map<std::size_t, Presence>& missing = entry->second;
  for (std::size_t position = 0; is_first && position < holders.all().size(); ++position) {
    const LoadedFile held = holders.all()[position];
    const Presence presence = held.has_moved ? Presence::kThere : presence_of(held, content);
    if (presence != Presence::kThere) missing[position] = presence;
  }
  std::optional<std::size_t> found;
  bool is_sure = false;
  for (const auto& [position, presence] : missing) {
    const LoadedFile& held = holders.all()[position];
    if (held.has_moved || !could_be(held)) continue;
    found = position;
    // A move keeps the modification time, if the store has one.
    is_sure =
        presence == Presence::kGone && (held.modified.empty() || held.modified == file.modified);
    if (is_sure) break;
  }
  if (!found || !(is_sure || settles_as_same(candidate, holders.all()[*found], kLikeness)))
    return false;
  record_as_same(candidate, content, *found);
  if (missing[*found] == Presence::kGone) missing.erase(*found);
  return true;
}

bool FileMatcher::is_earlier_version(const Earlier& earlier, const LoadedFile& file) {
  return is_one_file(earlier.file, file) ||
         (without_compression(earlier.file.name) == without_compression(file.name) &&
          presence_of(earlier.file, earlier.content) == Presence::kGone);
}

// Returns nothing unless the file begins with a whole loaded content.
std::optional<Match> FileMatcher::match_grown(const Candidate& candidate,
                                              const EarlierBySize& versions) {
  const Content& content = candidate.content.value();
  const auto is_it = [&](const Earlier& each) { return is_earlier_version(each, candidate.file); };
  for (const auto& [length, prefix] : content.prefixes | std::views::reverse) {
    const std::vector<Earlier> begun = with_prefix(versions, length, prefix);
    if (begun.empty()) continue;
    const auto sure = std::ranges::find_if(begun, is_it);
    const Earlier& earlier = sure != begun.end() ? *sure : begun.at(0);
    const LoadedFile& held = earlier.file;
    if (sure == begun.end() &&
        (!gives_same_columns(held, candidate) ||
         presence_of(held, earlier.content) == Presence::kThere ||
         !settles_as_same(candidate, held, "begins with the whole content of")))
      continue;
    check_same_rows(candidate, held);
    if (!grows_at_its_end(source_, candidate.listed->entry)) return Match{Match::Kind::kMayOverlap};
    if (!prefix.ends_a_line) return Match{Match::Kind::kContinued};
    if (held.rows < 0 || held.options != candidate.file.options)
      return Match{Match::Kind::kMayOverlap};
    return Match{Match::Kind::kGrown, held.rows, earlier.content};
  }
  return std::nullopt;
}

Match FileMatcher::match_changed(const Candidate& candidate, const EarlierBySize& versions) {
  if (const auto grown = match_grown(candidate, versions)) return *grown;
  const LoadedFile& file = candidate.file;
  const bool can_grow = grows_at_its_end(source_, candidate.listed->entry);
  bool is_rewritten = false;
  for (const Earlier& earlier : versions | std::views::values) {
    if (!is_earlier_version(earlier, file)) continue;
    const LineSketch& old = earlier.file.lines;
    if (!can_grow || old.smallest.empty() || candidate.content.value().lines.mostly_repeat(old))
      return {Match::Kind::kMayOverlap};
    is_rewritten = true;
  }
  if (is_rewritten) return {Match::Kind::kRewritten};
  const bool is_loaded_workbook =
      !can_grow && std::ranges::any_of(contents_.at(candidate.key), [&](const std::string& each) {
        return std::ranges::any_of(ledger_.holders_of(each).all(), [&](const LoadedFile& held) {
          return held.sheet != file.sheet;
        });
      });
  return {is_loaded_workbook ? Match::Kind::kOtherSheet : Match::Kind::kNew};
}

void FileMatcher::record_as_same(Candidate& candidate, const std::string& content,
                                 std::size_t holder) {
  const LoadedFile held = ledger_.holders_of(content).all()[holder];
  check_same_rows(candidate, held);
  if (held.name != candidate.file.name && presence_of(held, content) == Presence::kGone)
    ledger_.holders_of(content).all()[holder].has_moved = true;
  candidate.file.rows = held.rows;
  candidate.file.options = held.options;
  candidate.file.lines = held.lines;
  ledger_.holders_of(candidate.now.content).put(candidate.file);
}

// Whether the file still has that content.
FileMatcher::Presence FileMatcher::presence_of(const LoadedFile& held, const std::string& content) {
  if (listed_.empty()) {
    for (const DataFile& file : source_.listed()) listed_[ledger_name(set_, file)] = &file;
  }
  DataFile file;
  if (const auto listed = listed_.find(held.name); listed != listed_.end()) {
    file = *listed->second;
  } else if (held.name.starts_with('#')) {
    return Presence::kGone;
  } else if (const auto path = path_in_store(set_, held.name)) {
    try {
      const auto entry = set_.store->stat(*path);
      if (!entry || entry->is_folder) return Presence::kGone;
      file = {*entry};
    } catch (const Error& error) {
      if (error.transient() || error.kind() == ErrorKind::kCancelled) throw;
      return Presence::kUnknown;
    }
  } else {
    return Presence::kUnknown;
  }
  Candidate other(set_, file, {});
  const auto seen = ledger_.seen_at(other.key);
  const bool has_it = seen && is_version_of(*seen, file.entry)
                          ? seen->content == content
                          : contains(contents_of(other), content);
  return has_it ? Presence::kThere : Presence::kGone;
}

bool FileMatcher::settles_as_same(const Candidate& candidate, const LoadedFile& held,
                                  std::string_view likeness) const {
  if (set_.equal_files != EqualFiles::kError) return set_.equal_files == EqualFiles::kSkip;
  fail(ErrorKind::kData,
       "{} {} {}, and may be that file or another, so nothing was loaded. Give the source the "
       "option equal_files=skip if they are one file, or equal_files=load if they are two.",
       candidate.url, likeness, name_to_show(held));
}

}  // namespace floodmark::files
