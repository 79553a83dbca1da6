#pragma once

#include <atomic>
#include "connectors/mongodb/client/client.h"
#include "contract/source.h"
#include "records/inferred_fields.h"

namespace floodmark::mongodb {

// What the sources of one connector share.
struct SourceTerms {
  Address address;
  bool reads_log = false;
  std::shared_ptr<records::InferredSchemas> schemas =
      std::make_shared<records::InferredSchemas>(reads_log);
  // Set once a read in a snapshot has taken longer than the server keeps one.
  std::shared_ptr<std::atomic<bool>> has_outlasted_snapshot =
      std::make_shared<std::atomic<bool>>(false);
};

// `pipeline` is JSON, or empty for a plain collection. Fails if the collection does not exist.
std::unique_ptr<Source> open_source(const SourceTerms& terms, const Context& context,
                                    Relation relation, const std::string& pipeline);

}  // namespace floodmark::mongodb
