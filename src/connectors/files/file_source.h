#pragma once

#include "lake/data_files_source.h"
#include "ledger/file_set.h"

namespace floodmark::files {

// What the sources of plain files and of floodmark's own folders share.
class ListedSource : public lake::DataFilesSource, public ListedFiles {
 public:
  ListedSource(FileSet set, std::vector<DataFile> all, std::string location);

  ListedFiles* listed_files() override { return this; }
  const FileSet& set() const override { return set_; }
  const std::vector<DataFile>& listed() const override { return all_; }
  void choose(std::vector<DataFile> parts) override;
  bool is_exhausted() const override { return parts_.empty(); }
  const std::map<std::string, std::int64_t>& counted_rows() const override { return counted_rows_; }

 protected:
  std::size_t file_count() const override { return parts_.size(); }
  virtual void forget_columns() {}

  FileSet set_;
  std::vector<DataFile> all_;
  std::vector<DataFile> parts_;
  std::map<std::string, std::int64_t> counted_rows_;
};

// Other programs' files, with their columns united by name. Fails if there is none.
std::unique_ptr<Source> open_file_source(const FileSet& set);

}  // namespace floodmark::files
