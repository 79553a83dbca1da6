// Each row in PostgreSQL names the transaction that wrote it, in its column xmin. That shows which
// rows of a source are new, and whether anybody else has written to a destination.
#pragma once

#include "connectors/postgres/client/session.h"

namespace floodmark::postgres {

// The results must not outlive the session.
std::unique_ptr<RowVersions> row_versions_of(Session& session, const TableName& table);
std::unique_ptr<EditCheck> edit_check_of(Session& session, const TableName& table);

}  // namespace floodmark::postgres
