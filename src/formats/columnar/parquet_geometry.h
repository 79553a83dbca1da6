#pragma once

#include <optional>

namespace parquet {
class FileMetaData;
}  // namespace parquet

namespace floodmark::files {

// Returns the SRID of a leaf that is a top-level column of WKB, by its GEOMETRY type or by
// GeoParquet's metadata. Returns nullopt for any other, and for a coordinate system with no SRID.
std::optional<int> srid_in(const parquet::FileMetaData& metadata, int leaf);

}  // namespace floodmark::files
