#pragma once

namespace parquet {
class FileMetaData;
}

namespace floodmark::files {

// Presto, Trino and Athena have marked the keys of maps as optional, which Arrow refuses. This
// describes each such map as a list of entries named key_value, which is stored in the same way.
void describe_lax_maps_as_lists(parquet::FileMetaData& metadata);

}  // namespace floodmark::files
