#include <fmt/format.h>
#include <rapidcheck.h>

#include "../throws.h"
#include "connectors/postgres/copy/copy_decoder.h"
#include "connectors/postgres/copy/copy_encoder.h"
#include "connectors/postgres/copy/copy_format.h"
#include "data/cell_text.h"

namespace floodmark::postgres {
namespace {

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2)
    bytes += static_cast<char>(hex_digit(hex[i]) * 16 + hex_digit(hex[i + 1]));
  return bytes;
}

std::string decoded(const Type& type, const std::string& row) {
  CopyDecoder decoder({{"v", type}});
  decoder.decode(std::string(kCopyHeader) + row);
  return cell_text(ColumnView(*decoder.batch().finish()->column_data(0)), type, 0);
}

std::string encoded(const Type& type, const std::string& text) {
  BatchBuilder batch({{"v", type}});
  append_text(batch.column(0), text);
  batch.end_row();
  std::string bytes;
  CopyEncoder({{"v", type}}).encode(*batch.finish(), [&](std::string_view piece) {
    bytes += piece;
  });
  return bytes;
}

// One field, its length, and what PostgreSQL's send function gives for the value.
TEST(Copy, DecodesPostgresqlsBytes) {
  EXPECT_EQ(decoded(Type::decimal(12, 2), from_hex("00010000000e0003000140000002000109291a2c")),
            "-12345.67");
  EXPECT_EQ(decoded(Type::decimal(12, 2), from_hex("00010000000a00010002000000020001")),
            "100000000.00");
  EXPECT_EQ(decoded(Type::decimal(6, 6), from_hex("00010000000a0001fffe000000060064")), "0.000001");
  EXPECT_EQ(decoded(Type::of(TypeKind::kDate), from_hex("000100000004ffffffff")), "1999-12-31");
  EXPECT_EQ(decoded(Type::of(TypeKind::kTimestamp), from_hex("0001000000088000000000000000")),
            "-infinity");
}

TEST(Copy, EveryDecimalSurvivesEncodingAndDecoding) {
  EXPECT_TRUE(rc::check([](std::int64_t digits) {
    const Type type = Type::decimal(38, *rc::gen::inRange(0, 19));
    const std::string text =
        canonical_text(type, fmt::format("{}e-{}", digits, *rc::gen::inRange(0, type.scale + 1)));
    RC_ASSERT(decoded(type, encoded(type, text)) == text);
  }));
}

TEST(Copy, EveryShortDecimalSurvivesEncodingAndDecoding) {
  EXPECT_TRUE(rc::check([](std::int64_t digits) {
    const Type type = Type::decimal(16, *rc::gen::inRange(0, 17));
    const std::string text =
        canonical_text(type, fmt::format("{}e-{}", digits % 10'000'000'000'000'000, type.scale));
    RC_ASSERT(decoded(type, encoded(type, text)) == text);
  }));
}

TEST(Copy, ARowThatIsCutShortOrOfAnotherShapeIsAnError) {
  const std::string row = encoded(Type::integer(64), "7");
  for (std::size_t length = 1; length < row.size(); ++length) {
    EXPECT_THAT([&] { decoded(Type::integer(64), row.substr(0, length)); },
                fails(ErrorKind::kSource, "malformed"));
  }
  EXPECT_THAT([&] { decoded(Type::integer(32), row); }, fails(ErrorKind::kSource, "malformed"));
}

}  // namespace
}  // namespace floodmark::postgres
