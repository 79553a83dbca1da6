// Gives the events of a change stream to a sink. Those of one cluster time are one transaction.
#pragma once

#include "connectors/mongodb/capture/discoveries.h"
#include "connectors/mongodb/client/operation_time.h"
#include "connectors/mongodb/read/source.h"
#include "contract/change_log.h"

namespace floodmark::mongodb {

// The bookmark of a table whose copy was no instant. A stream replaces it by a position past the
// copy's end.
inline constexpr std::string_view kInexactCopy = "inexact";

struct StreamTerms {
  std::vector<FollowedTable> tables;
  OperationTime start = 0;
  OperationTime cut = 0;  // Where a run that is no stream ends.
  OperationTime now = 0;
  bool has_post_images = false;  // Some table has.
};

std::unique_ptr<ChangeStream> open_stream(const SourceTerms& source, const Context& context,
                                          const StreamTerms& terms,
                                          const std::shared_ptr<Discoveries>& discoveries);

}  // namespace floodmark::mongodb
