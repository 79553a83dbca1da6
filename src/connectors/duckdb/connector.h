#pragma once

#include "core/connector.h"
#include "core/uri.h"
#include "floodmark/error.h"
#include "sql/connection.h"

namespace floodmark::duckdb {

System system();
std::shared_ptr<Connector> make_connector(const Uri& uri, const Context& context);

// A new database that lasts as long as the connection, and spills to a temporary folder.
std::unique_ptr<SqlConnection> open_scratch(const Context& context, ErrorKind kind);

}  // namespace floodmark::duckdb
