#include "files/places/curl.h"

#include "core/server_options.h"

namespace floodmark::files {
namespace {

struct Receiver {
  const std::function<void(std::string_view)>& receive;
  std::exception_ptr failure;
};

std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* state) {
  auto& receiver = *static_cast<Receiver*>(state);
  try {
    receiver.receive({bytes, count});
    return count;
  } catch (...) {
    receiver.failure = std::current_exception();
    return CURL_WRITEFUNC_ERROR;
  }
}

int on_progress(void* cancel, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                curl_off_t /*sent*/) {
  return static_cast<CancelToken*>(cancel)->cancelled() ? 1 : 0;
}

}  // namespace

Curl::Curl(Context context) : context_(std::move(context)) {}

void Curl::begin(const std::string& url) {
  curl_easy_reset(handle_.get());
  headers_.reset();
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_USERAGENT, "floodmark");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 10L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, 120L);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, on_progress);
  set(CURLOPT_XFERINFODATA, &context_.cancel);
  if (const std::string trusted = trusted_authorities(); !trusted.empty())
    set(CURLOPT_CAINFO, trusted.c_str());
}

void Curl::add_header(const std::string& header) {
  headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
  set(CURLOPT_HTTPHEADER, headers_.get());
}

CURLcode Curl::perform(const std::function<void(std::string_view)>& receive) {
  Receiver receiver{receive};
  set(CURLOPT_WRITEFUNCTION, on_bytes);
  set(CURLOPT_WRITEDATA, &receiver);
  const CURLcode code = curl_easy_perform(handle_.get());
  if (receiver.failure) std::rethrow_exception(receiver.failure);
  if (code == CURLE_ABORTED_BY_CALLBACK) context_.cancel.throw_if_cancelled();
  return code;
}

}  // namespace floodmark::files
