// In a file, Delta Lake and Iceberg both put a deletion vector between its length and its checksum.
#pragma once

#include "lake/positions.h"
#include "storage/object_store.h"

namespace floodmark::lake {

inline constexpr std::int64_t kVectorFrameBytes = 8;

std::string big_endian(std::uint32_t number);
// Reads the first four bytes.
std::uint32_t from_big_endian(std::string_view bytes);

std::string framed_deletion_vector(const Positions& positions);
// `size` includes the frame. Fails unless the vector is whole, and has `count` rows.
Positions read_deletion_vector(const std::shared_ptr<files::ObjectStore>& store,
                               const std::string& path, std::int64_t offset, std::int64_t size,
                               std::int64_t count);

}  // namespace floodmark::lake
