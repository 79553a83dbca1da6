#include "data/cell_text.h"
#include "fuzz.h"

// The text of a value must be a text of that same value.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace floodmark;
  for (const char* name : {"bigint", "real", "double", "decimal", "decimal(12,2)", "date", "time",
                           "timestamptz", "timestamp_ns", "interval", "uuid", "int[]",
                           "struct(a text, b date[])", "map(text, double)"}) {
    std::optional<std::string> text;
    fuzz(bytes, size,
         [&](const std::string& input) { text = canonical_text(Type::parse(name), input); });
    require(!text || canonical_text(Type::parse(name), *text) == text);
  }
  return 0;
}
