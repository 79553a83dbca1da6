// Makes columns of the fields that --select, --primary-key and --flatten reach. The documents in a
// JSON column decide which fields there are, and their types.
#pragma once

#include "plan/job/paths.h"

namespace floodmark {

// Reads the documents that a route's column has at these steps, until `visit` returns false.
void read_documents(Source& source, const std::vector<Query>& queries, const std::string& item,
                    const ColumnRoute& route, const StructSteps& steps, const Context& context,
                    const std::function<bool(const JsonValue&)>& visit);

// Call it when the selection has its routes and origins, and the routes of select items have their
// paths. It adds the other routes, and gives every field its type.
void add_field_columns(Selection& selection, const Transfer& transfer, Source& source,
                       const KnownDocuments& known, const Context& context);

}  // namespace floodmark
