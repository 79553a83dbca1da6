#pragma once

#include "connectors/mongodb/capture/discoveries.h"
#include "connectors/mongodb/read/source.h"
#include "contract/change_log.h"

namespace floodmark::mongodb {

std::unique_ptr<ChangeLog> open_change_log(SourceTerms terms, const Context& context,
                                           LogOptions options,
                                           std::shared_ptr<Discoveries> discoveries);

}  // namespace floodmark::mongodb
