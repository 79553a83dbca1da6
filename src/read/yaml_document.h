#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

namespace floodmark {

// Parses one document, with any line endings. Refuses a second. Passes on yaml-cpp's exceptions.
YAML::Node only_document(std::string text);

}  // namespace floodmark
