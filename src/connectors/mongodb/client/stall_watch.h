// Opens a libmongoc client's connections, so that no wait on them is endless. The library has only
// a fixed timeout, which would cut off a long command.
#pragma once

#include <mongoc/mongoc.h>

#include <functional>
#include <utility>

#include "floodmark/context.h"

namespace floodmark::mongodb {

class StallWatch {
 public:
  // `is_busy` is called whenever the server has been silent for the stall timeout. It must not
  // throw. The context must outlive this.
  StallWatch(const Context& context, std::function<bool()> is_busy)
      : context_(context), is_busy_(std::move(is_busy)) {}
  StallWatch(const StallWatch&) = delete;
  StallWatch& operator=(const StallWatch&) = delete;

  // Call before the client's first command. This must outlive the client.
  void attach(mongoc_client_t* client);

  // Waits until the socket has one of these poll() events. Returns false after a stall, after a
  // cancellation, or once `timeout_ms` have passed, if that is positive.
  bool wait_for(mongoc_stream_t* socket, int events, std::int32_t timeout_ms);
  // Whether a wait has ended in a stall since the last call.
  bool take_stall() { return std::exchange(stalled_, false); }

 private:
  static mongoc_stream_t* open_stream(const mongoc_uri_t* uri, const mongoc_host_list_t* host,
                                      void* watch, bson_error_t* error);

  const Context& context_;
  std::function<bool()> is_busy_;
  bool stalled_ = false;
  bool has_connected_ = false;
};

}  // namespace floodmark::mongodb
