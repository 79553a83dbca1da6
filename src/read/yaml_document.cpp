#include "read/yaml_document.h"

#include <yaml-cpp/emitfromevents.h>

#include <sstream>

#include "base/failure.h"
#include "base/text.h"

namespace floodmark {

// Load would ignore what follows the first document, and LoadAll never ends on a stray comma.
YAML::Node only_document(std::string text) {
  // YAML allows lines that end in CR alone, and yaml-cpp does not.
  if (!contains(text, "\n")) std::ranges::replace(text, '\r', '\n');
  std::istringstream input(text);
  YAML::Parser parser(input);
  YAML::Emitter unused;
  YAML::EmitFromEvents events(unused);
  if (parser.HandleNextDocument(events) && parser.HandleNextDocument(events))
    refuse("something follows its first document");
  return YAML::Load(text);
}

}  // namespace floodmark
