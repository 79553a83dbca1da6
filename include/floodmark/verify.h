// Compares a source with what was loaded from it, value by value, in bounded memory. It changes
// nothing. In a table with scd2 history, only current versions count. With no key, the rows are
// compared as multisets.
#pragma once

#include "floodmark/context.h"
#include "floodmark/error.h"
#include "floodmark/request.h"

namespace floodmark {

struct RowDifference {
  enum class Kind : std::uint8_t { kMissing, kExtra, kDifferent };
  // Pairs of a destination column name and its text, which may be truncated. nullopt is NULL.
  using Cells = std::vector<std::pair<std::string, std::optional<std::string>>>;

  Kind kind = Kind::kMissing;
  Cells key;
  Cells source;       // The row that is missing, or its columns that differ.
  Cells destination;  // The row that is extra, or its columns that differ.
};

struct VerifyReport {
  std::int64_t source_rows = 0;
  std::int64_t destination_rows = 0;
  std::int64_t missing = 0;  // In the source only.
  std::int64_t extra = 0;    // In the destination only.
  std::int64_t different = 0;
  std::map<std::string, std::int64_t> differing_columns;  // Counts the differing rows by column.
  std::vector<std::string> missing_columns;
  std::vector<RowDifference> samples;

  bool equal() const { return missing + extra + different == 0 && missing_columns.empty(); }
};

struct VerifyRequest : Transfer {
  std::int64_t samples = 5;  // How many rows to show of each kind of difference.
};

VerifyReport verify(const VerifyRequest& request, const Context& context = {});

}  // namespace floodmark
