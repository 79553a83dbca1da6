// Finds the files that a path, a folder or a pattern names.
#pragma once

#include "ledger/file_set.h"

namespace floodmark::files {

// Fails if there is none.
std::vector<DataFile> find_data_files(const FileSet& set);
// Fails, as transient, if the file is no longer as it was listed.
void check_is_unchanged(ObjectStore& store, const FileEntry& file);

// Returns a file's URL with its sheet. A web address's query may be a secret, so it is given as a
// digest.
std::string identity_of(const FileSet& set, const std::string& path);
// Works like identity_of(), but leaves out the sheet and the query's signature.
std::string unsigned_url(const FileSet& set, const std::string& path);
// Returns "" unless the file is a workbook, and a sheet is named.
std::string sheet_of(const FileSet& set, const std::string& path);
// Returns the path of the file with that unsigned URL, if the set's store can look for it.
std::optional<std::string> path_in_store(const FileSet& set, const std::string& url);

}  // namespace floodmark::files
