#pragma once

#include "connectors/mongodb/client/client.h"
#include "contract/source.h"
#include "records/inferred_fields.h"

namespace floodmark::mongodb {

// `pipeline` is JSON, or empty for a plain collection. Fails if the collection does not exist.
std::unique_ptr<Source> open_source(const Address& address, const Context& context,
                                    Relation relation, const std::string& pipeline,
                                    std::shared_ptr<records::InferredSchemas> schemas);

}  // namespace floodmark::mongodb
