#pragma once

#include "connectors/delta/log.h"
#include "lake/table_format.h"

namespace floodmark::delta {

// Returns the rules of a table that has this metadata: its constraints and generated columns, and
// what Delta Lake's types can hold. `zone` is the one in which expressions take a time's date.
std::unique_ptr<lake::RowRules> rules_of(const lake::TableFormat& format, const Json& metadata,
                                         const lake::Snapshot& table, const Schema& loaded,
                                         const std::string& zone);

}  // namespace floodmark::delta
