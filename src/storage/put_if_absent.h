#pragma once

#include "storage/object_store.h"

namespace floodmark::files {

// put_if_absent() for a store that has no conditional write, but whose listings show every write
// that has ended. It holds among those who call it, wherever one of them is killed.
//
// This is Disk Paxos on one disk. Each caller has a file beside `path` that says which round it is
// in and what it has proposed. One that writes its proposal, and then sees no later round, has won.
// A later round adopts the latest proposal that it finds, so all winners write the same bytes.
bool put_if_absent_by_listing(ObjectStore& store, const std::string& path, std::string_view bytes);

}  // namespace floodmark::files
