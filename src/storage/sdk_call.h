#pragma once

#include "net/stall_timer.h"

namespace floodmark::files {

// Marks a call into a cloud SDK. While it lives, the SDK's requests on this thread trust the
// system's authorities, end after Context::stall_timeout of silence, and stop when the run is
// cancelled.
//
// Arrow passes no such settings to the SDKs of Google and Azure, and the SDKs make requests of
// their own for credentials. But all of them use libcurl. So floodmark defines the libcurl
// functions that start or await a transfer, and these apply the settings before they call libcurl's
// own. Outside an SdkCall they change nothing.
class SdkCall {
 public:
  // The SDK may try again after a stall, until there have been `most_stalls`.
  SdkCall(const Context& context, int most_stalls);
  SdkCall(const SdkCall&) = delete;
  SdkCall& operator=(const SdkCall&) = delete;
  ~SdkCall();

  // Returns null if this thread is not in a call.
  static SdkCall* current();

  int stalls() const { return stalls_; }
  bool may_try_again() const { return stalls_ < most_stalls_ && !context_.cancel.cancelled(); }
  StallTimer& silence() { return silence_; }
  // Whether a transfer that has moved this many bytes must end now. It counts the stall.
  bool must_stop(std::int64_t moved);

  // Returns the URL of the SDK's first HEAD request, or "".
  const std::string& head_url() const { return head_url_; }
  void note_request(std::string_view method, std::string_view url);

  // Has a parameter added to the URL of each request that starts an upload to Google's store.
  void add_to_upload(std::string parameter) { upload_parameter_ = std::move(parameter); }

  // Takes the URL of a request that is about to start. Returns the one to use instead, or "".
  std::string begin_request(std::string_view url);
  // This stays false in a program that loaded libcurl before floodmark.
  bool has_seen_requests() const { return has_seen_requests_; }

 private:
  const Context& context_;
  StallTimer silence_;
  int most_stalls_;
  int stalls_ = 0;
  std::string head_url_;
  std::string upload_parameter_;
  bool has_seen_requests_ = false;
  SdkCall* outer_;
};

}  // namespace floodmark::files
