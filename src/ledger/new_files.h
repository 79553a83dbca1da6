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
  std::string filter;               // What chooses among a file's rows. Empty if all are loaded.
  std::string settings;             // What else shapes them.
  bool filter_is_volatile = false;  // It may choose other rows in each run.
  bool has_limit = false;
  bool hides_values = false;  // A hash of one line would let them be guessed.
};

class NewFiles {
 public:
  // Fails where it cannot tell whether a file is loaded. The source must outlive it.
  NewFiles(const ListedFiles& source, LoadRules rules, LedgerRoot root, ReadPage read);
  NewFiles(const NewFiles&) = delete;
  NewFiles& operator=(const NewFiles&) = delete;
  ~NewFiles() { is_abandoned_.cancel(); }

  std::vector<DataFile> parts() const;
  // Why their rows may be in the table already, and the way out. Empty if nothing suggests it.
  const std::string& suspicion() const { return suspicion_; }
  // Hashes, while the load runs, the files whose content the choice did not need.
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
  Ledger::Listing listing_;  // Those that are on record, or will be.
  std::vector<Candidate> candidates_;
  std::string resettled_;  // A file that was loaded with other settings.
  std::string suspicion_;
  CancelToken is_abandoned_;
  std::future<void> hashing_;  // Last, so that it ends before what it uses is destroyed.
};

}  // namespace floodmark::files
