// What a source's latest runs did to a table, and what they put in its columns. It is stored as
// JSON beside the checkpoint, and outlives it; docs/incremental.md describes the format.
#pragma once

#include <map>

#include "contract/destination.h"
#include "contract/source.h"
#include "floodmark/history.h"

namespace floodmark {

// How a column that floodmark created from a file or from records came by its type.
enum class TypedBy : std::uint8_t {
  kValues,
  kNothing,  // It has had no value yet.
  kJson,     // Values of several kinds. Some destinations store their JSON as text.
  kOther,    // By --columns, a mask or values such as 1,000; or before this was recorded.
};

struct RunLog {
  using Masks =
      std::map<std::string, std::string>;  // A Mask's signature, by the destination's column.
  // The source's column, by the destination's that holds its values. Empty for an expression.
  using Origins = std::map<std::string, std::string>;

  Masks masks;
  Origins origins;
  ColumnIds column_ids;                     // The source's.
  Names excluded;                           // The source's columns that were left out by name.
  std::map<std::string, TypedBy> typed_by;  // By the destination's column, for all its sources.
  std::vector<PastRun> runs;                // Newest last, without their table and source.

  // Each commit of a stepped run takes the place of the one before. Old runs are dropped.
  void record(const PastRun& run);
  // Keeps only those whose cursor is one of these columns.
  void forget_windows(const Names& kept);

  // An empty text is an empty log. Throws Error for a damaged or later format.
  static RunLog parse(const std::string& json);
  std::string json() const;
};

// That of the source that loaded the table last. Empty if no run is on record.
std::optional<RunLog> latest_log(const TableState& target);
RunLog log_of(const TableState& target, const std::string& source);

}  // namespace floodmark
