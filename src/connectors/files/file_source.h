#pragma once

#include "contract/source.h"
#include "ledger/file_set.h"

namespace floodmark::files {

// Reads files that other programs wrote, and unites their columns by name. Fails if there is none.
std::unique_ptr<Source> open_file_source(const FileSet& set);
// Reads the latest version of a folder that floodmark wrote.
std::unique_ptr<Source> open_folder_source(FileSet set);

}  // namespace floodmark::files
