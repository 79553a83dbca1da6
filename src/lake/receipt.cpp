#include "lake/receipt.h"

#include <nlohmann/json.hpp>

namespace floodmark::lake {

std::string Receipt::text() const {
  nlohmann::json files = nlohmann::json::array();
  for (const DataFile& part : parts)
    files.push_back({{"path", part.file.path},
                     {"size", part.file.size},
                     {"rows", part.rows.value()},
                     {"statistics", part.statistics}});
  return nlohmann::json{{"version", version}, {"final", is_final}, {"parts", files}}.dump();
}

Receipt Receipt::check(const std::string& text, const TableFormat& lake, std::int64_t version) {
  const auto json = nlohmann::json::parse(text);
  Receipt receipt{json.at("version"), json.at("final")};
  bool is_there = receipt.version == version;
  for (const auto& file : json.at("parts")) {
    const std::string path = file.at("path");
    const auto found =
        path.starts_with(lake.path() + "/") ? lake.store()->stat(path) : std::nullopt;
    is_there = is_there && found && found->size == file.at("size");
    if (is_there)
      receipt.parts.push_back(
          {*found, {}, file.at("statistics"), file.at("rows").get<std::int64_t>()});
  }
  if (!is_there)
    refuse(
        "files that an executor wrote for {} are not there. The executors must share that folder, "
        "under the same absolute path, and no other run may load it meanwhile.",
        lake.location());
  return receipt;
}

}  // namespace floodmark::lake
