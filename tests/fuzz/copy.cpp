#include <arrow/array.h>

#include "connectors/postgres/client/types.h"
#include "connectors/postgres/copy/copy_decoder.h"
#include "connectors/postgres/copy/copy_format.h"
#include "data/cell_text.h"
#include "fuzz.h"

// The first byte picks a type, and the rest are rows of one column.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace floodmark;
  return fuzz(bytes, size, [](const std::string& input) {
    static const Names types = {"boolean",   "smallint",      "bigint",
                                "real",      "numeric(12,2)", "numeric(38,37)",
                                "bytea",     "date",          "timestamp with time zone",
                                "interval",  "uuid",          "jsonb",
                                "integer[]", "text[]"};
    if (input.empty()) return;
    const Type type = postgres::parse_type(
        types[static_cast<unsigned char>(input[0]) % types.size()], NativeType::Reach::kPortable);
    postgres::CopyDecoder decoder({{"v", type}});
    decoder.decode(std::string(postgres::kCopyHeader) + input.substr(1));
    const Batch batch = decoder.batch().finish();
    if (!batch) return;
    require(batch->Validate().ok());
    const ColumnView view(*batch->column_data(0));
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) cell_text(view, type, row);
  });
}
