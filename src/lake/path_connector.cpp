#include "lake/path_connector.h"

#include "formats/format.h"
#include "storage/glob.h"

namespace floodmark::lake {
namespace {

using files::Address;

// As a schema, this says that the name was not given, and so is not in the path.
constexpr std::string_view kNotGiven = "/";
constexpr std::string_view kNoName = ".";

std::string normal(const Address& address, std::string path) {
  if (address.kind == Address::Kind::kDisk)
    path = std::filesystem::absolute(path).lexically_normal();
  while (path.size() > 1 && path.ends_with('/') && address.kind != Address::Kind::kWeb)
    path.pop_back();
  return path;
}

// schema.table is the folder schema/table.
std::string as_path(const std::string& table) {
  const bool is_path = contains(table, "/") || files::format_of(table) || files::is_pattern(table);
  return is_path ? table : replace_all(table, ".", "/");
}

ConnectorTraits with_listing(ConnectorTraits traits, const Uri& uri) {
  traits.lists_slowly = Address::parse(uri).kind != Address::Kind::kDisk;
  return traits;
}

}  // namespace

// In a path, these characters mean something, and a leading underscore marks a table's log.
std::string without_forbidden_characters(std::string name, NameOf of) {
  if (of == NameOf::kColumn) return name;
  std::ranges::replace_if(name, [](char c) { return contains("/.*?[#\":=", {&c, 1}); }, '_');
  return name.erase(0, name.find_first_not_of('_'));
}

PathConnector::PathConnector(const Uri& uri, const Context& context, std::string log_folder,
                             ConnectorTraits traits)
    : Connector(context, with_listing(std::move(traits), uri)),
      address_(Address::parse(uri)),
      log_folder_(std::move(log_folder)) {
  if (!address_.is_standard()) return;

  standard_ = files::open_standard_stream(context, ErrorKind::kSource);
}

std::string PathConnector::table_for(const std::string& typed, const std::string& otherwise) const {
  if (typed.starts_with("query:"))
    refuse("files take no query. Use --select and --where, which are DuckDB's SQL here.");
  if (!typed.empty()) return enclose(typed, '"');
  if (address_.path.empty()) return "";
  return fmt::format("{}.{}", kNotGiven, enclose(otherwise.empty() ? kNoName : otherwise, '"'));
}

std::string PathConnector::default_dest_table(const std::string& typed) const {
  std::string given = Address(address_).take_fragment(typed);
  if (standard_) return given;
  if (!given.empty() && !address_.path.empty() && !contains(given, "/") &&
      !files::format_of(given) && !files::is_pattern(given))
    return given;
  // orders_*.csv is the table orders, and orders/*.csv is too.
  const std::string path = normal(address_, given.empty() ? address_.path : given);
  const std::string fixed = path.substr(0, path.find_first_of("*?["));
  const std::string name = files::stem_of(
      fixed.substr(0, fixed == path ? path.size() : fixed.find_last_not_of("/_-. ") + 1));
  return name.empty() ? "" : to_string(TableName{"", name});
}

bool PathConnector::has_log(files::ObjectStore& store, const std::string& path) const {
  if (!address_.is_writable() || (files::is_pattern(path) && address_.kind != Address::Kind::kDisk))
    return false;
  const auto log = store.stat(files::join_path(path, log_folder_));
  return log && log->is_folder;
}

PathConnector::TablePath PathConnector::locate(const TableName& table, ErrorKind kind) const {
  const bool is_given = table.schema != kNotGiven;
  TablePath target{.address = address_};
  target.name = target.address.take_fragment(
      is_given && !table.schema.empty() ? table.schema + "." + table.name : table.name);
  if (target.name == kNoName) target.name.clear();
  if (kind == ErrorKind::kDestination && !address_.is_writable())
    refuse("{} can only be a source.", address_.scheme);
  if (standard_) {
    target.store = standard_;
    target.address.path =
        kind == ErrorKind::kSource ? files::kStandardInput : files::kStandardOutput;
    target.is_label = is_given;
    return target;
  }
  target.store = open_store(target.address, context(), kind);
  std::string& path = target.address.path;
  if (path.empty()) {
    path = address_.kind == Address::Kind::kSftp && !target.name.starts_with('/')
               ? "/" + target.name
               : target.name;
    target.name.clear();
  } else if (is_given) {
    target.is_label = is_files(target) || has_log(*target.store, normal(address_, path));
    if (!target.is_label) path = files::join_path(path, as_path(std::exchange(target.name, "")));
  }
  target.ends_in_slash = path.ends_with('/');
  path = normal(address_, path);
  return target;
}

std::vector<TableName> PathConnector::loaded_tables() {
  const TableName unnamed{std::string(kNotGiven), std::string(kNoName)};
  const TablePath target = locate(unnamed, ErrorKind::kDestination);
  const std::string& root = target.address.path;
  if (!target.store->stat(root))
    fail(ErrorKind::kDestination, "{} does not exist.", target.store->url(root));
  if (has_log(*target.store, root)) return {unnamed};
  std::set<std::string> folders;
  for (const files::FileEntry& file : target.store->list(root, files::Depth::kTree)) {
    if (const auto log = file.path.find("/" + log_folder_ + "/", root.size());
        log != std::string::npos)
      folders.insert(file.path.substr(root.size() + 1, log - root.size()));
  }
  std::vector<TableName> tables;
  tables.reserve(folders.size());
  for (const std::string& folder : folders) tables.push_back({"", folder});
  return tables;
}

}  // namespace floodmark::lake
