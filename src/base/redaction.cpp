#include "base/redaction.h"

#include "base/text.h"
#include "base/unreachable.h"

namespace floodmark {
namespace {

constexpr std::string_view kWithheld = " [the rest is withheld, since it may show a masked value]";

// Servers quote values in many ways, so the message is cut wherever a value could begin.
std::string until_any_value(const std::string& message) {
  for (std::size_t at = 1; at + 1 < message.size(); ++at) {
    const char next = message[at + 1];
    const bool opens = contains("'\"`([{", std::string_view(&next, 1));
    if (message[at] == ' ' && (opens || is_digit(next) || next == '-'))
      return message.substr(0, at).append(kWithheld);
  }
  return message;
}

// A folder named column=value gives its files that column, which may be masked.
std::string without_partition_values(std::string message) {
  for (auto at = message.find('='); at != std::string::npos; at = message.find('=', at + 1)) {
    const auto start = message.rfind('/', at);
    const auto end = message.find('/', at);
    if (start != std::string::npos && end != std::string::npos)
      message.replace(at + 1, end - at - 1, "***");
  }
  return message;
}

}  // namespace

// Redacts up to the last quote, since a value may hold quotes of its own.
std::string without_values(std::string message) {
  message = without_partition_values(std::move(message));
  for (auto at = message.find('\''); at != std::string::npos; at = message.find('\'', at + 1)) {
    if (at > 0 && is_word_char(message[at - 1])) continue;
    const auto last = message.rfind('\'');
    return message.replace(at, last > at ? last + 1 - at : std::string::npos, "'***'");
  }
  return message;
}

Error without_values(const Error& error) {
  const bool is_from_server = error.kind() == ErrorKind::kSource && !is_about_connecting(error);
  return {error.kind(),
          is_from_server ? until_any_value(without_partition_values(error.what()))
                         : without_values(std::string(error.what())),
          error.transient() ? Persistence::kTransient : Persistence::kPermanent};
}

Context without_values(Context context) {
  context.on_warning = [original = context](const std::string& message) {
    original.warn(without_values(message));
  };
  return context;
}

}  // namespace floodmark
