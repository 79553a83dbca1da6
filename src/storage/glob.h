#pragma once

#include "storage/object_store.h"

namespace floodmark::files {

bool is_pattern(std::string_view path);
// Returns the folder that holds every match of a pattern.
std::string fixed_folder(const std::string& pattern);

// Lists the matching files in path order. *, ? and [a-z] stay within a name, and ** spans folders.
// No wildcard matches a name that begins with a dot, nor a folder that begins with _, where other
// programs keep their bookkeeping.
std::vector<FileEntry> glob(ObjectStore& store, const std::string& pattern);

// Works like glob() on folder/**, but takes the folder's own name literally.
std::vector<FileEntry> files_in(ObjectStore& store, const std::string& folder);

}  // namespace floodmark::files
