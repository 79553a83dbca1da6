#pragma once

#include "plan/job/request.h"

namespace floodmark {

// Refuses flags that cannot go together, and warns of those that do nothing.
void check_flag_conflicts(const ResolvedRequest& request, const Context& context);

}  // namespace floodmark
