#pragma once

#include <curl/curl.h>

#include <functional>
#include <memory>
#include <string>

#include "floodmark/context.h"

namespace floodmark::files {

// One libcurl handle, which keeps its connection between requests.
class Curl {
 public:
  explicit Curl(Context context);

  CURL* handle() const { return handle_.get(); }
  // Forgets the last request's settings.
  void begin(const std::string& url);
  template <typename T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(handle_.get(), option, value);
  }
  void add_header(const std::string& header);
  // `receive` takes the body piece by piece, and may throw. Throws if the run is cancelled.
  CURLcode perform(const std::function<void(std::string_view)>& receive);

  template <typename T>
  T info(CURLINFO what) const {
    T value{};
    curl_easy_getinfo(handle_.get(), what, &value);
    return value;
  }

 private:
  Context context_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
};

}  // namespace floodmark::files
