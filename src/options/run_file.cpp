#include "options/run_file.h"

#include <fstream>
#include <sstream>

#include "base/failure.h"
#include "base/uri.h"
#include "read/yaml_document.h"

namespace floodmark::options {
namespace {

struct Setting {
  YAML::Node key;
  YAML::Node value;
};

// Keys have their underscores replaced with dashes.
using Settings = std::map<std::string, Setting>;

const Names& run_flags() {
  static const Names names = {"source-uri",    "dest-uri",       "jobs",         "lock-timeout",
                              "stall-timeout", "memory-limit",   "metrics-file", "metrics-addr",
                              "stream",        "flush-interval", "flush-records"};
  return names;
}

class RunFile {
 public:
  RunFile(std::string path, const Setter& note) : path_(std::move(path)), note_(note) {
    IngestRequest unused;
    for (const Flag& flag : ingest_flags(unused, note)) {
      if (contains(run_flags(), flag.name)) continue;
      (flag.in_file.is_allowed ? table_keys_ : command_keys_).push_back(flag.name);
      if (flag.in_file.adds_up) added_keys_.push_back(flag.name);
    }
  }

  void read(TablesRequest& request, const Flags& flags, const std::set<std::string>& typed) const {
    const YAML::Node document = parse();
    Names known = run_flags();
    known.insert(known.end(), {"version", "defaults", "tables", "exclude"});
    check_version(document);
    Settings top = settings_of(document, "the file", known);
    for (const Flag& flag : flags) {
      if (contains(run_flags(), flag.name) && top.contains(flag.name) && !typed.contains(flag.name))
        apply(flag, top[flag.name]);
    }
    const Settings defaults = settings_of(top["defaults"].value, "defaults", table_keys_);
    if (const auto table = defaults.find("source-table"); table != defaults.end())
      refuse_at(table->second.key, "source-table belongs to each entry of tables.");
    IngestRequest unused;
    apply_all(defaults, unused);
    const YAML::Node tables = top["tables"].value;
    if (!tables.IsSequence() || tables.size() == 0)
      refuse_at(tables.IsNull() ? document : tables,
                "tables must be a list, with items such as \"- source-table: public.*\".");
    for (const YAML::Node& entry : tables) request.tables.push_back(table_of(entry, defaults));
    apply({"exclude", "TABLES", "", list(request.exclude), kRepeatable}, top["exclude"]);
  }

 private:
  [[noreturn]] void refuse_at(const YAML::Node& node, std::string_view problem) const {
    refuse("{}, line {}: {}", path_, std::max(node.Mark().line, 0) + 1, problem);
  }

  YAML::Node parse() const {
    // read_file() cannot read a pipe, and this may be one.
    const std::ifstream file(path_, std::ios::binary);
    if (!file || std::filesystem::is_directory(path_))
      refuse("cannot read {}: {}.", path_,
             file ? "it is a folder" : std::generic_category().message(errno));
    std::ostringstream text;
    text << file.rdbuf();
    try {
      return only_document(text.str());
    } catch (const YAML::Exception& error) {
      // The parser's message may repeat a part of the line, which may be a password.
      const bool is_alias = contains(error.msg, "alias") || contains(error.msg, "anchor");
      refuse("{}, line {}: this is not valid YAML: {}.{}", path_, error.mark.line + 1,
             error.msg.substr(0, error.msg.find(':')),
             is_alias ? " Put quotes around a pattern that begins with *." : "");
    } catch (const Error& error) {
      refuse("{}: {}.", path_, error.what());
    }
  }

  void check_version(const YAML::Node& document) const {
    const YAML::Node version = document.IsMap() ? document["version"] : YAML::Node();
    if (version.IsDefined() && !version.IsNull() &&
        version.Scalar() != std::to_string(kRunFileFormat))
      refuse_at(version,
                fmt::format("the file has version {}, and this floodmark reads version {}.",
                            version.Scalar(), kRunFileFormat));
  }

