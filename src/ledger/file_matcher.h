// Tells what a file is to those that were loaded: one of them, perhaps under a new name, one of
// them with more rows, or another.
#pragma once

#include "ledger/content.h"
#include "ledger/file_set.h"
#include "ledger/ledger.h"

namespace floodmark::files {

// A listed file that is not on record as it is now.
struct Candidate {
  enum class Action : std::uint8_t { kLoad, kRecord, kIgnore };

  Candidate(const FileSet& set, const DataFile& listed, SeenFile seen);
  // Reads the file, and fills in what depends on its content. It looks for the prefixes of these
  // lengths, and for these lines.
  void hash(const FileSet& set, const CancelToken& cancel,
            const std::set<std::int64_t>& lengths = {}, std::set<std::uint32_t> lines = {});

  const DataFile* part;
  std::string url;
  std::string key;
  LoadedFile file;
  SeenFile now;
  std::optional<SeenFile> before;
  std::optional<Content> content;
  Action action = Action::kLoad;
  std::int64_t skipped_rows = 0;
  bool may_keep_lines = false;  // Whether a sketch of its lines may go on record.
};

bool is_version_of(const SeenFile& seen, const FileEntry& file);

struct Match {
  // From kGrown on, it is a loaded file that has changed.
  enum class Kind : std::uint8_t {
    kNew,
    kSame,
    kOtherSheet,  // The workbook is a loaded one.
    kGrown,       // It begins with the loaded rows.
    kRewritten,
    kMayOverlap,  // It is rewritten in a way that often keeps the old rows.
    kContinued,   // Its last loaded line has become longer.
  };

  Kind kind = Kind::kNew;
  std::int64_t loaded_rows = 0;
  std::string loaded_content;  // What a file that has grown begins with.
};

class FileMatcher {
 public:
  FileMatcher(const ListedFiles& source, Ledger& ledger);

  // Hashes them, and adds them to their contents' holders. Fails for a doubt that no option
  // settles.
  std::vector<Match> match(const std::vector<Candidate*>& candidates);

 private:
  enum class Presence : std::uint8_t { kThere, kGone, kUnknown };

  // A loaded content, and one of the files that held it.
  struct Earlier {
    std::string content;
    LoadedFile file;
  };
  using EarlierBySize = std::multimap<std::int64_t, Earlier>;

  void add_earlier(EarlierBySize& earlier, const std::string& content, const LoadedFile& like);
  EarlierBySize earlier_selves(const Candidate& candidate);
  void hash_with_prefixes(Candidate& candidate, const EarlierBySize& selves);
  std::vector<Earlier> with_prefix(const EarlierBySize& selves, std::int64_t length,
                                   const Content::Prefix& prefix) const;
  void forget_if_kept(const Candidate& candidate);
  const EarlierBySize& vanished_with(std::uint64_t start);
  void add_vanished(Candidate& candidate, EarlierBySize& selves);
  const Names& contents_of(Candidate& candidate);

  bool is_surely_loaded(Candidate& candidate);
  bool is_renamed(Candidate& candidate, const std::string& content);
  bool is_earlier_self(const Earlier& earlier, const LoadedFile& file);
  std::optional<Match> match_grown(const Candidate& candidate, const EarlierBySize& selves);
  Match match_changed(const Candidate& candidate, const EarlierBySize& selves);
  void take_for(Candidate& candidate, const std::string& content, std::size_t holder);
  Presence presence_of(const LoadedFile& held, const std::string& content);
  bool settles_as_same(const Candidate& candidate, const LoadedFile& held,
                       std::string_view likeness) const;

  const ListedFiles& source_;
  const FileSet& set_;
  Ledger& ledger_;
  EarlierBySize overwritten_;  // What the candidates' paths held before.
  std::map<std::string, const DataFile*>
      listed_;                             // By name in the ledger. Filled when first needed.
  std::map<std::string, Names> contents_;  // By key, the names of a file's content.
  std::set<std::string> kept_;  // Contents that a candidate's path held, and still begins with.
  std::map<std::uint64_t, EarlierBySize> vanished_;  // By their starts.
  // By content, the holders that were not found.
  std::map<std::string, std::map<std::size_t, Presence>> missing_;
};

}  // namespace floodmark::files
