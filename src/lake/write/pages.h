// The pages of a table's states are files beside it. A shared table's are retired rather than
// removed, since a restored version needs its own.
#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

std::optional<std::string> read_page(const TableFormat& format, const std::string& name);
// A page that is no longer used goes only if it was written before `unused_before`. Times count
// seconds since 1970.
void write_pages(TableFormat& format, const PageUpdate& pages, std::int64_t unused_before);
void remove_retired_pages(const TableFormat& format, std::int64_t retired_before);

}  // namespace floodmark::lake
