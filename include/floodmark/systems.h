// The systems that floodmark reads and writes, as their connectors declare them. One table may
// allow less, such as a view; a refusal then says so.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "floodmark/write_strategy.h"

namespace floodmark {

// What a run that fails or is killed leaves in a destination.
enum class Atomicity : std::uint8_t {
  kWhole,      // The old state or the new.
  kRows,       // The old rows and mark or the new, but a new table or column may stay.
  kConverges,  // Some of the new rows may show, until the next run completes them.
};

// Whether a read with no filter returns every row, as cdc and scd2 need.
enum class Wholeness : std::uint8_t {
  kAlways,
  kIfVouched,  // Only if the user sets source_is_complete.
  kNever,
};

struct System {
  std::string name;
  std::vector<std::string> schemes;
  Wholeness reads = Wholeness::kAlways;
  std::vector<WriteStrategy> strategies;  // Empty if the system is only a source.
  Atomicity atomicity = Atomicity::kWhole;
};

// These return "whole", "rows" or "converges"; and "always", "if vouched" or "never".
std::string_view to_string(Atomicity atomicity);
std::string_view to_string(Wholeness wholeness);

std::vector<System> systems();

}  // namespace floodmark
