#include "net/curl.h"

#include "base/server_options.h"

namespace floodmark {
namespace {

struct Transfer {
  const std::function<void(std::string_view)>& receive;
  const CancelToken& cancel;
  StallTimer silence;
  std::exception_ptr failure;
};

std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* state) {
  auto& transfer = *static_cast<Transfer*>(state);
  try {
    transfer.receive({bytes, count});
    return count;
  } catch (...) {
    transfer.failure = std::current_exception();
    return CURL_WRITEFUNC_ERROR;
  }
}

int on_progress(void* state, curl_off_t /*to_get*/, curl_off_t got, curl_off_t /*to_send*/,
                curl_off_t sent) {
  auto& transfer = *static_cast<Transfer*>(state);
  return transfer.cancel.cancelled() || transfer.silence.is_too_long(got + sent) ? 1 : 0;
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
  if (const std::string trusted = trusted_authorities(); !trusted.empty())
    set(CURLOPT_CAINFO, trusted.c_str());
}

void Curl::add_header(const std::string& header) {
  headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
  set(CURLOPT_HTTPHEADER, headers_.get());
}

CURLcode Curl::perform(const std::function<void(std::string_view)>& receive, ErrorKind kind,
                       const std::string& failure) {
  Transfer transfer{receive, context_.cancel, StallTimer(context_)};
  set(CURLOPT_WRITEFUNCTION, on_bytes);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_XFERINFOFUNCTION, on_progress);
  set(CURLOPT_XFERINFODATA, &transfer);
  set(CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl_easy_perform(handle_.get());
  set(CURLOPT_NOPROGRESS, 1L);
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  has_answered_ = has_answered_ || code == CURLE_OK || info<long>(CURLINFO_HEADER_SIZE) > 0 ||
                  info<curl_off_t>(CURLINFO_SIZE_DOWNLOAD_T) > 0;
  if (code != CURLE_ABORTED_BY_CALLBACK) return code;
  context_.cancel.throw_if_cancelled();
  fail_stalled(kind, has_answered_, failure + ": " + transfer.silence.complaint() + ".");
}

}  // namespace floodmark
