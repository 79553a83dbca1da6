#pragma once

#include <curl/curl.h>

#include <functional>
#include <memory>
#include <string>

#include "net/stall_timer.h"

namespace floodmark {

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
  // Call this if the server has answered on another connection.
  void expect_answer() { has_answered_ = true; }
  // `receive` takes the body piece by piece, and may throw. Throws if the run is cancelled, or if
  // the server falls silent: that error is of `kind`, and begins with `failure`.
  CURLcode perform(const std::function<void(std::string_view)>& receive, ErrorKind kind,
                   const std::string& failure);

  template <typename T>
  T info(CURLINFO what) const {
    T value{};
    curl_easy_getinfo(handle_.get(), what, &value);
    return value;
  }

 private:
  Context context_;
  bool has_answered_ = false;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
};

}  // namespace floodmark
