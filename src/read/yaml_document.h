#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

namespace floodmark {

// The text's only document, with any kind of line ends. Refuses a second; else throws what yaml-cpp
// does.
YAML::Node only_document(std::string text);

}  // namespace floodmark
