#include "lake/receipt.h"

#include <nlohmann/json.hpp>

namespace floodmark::lake {

std::string Receipt::text() const {
  nlohmann::json listed = nlohmann::json::array();
  for (const DataFile& file : files)
    listed.push_back({{"path", file.entry.path},
                      {"size", file.entry.size},
                      {"rows", file.rows.value()},
                      {"statistics", file.statistics}});
  return nlohmann::json{{"version", version}, {"final", is_final}, {"parts", listed}}.dump();
}

Receipt Receipt::check(const std::string& text, const TableFormat& format, std::int64_t version) {
  const auto json = nlohmann::json::parse(text);
  Receipt receipt{json.at("version"), json.at("final")};
  bool is_there = receipt.version == version;
  for (const auto& file : json.at("parts")) {
    const std::string path = file.at("path");
    const auto found =
        path.starts_with(format.path() + "/") ? format.store()->stat(path) : std::nullopt;
    is_there = is_there && found && found->size == file.at("size");
    if (is_there)
      receipt.files.push_back(
          {*found, {}, file.at("statistics"), file.at("rows").get<std::int64_t>()});
  }
  if (!is_there)
    refuse(
        "files that an executor wrote for {} are not there. The executors must share that folder, "
        "under the same absolute path, and no other run may load it meanwhile.",
        format.location());
  return receipt;
}

}  // namespace floodmark::lake
