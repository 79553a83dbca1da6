#pragma once

#include <string>
#include <string_view>

namespace floodmark {

// Masks the password of every URI and each secret setting, such as `password=`, in the text. No
// message is meant to hold a URI; this catches one typed in the wrong place, which an error would
// then repeat.
std::string redact(std::string_view text);

}  // namespace floodmark
