#include "lake/vector_files.h"

#include <zlib.h>

#include "lake/scan.h"

namespace floodmark::lake {
namespace {

std::string framed(std::string_view vector) {
  const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(vector.data()), vector.size());
  return big_endian(vector.size()).append(vector) + big_endian(checksum);
}

}  // namespace

std::string big_endian(std::uint32_t number) {
  number = __builtin_bswap32(number);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::uint32_t from_big_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return __builtin_bswap32(number);
}

std::string framed_deletion_vector(const Positions& positions) { return framed(positions.bytes()); }

Positions read_deletion_vector(const std::shared_ptr<files::ObjectStore>& store,
                               const std::string& path, std::int64_t offset, std::int64_t size,
                               std::int64_t count) {
  const files::Input input = input_of_live_file(store, {path});
  const auto file = input.open();
  const bool fits =
      offset >= 0 && size >= kVectorFrameBytes && size <= input.must(file->GetSize()) - offset;
  const std::string bytes = fits ? input.must(file->ReadAt(offset, size))->ToString() : "";
  const std::string_view vector =
      fits ? std::string_view(bytes).substr(4, size - kVectorFrameBytes) : "";
  auto positions = fits && framed(vector) == bytes ? Positions::parse(vector) : std::nullopt;
  if (!positions || positions->size() != count)
    fail(ErrorKind::kData, "{}: a deletion vector in it is damaged.", input.name);
  return *std::move(positions);
}

}  // namespace floodmark::lake
