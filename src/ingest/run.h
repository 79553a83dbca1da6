// One attempt at a request, on connections of its own.
#pragma once

#include "core/connector.h"
#include "floodmark/ingest.h"

namespace floodmark {

class Cluster;

// A commit that was sent. If its reply is lost, its load id in the state tells whether it landed.
struct SentCommit {
  std::string load_id;
  IngestReport report;  // As it will be if it did.
  bool is_last = true;
};

// What outlives a failed attempt.
struct Progress {
  IngestReport report;
  std::optional<SentCommit> unconfirmed;
};

void run_once(const IngestRequest& request, Connector& source, Connector& destination,
              Progress& progress, Cluster* cluster);

// ingest(), from this source if it is not null, and with its rows staged by the cluster if there is
// one.
IngestReport ingest_from(std::shared_ptr<Connector> source, IngestRequest request,
                         const Context& context, Cluster* cluster);

}  // namespace floodmark
