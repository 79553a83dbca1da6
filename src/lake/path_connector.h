#pragma once

#include "contract/connector_kind.h"
#include "storage/address.h"

namespace floodmark::lake {

// As in ConnectorKind.
std::string without_forbidden_characters(std::string name, NameOf of);

// A connector whose tables are paths. The path is in the URI, or is given as the table, or the URI
// names a folder and the table is inside it.
class PathConnector : public Connector {
 public:
  // `log_folder` is what a table's folder has inside it.
  PathConnector(const Uri& uri, const Context& context, std::string log_folder,
                ConnectorTraits traits = {});

  std::string table_for(const std::string& typed, const std::string& otherwise) const override;
  std::string default_dest_table(const std::string& typed) const override;
  std::vector<TableName> loaded_tables() override;

 protected:
  struct Site {
    files::Address address;  // With the table's whole path, and the options that are left.
    std::shared_ptr<files::ObjectStore> store;
    std::string name;       // The table as it was given, or as the source names it.
    bool is_label = false;  // The name was given, and is no part of the path.
    bool ends_in_slash = false;
  };

  Site locate(const TableName& table, ErrorKind kind) const;
  bool has_log(files::ObjectStore& store, const std::string& path) const;
  // Whether the URI's path is one table whatever name is given, although it has no log.
  virtual bool is_files(const Site& /*site*/) const { return false; }

 private:
  files::Address address_;
  std::string log_folder_;
};

}  // namespace floodmark::lake
