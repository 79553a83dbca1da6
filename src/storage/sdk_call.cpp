#include "storage/sdk_call.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <poll.h>

#include <fmt/format.h>
#include "base/server_options.h"
#include "base/text.h"

namespace floodmark::files {
namespace {

thread_local SdkCall* innermost_call = nullptr;  // NOLINT(*-avoid-non-const-global-variables)

template <typename Function>
Function* from_libcurl(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// An SDK keeps its handles after the call, so this takes no pointer to it.
int on_sdk_progress(void* /*unused*/, curl_off_t /*to_get*/, curl_off_t got, curl_off_t /*to_send*/,
                    curl_off_t sent) {
  SdkCall* call = SdkCall::current();
  return call != nullptr && call->must_stop(got + sent) ? 1 : 0;
}

void apply_settings(CURL* handle) {
  SdkCall* call = SdkCall::current();
  if (call == nullptr) return;
  call->silence().restart();
  const char* url = nullptr;
  curl_easy_getinfo(handle, CURLINFO_EFFECTIVE_URL, &url);
  if (const std::string changed = call->begin_request(url != nullptr ? url : ""); !changed.empty())
    curl_easy_setopt(handle, CURLOPT_URL, changed.c_str());
  if (const std::string trusted = trusted_authorities(); !trusted.empty())
    curl_easy_setopt(handle, CURLOPT_CAINFO, trusted.c_str());
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, 10L);
  // The SDK's own limit must not end the wait sooner.
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, call->silence().whole_seconds() + 1);
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_sdk_progress);
}

void note_request(CURL* handle) {
  SdkCall* call = SdkCall::current();
  if (call == nullptr) return;
  const char* method = nullptr;
  const char* url = nullptr;
  curl_easy_getinfo(handle, CURLINFO_EFFECTIVE_METHOD, &method);
  curl_easy_getinfo(handle, CURLINFO_EFFECTIVE_URL, &url);
  if (method != nullptr && url != nullptr) call->note_request(method, url);
}

// Azure's SDK only connects through libcurl, and then sends and receives by itself.
template <typename Attempt>
CURLcode await_socket(CURL* handle, short event, const Attempt& attempt) {
  constexpr int kPollMilliseconds = 100;
  SdkCall* call = SdkCall::current();
  CURLcode code = attempt();
  if (call == nullptr) return code;
  for (call->silence().restart(); code == CURLE_AGAIN; code = attempt()) {
    if (call->must_stop(0)) return CURLE_OPERATION_TIMEDOUT;
    pollfd socket{.fd = CURL_SOCKET_BAD, .events = event};
    curl_easy_getinfo(handle, CURLINFO_ACTIVESOCKET, &socket.fd);
    poll(&socket, 1, kPollMilliseconds);
  }
  return code;
}

}  // namespace

SdkCall::SdkCall(const Context& context, int most_stalls)
    : context_(context),
      silence_(context),
      most_stalls_(most_stalls),
      outer_(std::exchange(innermost_call, this)) {}

SdkCall::~SdkCall() { innermost_call = outer_; }

SdkCall* SdkCall::current() { return innermost_call; }

bool SdkCall::must_stop(std::int64_t moved) {
  if (!may_try_again()) return true;
  if (!silence_.is_too_long(moved)) return false;
  ++stalls_;
  silence_.restart();
  return true;
}

std::string SdkCall::begin_request(std::string_view url) {
  has_seen_requests_ = true;
  if (upload_parameter_.empty() || !contains(url, "uploadType=") || contains(url, "upload_id="))
    return "";
  return fmt::format("{}&{}", url, upload_parameter_);
}

void SdkCall::note_request(std::string_view method, std::string_view url) {
  if (method == "HEAD" && head_url_.empty()) head_url_ = url;
}

}  // namespace floodmark::files

using floodmark::files::apply_settings;
using floodmark::files::await_socket;
using floodmark::files::from_libcurl;
using floodmark::files::note_request;

CURLcode curl_easy_perform(CURL* curl) {
  static auto* const own = from_libcurl<decltype(curl_easy_perform)>("curl_easy_perform");
  apply_settings(curl);
  const CURLcode code = own(curl);
  note_request(curl);
  return code;
}

CURLMcode curl_multi_add_handle(CURLM* multi_handle, CURL* curl_handle) {
  static auto* const own = from_libcurl<decltype(curl_multi_add_handle)>("curl_multi_add_handle");
  apply_settings(curl_handle);
  return own(multi_handle, curl_handle);
}

CURLcode curl_easy_recv(CURL* curl, void* buffer, size_t buflen, size_t* n) {
  static auto* const own = from_libcurl<decltype(curl_easy_recv)>("curl_easy_recv");
  return await_socket(curl, POLLIN, [&] { return own(curl, buffer, buflen, n); });
}

CURLcode curl_easy_send(CURL* curl, const void* buffer, size_t buflen, size_t* n) {
  static auto* const own = from_libcurl<decltype(curl_easy_send)>("curl_easy_send");
  return await_socket(curl, POLLOUT, [&] { return own(curl, buffer, buflen, n); });
}
