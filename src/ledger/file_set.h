// Describes a source's files, and what a run may ask of the Source that reads them.
#pragma once

#include "formats/data_file.h"

namespace floodmark::files {

// Says what to do with a file that has changed since it was loaded.
enum class ChangedFiles : std::uint8_t { kError, kSkip, kLoad };
// Says what to do with a file that has a loaded file's bytes, and may or may not be that file.
enum class EqualFiles : std::uint8_t { kError, kSkip, kLoad };

struct FileSet {
  std::shared_ptr<ObjectStore> store;
  Address address;  // Its path is a file, a folder or a pattern.
  ReadOptions options;
  std::map<std::string, Type> types;  // These are Relation::types.
  std::string options_as_given;       // These are the read options, as typed.
  std::optional<ChangedFiles> changed_files;
  EqualFiles equal_files = EqualFiles::kError;
  bool keeps_ledger = true;
  bool is_table = false;          // The files are those of a folder that floodmark wrote.
  bool rejects_bad_rows = false;  // As in Relation.
};

// A Source has this role if its rows come from files that can be loaded one by one.
class ListedFiles {
 public:
  virtual ~ListedFiles() = default;

  virtual const FileSet& set() const = 0;
  virtual const std::vector<DataFile>& listed() const = 0;
  virtual bool includes(const std::string& /*url*/) const { return false; }
  // Reads only these from now on, which may change its columns.
  virtual void choose(std::vector<DataFile> files) = 0;
  // Whether the chosen files have nothing to read, not even a column.
  virtual bool is_exhausted() const = 0;
  // Maps the path of each file that was read to its end to its row count.
  virtual const std::map<std::string, std::int64_t>& counted_rows() const = 0;
};

}  // namespace floodmark::files
