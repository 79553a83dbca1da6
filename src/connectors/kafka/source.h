#pragma once

#include "connectors/kafka/consumer.h"
#include "connectors/records/inferred_fields.h"
#include "core/source.h"

namespace floodmark::kafka {

std::unique_ptr<Source> open_topic(const Settings& settings, const Context& context,
                                   const Relation& relation,
                                   std::shared_ptr<records::Lessons> lessons);

}  // namespace floodmark::kafka
