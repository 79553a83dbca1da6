// Tells which of a source's files are still to be loaded, and records them once they are.
//
//   NewFiles files(source, rules, root, read_page);
//   source.choose(files.parts());     // Then the load reads them.
//   StatePages pages = files.save();  // To be stored with files.root().
#pragma once

#include <future>

#include "ledger/file_matcher.h"

namespace floodmark::files {

struct LoadRules {
  enum class Mode : std::uint8_t {
    kEachContentOnce,  // No strategy was named.
    kEachFileOnce,     // --filesystem-incremental.
    kEveryFile,        // append was named.
  };

  Mode mode = Mode::kEachContentOnce;
  std::string filter;               // Describes the row filter, or is empty.
  std::string settings;             // Describes the other settings that shape the rows.
  bool filter_is_volatile = false;  // The filter may choose other rows in each run.
  bool has_limit = false;
  bool hides_values = false;  // If set, a line's hash would let hidden values be guessed.
};

class NewFiles {
 public:
  // Fails where it cannot tell whether a file is loaded. The source must outlive it.
  NewFiles(const ListedFiles& source, LoadRules rules, LedgerRoot root, ReadPage read);
  NewFiles(const NewFiles&) = delete;
  NewFiles& operator=(const NewFiles&) = delete;
  ~NewFiles() { is_abandoned_.cancel(); }

  std::vector<DataFile> parts() const;
  // Says why the files' rows may be in the table already, and the way out; or returns "".
  const std::string& suspicion() const { return suspicion_; }
  // Hashes the files that are not yet hashed, in the background while the load runs.
  void begin_hashing();
  // Call after the read, or in place of one if the source is exhausted. Returns the new pages that
  // root() names.
  StatePages save();
  LedgerRoot& root() { return ledger_.root(); }

 private:
  void find_candidates();
  bool is_unchanged(Candidate& candidate);
  void choose();
  std::vector<Candidate*> candidates_to_match();
  void choose_rows(Candidate& candidate, const Match& match);
  bool loads_again(const Candidate& candidate) const;
  void hash_the_rest();
  void ignore_unread();

  const ListedFiles& source_;
  const FileSet& set_;
  LoadRules rules_;
  Ledger ledger_;
  Ledger::Listing listing_;  // These files are in the ledger, or will be.
  std::vector<Candidate> candidates_;
  std::string other_settings_;  // Names a file that was loaded with other settings.
  std::string suspicion_;
  CancelToken is_abandoned_;
  std::future<void> hashing_;  // This is last, so that it ends before what it uses is destroyed.
};

}  // namespace floodmark::files
