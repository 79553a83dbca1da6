#include "connectors/delta/deletion_vector.h"

#include "data/cell_text.h"
#include "lake/vector_files.h"

namespace floodmark::delta {
namespace {

constexpr std::string_view kZ85 =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
constexpr std::size_t kEncodedUuid = 20;

std::string to_z85(std::string_view bytes) {
  std::string text;
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    std::uint32_t word = lake::from_big_endian(bytes);
    std::string digits(5, '0');
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit, word /= kZ85.size())
      *digit = kZ85[word % kZ85.size()];
    text += digits;
  }
  return text;
}

std::string from_z85(std::string_view text) {
  if (text.size() % 5 != 0 || text.find_first_not_of(kZ85) != std::string_view::npos)
    fail(ErrorKind::kData, "the Delta log has a damaged deletion vector.");
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    std::uint32_t word = 0;
    for (const char digit : text.substr(0, 5)) word = (word * kZ85.size()) + kZ85.find(digit);
    bytes += lake::big_endian(word);
  }
  return bytes;
}

std::string vector_file_name(const std::string& hex) {
  return "deletion_vector_" + canonical_text(Type::of(kUuid), hex) + ".bin";
}

}  // namespace

std::string vector_path_of(const Json& descriptor) {
  const std::string text = descriptor.at("pathOrInlineDv");
  if (descriptor.at("storageType") == "i") return "";
  if (descriptor.at("storageType") == "p") return path_in({{"path", text}});
  if (descriptor.at("storageType") != "u" || text.size() < kEncodedUuid)
    fail(ErrorKind::kData, "the Delta log has a deletion vector of a kind that floodmark lacks.");
  const std::size_t prefix = text.size() - kEncodedUuid;
  return files::join_path(text.substr(0, prefix),
                          vector_file_name(to_hex(from_z85(text.substr(prefix)))));
}

lake::Positions read_vector(const Json& descriptor,
                            const std::shared_ptr<files::ObjectStore>& store,
                            const std::string& path) {
  const std::int64_t size = descriptor.at("sizeInBytes");
  const std::int64_t count = descriptor.at("cardinality");
  if (descriptor.at("storageType") != "i") {
    const Json& offset = member(descriptor, "offset");
    return lake::read_deletion_vector(store, path,
                                      offset.is_null() ? 1 : offset.get<std::int64_t>(),
                                      size + lake::kVectorFrameBytes, count);
  }
  auto positions = lake::Positions::parse(
      from_z85(descriptor.at("pathOrInlineDv").get<std::string>()).substr(0, size));
  if (!positions || positions->size() != count)
    fail(ErrorKind::kData, "the Delta log has a damaged deletion vector.");
  return *std::move(positions);
}

Json VectorFile::add(const lake::Positions& positions) {
  const std::string framed = lake::framed_deletion_vector(positions);
  const std::size_t offset = bytes_.size();
  bytes_ += framed;
  return {{"storageType", "u"},
          {"pathOrInlineDv", to_z85(from_hex(id_))},
          {"offset", offset},
          {"sizeInBytes", framed.size() - lake::kVectorFrameBytes},
          {"cardinality", positions.size()}};
}

std::string VectorFile::name() const { return vector_file_name(id_); }

}  // namespace floodmark::delta
