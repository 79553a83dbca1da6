#pragma once

#include "storage/object_store.h"

namespace floodmark::files {

bool is_pattern(std::string_view path);
// The folder that all matches of a pattern are in.
std::string fixed_folder(const std::string& pattern);

// The files that match, in order of their paths. *, ? and [a-z] stay within a name, and ** spans
// folders. No wildcard matches a name that begins with a dot, nor a folder that begins with _,
// where other programs keep their bookkeeping.
std::vector<FileEntry> glob(ObjectStore& store, const std::string& pattern);

// The same for all the files below a folder, whose own name is no pattern.
std::vector<FileEntry> files_in(ObjectStore& store, const std::string& folder);

}  // namespace floodmark::files
