// Compares a file with those already loaded. It may be one of them (perhaps renamed), one of them
// with more rows, or a new file.
#pragma once

#include "ledger/content.h"
#include "ledger/file_set.h"
#include "ledger/ledger.h"

namespace floodmark::files {

// A candidate is a listed file whose current version is not in the ledger.
struct Candidate {
  enum class Action : std::uint8_t { kLoad, kRecord, kIgnore };

  Candidate(const FileSet& set, const DataFile& data_file, SeenFile seen);
  // Reads the file, and fills in the fields that depend on its content. It also hashes the prefixes
  // of these lengths, and looks for these line hashes.
  void hash(const FileSet& set, const CancelToken& cancel,
            const std::set<std::int64_t>& lengths = {}, std::set<std::uint32_t> lines = {});

  const DataFile* listed;
  std::string url;
  std::string key;
  LoadedFile file;
  SeenFile now;
  std::optional<SeenFile> before;
  std::optional<Content> content;
  Action action = Action::kLoad;
  std::int64_t skipped_rows = 0;
  bool may_keep_lines = false;  // Whether the ledger may store its line sketch.
};

bool is_version_of(const SeenFile& seen, const FileEntry& file);

struct Match {
  // From kGrown on, each kind is a loaded file that has changed.
  enum class Kind : std::uint8_t {
    kNew,
    kSame,
    kOtherSheet,  // Another sheet of the workbook was loaded.
    kGrown,       // It begins with the loaded rows.
    kRewritten,
    kMayOverlap,  // It is rewritten in a way that often keeps the old rows.
    kContinued,   // Its last loaded line has become longer.
  };

  Kind kind = Kind::kNew;
  std::int64_t loaded_rows = 0;
  std::string loaded_content;  // A grown file begins with this content.
};

class FileMatcher {
 public:
  FileMatcher(const ListedFiles& source, Ledger& ledger);

  // Hashes the candidates, and adds each to the holders of its content. Fails if a match is in
  // doubt and no option settles it.
  std::vector<Match> match(const std::vector<Candidate*>& candidates);

 private:
  enum class Presence : std::uint8_t { kThere, kGone, kUnknown };

  // Pairs a loaded content's digest with one of the files that held it.
  struct Earlier {
    std::string content;
    LoadedFile file;
  };
  using EarlierBySize = std::multimap<std::int64_t, Earlier>;

  void add_earlier(EarlierBySize& earlier, const std::string& content, const LoadedFile& like);
  EarlierBySize earlier_versions(const Candidate& candidate);
  void hash_with_prefixes(Candidate& candidate, const EarlierBySize& versions);
  std::vector<Earlier> with_prefix(const EarlierBySize& versions, std::int64_t length,
                                   const Content::Prefix& prefix) const;
  void forget_if_kept(const Candidate& candidate);
  const EarlierBySize& vanished_with(std::uint64_t start);
  void add_vanished(Candidate& candidate, EarlierBySize& versions);
  const Names& contents_of(Candidate& candidate);

  bool is_surely_loaded(Candidate& candidate);
  bool is_renamed(Candidate& candidate, const std::string& content);
  bool is_earlier_version(const Earlier& earlier, const LoadedFile& file);
  std::optional<Match> match_grown(const Candidate& candidate, const EarlierBySize& versions);
  Match match_changed(const Candidate& candidate, const EarlierBySize& versions);
  void record_as_same(Candidate& candidate, const std::string& content, std::size_t holder);
  Presence presence_of(const LoadedFile& held, const std::string& content);
  bool settles_as_same(const Candidate& candidate, const LoadedFile& held,
                       std::string_view likeness) const;

  const ListedFiles& source_;
  const FileSet& set_;
  Ledger& ledger_;
  EarlierBySize overwritten_;                      // The candidates' paths held these before.
  std::map<std::string, const DataFile*> listed_;  // The keys are names in the ledger.
  std::map<std::string, Names> contents_;          // Maps a file's key to its content's digests.
  std::set<std::string> kept_;  // Their candidates' paths still begin with these contents.
  std::map<std::uint64_t, EarlierBySize> vanished_;  // Keys come from Lines::starts.
  // Maps a content to its holders that were not found.
  std::map<std::string, std::map<std::size_t, Presence>> missing_;
};

}  // namespace floodmark::files