  Settings settings_of(const YAML::Node& map, std::string_view what, const Names& known,
                       int depth = 0) const {
    constexpr int kDeepest = 8;  // An anchor may refer to itself.
    Settings settings;
    Settings merged;
    if (!map.IsMap() && !map.IsNull())
      refuse_at(map, fmt::format("{} must be a map, of lines such as \"key: value\".", what));
    for (const auto& item : map) {
      const std::string name = replace_all(item.first.Scalar(), "_", "-");
      if (name == "<<" && depth < kDeepest) {
        merged.merge(settings_of(item.second, what, known, depth + 1));
      } else if (!contains(known, name)) {
        refuse_unknown(item.first, name, known);
      } else if (!settings.emplace(name, Setting{item.first, item.second}).second) {
        refuse_at(item.first, fmt::format("{} is given twice.", name));
      }
    }
    settings.merge(merged);
    return settings;
  }

  [[noreturn]] void refuse_unknown(const YAML::Node& key, const std::string& name,
                                   const Names& known) const {
    std::string hint = suggestion(name, known);
    if (name == "source" || name == "destination")
      hint = name == "source" ? " Did you mean source-uri?" : " Did you mean dest-uri?";
    if (name == "table" || name == "name") hint = " Did you mean source-table?";
    if (contains(run_flags(), name) || name == "exclude")
      hint = " It belongs at the top of the file.";
    if (contains(table_keys_, name)) hint = " It belongs under defaults, or with a table.";
    if (contains(command_keys_, name)) hint = fmt::format(" Give --{} to the command.", name);
    refuse_at(key, fmt::format("unknown key {}.{}", excerpt(key.Scalar(), 60), hint));
  }

  Names values_of(const Flag& flag, const YAML::Node& node) const {
    const auto scalar = [&](const YAML::Node& item) {
      if (!item.IsScalar())
        refuse("{} takes plain values. Put quotes around one that holds \": \".", flag.name);
      const bool as_written =
          flag.in_file.expands_itself && flag.in_file.expands_itself(item.Scalar());
      return as_written ? item.Scalar() : expand_variables(item.Scalar(), flag.name);
    };

    if (node.IsNull()) return {};
    if (!node.IsSequence() && !(node.IsMap() && flag.in_file.takes_map)) return {scalar(node)};
    Names values;
    for (const auto& item : node)
      values.push_back(node.IsMap() ? scalar(item.first) + ":" + scalar(item.second)
                                    : scalar(item));
    return flag.in_file.is_one_list ? Names{join(values, ",")} : values;
  }

  void apply(const Flag& flag, const Setting& setting) const {
    try {
      Names values = values_of(flag, setting.value);
      for (std::string& value : values) {
        if (flag.in_file.check) flag.in_file.check(value);
        if (bool on = false;
            flag.value.empty() && YAML::convert<bool>::decode(YAML::Node(value), on))
          value = on ? "true" : "false";
      }
      set_by_name({flag}, {{flag.name, values}});
    } catch (const Error& error) {
      refuse_at(setting.key, error.what());
    }
  }

  void apply_all(const Settings& settings, IngestRequest& request) const {
    for (const Flag& flag : ingest_flags(request, note_)) {
      if (const auto found = settings.find(flag.name); found != settings.end())
        apply(flag, found->second);
    }
  }

  IngestRequest table_of(const YAML::Node& entry, Settings defaults) const {
    const Settings own = entry.IsScalar() ? Settings{{"source-table", {entry, entry}}}
                                          : settings_of(entry, "a table", table_keys_);
    for (const auto& [name, setting] : own) {
      if (!contains(added_keys_, name) || setting.value.IsNull()) defaults.erase(name);
    }
    IngestRequest request;
    apply_all(defaults, request);
    apply_all(own, request);
    if (request.source_table.empty()) refuse_at(entry, "this table has no source-table.");
    return request;
  }

  std::string path_;
  const Setter& note_;
  Names table_keys_;
  Names command_keys_;
  Names added_keys_;
};

}  // namespace

void read_run_file(const std::string& path, TablesRequest& request, const Flags& flags,
                   const std::set<std::string>& typed, const Setter& note) {
  RunFile(path, note).read(request, flags, typed);
  request.lists_every_table = true;
  if (request.source_uri.empty())
    refuse("{} names no source. Add source-uri to it, or give --source-uri.", path);
}

}  // namespace floodmark::options
