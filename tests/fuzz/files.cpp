#include <arrow/io/memory.h>

#include "formats/format.h"
#include "fuzz.h"

// A text file gives whole, valid batches, or an Error.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace floodmark;
  for (const auto format : {files::Format::kCsv, files::Format::kJson}) {
    fuzz(bytes, size, [format](const std::string& text) {
      const auto open = [&text] {
        return std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(text));
      };
      const auto file = files::open_table_file({"fuzzed", open, {}}, format, {});
      if (file->columns().empty()) return;
      for (const auto rows = file->read(file->columns()); const Batch batch = rows->next();)
        require(batch->ValidateFull().ok());
    });
  }
  return 0;
}
