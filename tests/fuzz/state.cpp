#include "fuzz.h"
#include "read/yaml_format.h"
#include "state/checkpoint.h"

// What was read must read the same once it has been written again.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace floodmark;
  fuzz(bytes, size, [](const std::string& input) {
    const std::string json = Checkpoint::parse(input).json();
    require(Checkpoint::parse(json).json() == json);
  });
  return fuzz(bytes, size, [](const std::string& input) {
    const auto entries = parse_mark_file(input);
    require(parse_mark_file(print_mark_file(entries))[0].mark == entries[0].mark);
  });
}
