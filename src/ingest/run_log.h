// What a source's latest runs did to a table, and the masks that its rows have. It is stored as
// JSON beside the checkpoint, and outlives it; docs/incremental.md describes the format.
#pragma once

#include <map>

#include "floodmark/history.h"

namespace floodmark {

struct RunLog {
  using Masks =
      std::map<std::string, std::string>;  // A Mask's signature, by the destination's column.

  Masks masks;
  std::vector<PastRun> runs;  // Newest last, without their table and source.

  // Each commit of a stepped run takes the place of the one before. Old runs are dropped.
  void record(const PastRun& run);

  // An empty text is an empty log. Throws Error for a damaged or later format.
  static RunLog parse(const std::string& json);
  std::string json() const;
};

}  // namespace floodmark
