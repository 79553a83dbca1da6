#include "formats/columnar/parquet_geometry.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include <nlohmann/json.hpp>

#include "data/geometry.h"

namespace floodmark::files {

std::optional<int> srid_in(const parquet::FileMetaData& metadata, int leaf) {
  constexpr std::string_view kDefault = "OGC:CRS84";
  const parquet::ColumnDescriptor& column = *metadata.schema()->Column(leaf);
  if (column.physical_type() != parquet::Type::BYTE_ARRAY ||
      metadata.schema()->GetColumnRoot(leaf)->is_group() || column.max_repetition_level() > 0)
    return std::nullopt;
  const auto value_of = [&metadata](const std::string& key) {
    return metadata.key_value_metadata() ? metadata.key_value_metadata()->Get(key).ValueOr("") : "";
  };
  if (const auto* geometry =
          dynamic_cast<const parquet::GeometryLogicalType*>(column.logical_type().get())) {
    constexpr std::string_view kReference = "projjson:";
    const std::string& crs = geometry->crs();
    return srid_of(
        crs.empty()
            ? kDefault
            : (crs.starts_with(kReference) ? value_of(crs.substr(kReference.size())) : crs));
  }
  const auto geo = nlohmann::json::parse(value_of("geo"), nullptr, false);
  if (!geo.contains("columns") || !geo["columns"].contains(column.name())) return std::nullopt;
  const nlohmann::json& entry = geo["columns"][column.name()];
  if (!entry.contains("encoding") || entry["encoding"] != "WKB" ||
      (entry.contains("edges") && entry["edges"] != "planar"))
    return std::nullopt;
  const nlohmann::json crs = entry.value("crs", nlohmann::json(kDefault));
  return crs.is_null() ? 0 : srid_of(crs.is_string() ? crs.get<std::string>() : crs.dump());
}

}  // namespace floodmark::files
