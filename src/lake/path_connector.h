#pragma once

#include "contract/connector_kind.h"
#include "storage/address.h"

namespace floodmark::lake {

std::string without_forbidden_characters(std::string name, NameOf of);

// This connector's tables are paths. The path is in the URI, or is given as the table, or the URI
// names a folder and the table is inside it.
class PathConnector : public Connector {
 public:
  // `log_folder` names the subfolder in which a table keeps its log.
  PathConnector(const Uri& uri, const Context& context, std::string log_folder,
                ConnectorTraits traits = {});

  std::string table_for(const std::string& typed, const std::string& otherwise) const override;
  std::string default_dest_table(const std::string& typed) const override;
  std::vector<TableName> loaded_tables() override;

 protected:
  bool is_standard() const { return standard_ != nullptr; }
  struct TablePath {
    files::Address address;  // This has the table's whole path, and the unused options.
    std::shared_ptr<files::ObjectStore> store;
    std::string name;       // This is the name as given, or as the source has it.
    bool is_label = false;  // The name was given, but is not in the path.
    bool ends_in_slash = false;
  };

  TablePath locate(const TableName& table, ErrorKind kind) const;
  bool has_log(files::ObjectStore& store, const std::string& path) const;
  // Whether the URI's path is one table whatever name is given, although it has no log.
  virtual bool is_files(const TablePath& /*target*/) const { return false; }

 private:
  files::Address address_;
  std::string log_folder_;
  std::shared_ptr<files::ObjectStore> standard_;  // It is set if the path is -.
};

}  // namespace floodmark::lake
