#pragma once

#include "connectors/kafka/consumer.h"
#include "contract/source.h"
#include "records/inferred_fields.h"

namespace floodmark::kafka {

std::unique_ptr<Source> open_topic(const Settings& settings, const Context& context,
                                   const Relation& relation,
                                   std::shared_ptr<records::InferredSchemas> schemas);

}  // namespace floodmark::kafka
