#include "connectors/delta/spark_sql.h"
#include "connectors/iceberg/manifest/manifests.h"
#include "data/cell_text.h"
#include "formats/columnar/variant.h"
#include "fuzz.h"
#include "lake/positions.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace floodmark;
  fuzz(bytes, size, [](const std::string& input) { const iceberg::Manifest manifest({}, input); });
  fuzz(bytes, size, [](const std::string& input) { lake::Positions::parse(input); });
  fuzz(bytes, size, [](const std::string& input) {
    delta::from_spark_sql(input, {{"f", Type::floating(32)}}, delta::Use::kCheck);
  });
  fuzz(bytes, size, [](const std::string& input) {
    const Type binary = Type::of(kBinary);
    const Type type = Type::structure({{"value", binary}, {"metadata", binary}});
    ColumnBuilder variant(type);
    variant.begin_nested();
    variant.child(0).append_bytes(input.substr(0, input.size() / 2));
    variant.child(1).append_bytes(input.substr(input.size() / 2));
    files::decode_variants(*variant.finish(), type, files::VariantText::kPlain, "v");
  });
  // JSON that has been a variant once stays as it is the next time.
  fuzz(bytes, size, [](const std::string& input) {
    const auto once = files::as_variants_read_back(*repeated(Type::of(kJson), input, 1), "v");
    require(
        ColumnView(*once).identical(0, ColumnView(*files::as_variants_read_back(*once, "v")), 0));
  });
  return 0;
}
