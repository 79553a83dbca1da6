// Tests make a load fail at these points, through Context::on_failure_point.
#pragma once

#include <array>

#include "floodmark/context.h"

namespace floodmark {

enum class FailurePoint : std::uint8_t {
  kAfterLock,     // The table is locked, and its state is read.
  kAfterWrite,    // The rows are staged.
  kAfterApply,    // The strategy is applied, but not committed.
  kBeforeCommit,  // The state is written. The next step makes the rows visible.
  kAfterCommit,   // The rows are visible. The destination has yet to clean up and reply.
};

inline void reach(FailurePoint point, const Context& context) {
  constexpr std::array kNames = {"after-lock", "after-write", "after-apply", "before-commit",
                                 "after-commit"};
  if (context.on_failure_point)
    context.on_failure_point(kNames.at(static_cast<std::size_t>(point)));
}

}  // namespace floodmark
