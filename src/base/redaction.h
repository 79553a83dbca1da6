// A run that masks columns shows no value of any column in its errors and warnings, since the code
// that finds a bad value does not know whether it is secret. So a message of floodmark's own must
// put every value of a row in single quotes.
#pragma once

#include "base/failure.h"
#include "base/text.h"
#include "floodmark/context.h"

namespace floodmark {

// These remove row values from an error, a message, or a context's warnings.
Error without_values(const Error& error);
std::string without_values(std::string message);
Context without_values(Context context);

// An excluded field is read with its document, and so is as secret as a masked value.
template <typename Request>
bool hides_values(const Request& request) {
  return !request.mask.empty() ||
         std::ranges::any_of(request.sql_exclude_columns, [](const std::string& name) {
           return contains(name, ".") || contains(name, "__");
         });
}

template <typename Call>
auto with_redacted_errors(bool masks, Call call) {
  try {
    return call();
  } catch (const BadRow& bad) {
    if (!masks) throw;
    throw bad.without_value();
  } catch (const Error& error) {
    // A transient subclass reports a connection failure, and callers catch it by its type.
    const bool is_subclass = error.transient() && typeid(error) != typeid(Error);
    if (!masks || is_subclass || error.kind() == ErrorKind::kCancelled) throw;
    throw without_values(error);
  }
}

}  // namespace floodmark
