#include "base/secrets.h"

#include "base/text.h"

namespace floodmark {
namespace {

constexpr std::string_view kMask = "***";
constexpr auto kNowhere = std::string::npos;

void mask_user_info(std::string& text) {
  for (auto at = text.find("://"); at != kNowhere; at = text.find("://", at + 1)) {
    const auto start = at + 3;
    const auto word = std::string_view(text).substr(start, text.find(' ', start) - start);
    const auto colon = word.find(':');
    const auto last_at = word.rfind('@');
    if (last_at != kNowhere && colon < last_at) {
      text.replace(start + colon + 1, last_at - colon - 1, kMask);
    }
  }
}

void mask_setting(std::string& text, std::string_view key) {
  for (auto at = lower(text).find(key); at != kNowhere; at = lower(text).find(key, at + 1)) {
    const auto start = at + key.size();
    const bool quoted = start < text.size() && text[start] == '\'';
    const auto end = quoted ? text.find('\'', start + 1) : text.find_first_of("& ", start);
    const auto first = start + (quoted ? 1 : 0);
    text.replace(first, end == kNowhere ? kNowhere : end - first, kMask);
  }
}

}  // namespace

std::string redact(std::string_view text) {
  std::string result(text);
  mask_user_info(result);
  for (const char* key :
       {"password=", "secret_access_key=", "token=", "account_key=", "passphrase=", "sig=",
        "signature=", "pwd=", "secret=", "credential=", "api_key=", "credentials_base64="})
    mask_setting(result, key);
  return result;
}

}  // namespace floodmark
