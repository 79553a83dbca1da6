// What SIGINT, SIGTERM and SIGHUP do to the command.
#pragma once

#include "floodmark/context.h"

namespace floodmark::cli {

// A signal cancels the token, and ends the process within three seconds. Call this before any
// thread starts.
void cancel_on_signal(const CancelToken& cancel);
// From now on, the first signal cancels only this token. The run is cancelled by a second signal,
// or if it has not ended in time.
void stop_on_signal(const CancelToken& stop);

}  // namespace floodmark::cli
