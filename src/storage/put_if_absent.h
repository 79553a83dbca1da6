#pragma once

#include "storage/object_store.h"

namespace floodmark::files {

// Implements put_if_absent() for a store that has no conditional write, but whose listings show
// every finished write. It is safe among its own callers, even if one is killed.
//
// This is Disk Paxos on one disk. Each caller has a ballot file beside `path` with its round and
// its proposal. A caller that writes its proposal, and then sees no later round, has won. A later
// round adopts the latest proposal that it finds, so all winners write the same bytes.
bool put_if_absent_by_listing(ObjectStore& store, const std::string& path, std::string_view bytes);

}  // namespace floodmark::files
