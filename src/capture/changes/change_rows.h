// Turns a table's spooled changes into the rows of a load.
#pragma once

#include "capture/changes/flush.h"
#include "plan/job/plan.h"

namespace floodmark {

// A column that follows the source's. The first six are stored, under the names in docs/capture.md.
enum class Extra : std::uint8_t {
  kIsDeleted,
  kPosition,
  kSyncedAt,
  kOperation,
  kSequence,
  kCommittedAt,
  kUnsent,
  kCommitTime,
  kCommit,
  kDeletesKey,
};

Column column_for(Extra extra);
// Returns the columns that the strategy adds to the table.
std::vector<Extra> stored_extras(WriteStrategy strategy);
// The stored times have milliseconds, which every destination can hold.
std::string stamp_text(std::int64_t micros);

// The rows have the loaded columns, then the `stored` extras, then a base key if any change is
// partial, then the other extras.
struct ChangeColumns {
  std::vector<std::size_t> key;
  std::vector<Extra> stored;
  std::vector<Extra> helpers;
};

// `decoder` takes the loaded columns and the base key. `sequence` is that of the change before the
// first.
std::unique_ptr<BatchStream> change_rows(const TableChanges& changes, const ChangeColumns& columns,
                                         std::unique_ptr<CellDecoder> decoder,
                                         const WireSchema& layout, std::int64_t sequence);

}  // namespace floodmark
