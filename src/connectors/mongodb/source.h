#pragma once

#include "connectors/mongodb/client.h"
#include "connectors/records/inferred_fields.h"
#include "core/source.h"

namespace floodmark::mongodb {

// `pipeline` is JSON, or empty for a plain collection. Fails if the collection does not exist.
std::unique_ptr<Source> open_source(const Address& address, const Context& context,
                                    Relation relation, const std::string& pipeline,
                                    std::shared_ptr<records::Lessons> lessons);

}  // namespace floodmark::mongodb
