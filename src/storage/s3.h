// Signs requests that are made by hand to S3, or to another service of Amazon's.
#pragma once

#include <optional>

#include "net/curl.h"

namespace floodmark::files {

struct AwsKeys {
  std::string id;
  std::string secret;
  std::string token;
};

// Falls back on the environment's region.
std::optional<std::string> aws_region(std::optional<std::string> given);
// Returns a function that finds the keys as the AWS SDK does, and renews them before they expire.
std::function<AwsKeys()> default_aws_keys(const Context& context);
void sign(Curl& curl, const AwsKeys& keys, const std::string& region, const std::string& service);

}  // namespace floodmark::files
