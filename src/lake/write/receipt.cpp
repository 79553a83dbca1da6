#include "lake/write/receipt.h"

#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "formats/columnar/mapped_file.h"

namespace floodmark::lake {

std::string Receipt::identity_of(const Snapshot& table) {
  return fmt::format("{} {}", table.state_version, digest_of(table.definition, kDigestDigits));
}

std::string Receipt::text() const {
  nlohmann::json listed = nlohmann::json::array();
  for (const DataFile& file : files) {
    nlohmann::json partition = nlohmann::json::object();
    for (const auto& [name, value] : file.partition)
      partition[name] = value ? nlohmann::json(*value) : nullptr;
    listed.push_back({{"path", file.entry.path},
                      {"size", file.entry.size},
                      {"rows", file.rows.value()},
                      {"partition", partition},
                      {"statistics", file.statistics}});
  }
  return nlohmann::json{{"identity", identity}, {"final", is_final}, {"parts", listed}}.dump();
}

Receipt Receipt::check(const std::string& text, const TableFormat& format, const Snapshot& table,
                       const std::string& folder) {
  const auto json = nlohmann::json::parse(text);
  Receipt receipt{json.at("identity"), json.at("final")};
  bool is_there = receipt.identity == identity_of(table);
  for (const auto& listed : json.at("parts")) {
    const std::string path = listed.at("path");
    const auto found =
        is_there && (path.starts_with(format.path() + "/") || path.starts_with(folder + "/"))
            ? format.store()->stat(path)
            : std::nullopt;
    is_there = found && found->size == listed.at("size");
    if (!is_there) break;
    DataFile& file = receipt.files.emplace_back(
        DataFile{*found, {}, listed.at("statistics"), listed.at("rows").get<std::int64_t>()});
    for (const auto& [name, value] : listed.at("partition").items())
      file.partition[name] =
          value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
  }
  if (!is_there)
    refuse(
        "files that an executor wrote for {} are not there. The executors must share that folder, "
        "under the same absolute path, and no other run may load it meanwhile.",
        format.title());
  return receipt;
}

std::unique_ptr<BatchStream> Receipt::read(const std::shared_ptr<files::ObjectStore>& store,
                                           const files::DataFilePlan& plan,
                                           const Schema& columns) const {
  std::vector<DataFile> read = files;
  for (DataFile& file : read) {
    const auto values = std::exchange(file.partition, {});
    for (const files::PartitionField& field : plan.partitions) {
      if (is_final && !plan.stores_partition_columns)
        file.partition[plan.columns[field.source].name] = values.at(field.column.name);
    }
  }
  const auto mapping = std::make_shared<const files::ColumnMapping>(
      plan.columns, plan.fields, files::ColumnMapping::Match::kName,
      files::VariantText::kReversible);
  const auto open = [store, mapping, options = plan.options, is_final = is_final](
                        const DataFile& file) -> std::shared_ptr<files::TableFile> {
    if (is_final && !mapping->fields.empty())
      return files::open_mapped(files::input_of(store, file.entry), mapping);
    const files::Format kind = is_final ? options.format.value() : files::Format::kArrow;
    return open_table_file(files::input_of(store, file.entry), kind,
                           files::ReadOptions::ours(kind, options.separator()));
  };
  return files::read_data_files(std::move(read), open, columns);
}

}  // namespace floodmark::lake
