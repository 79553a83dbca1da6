#include "read/yaml_format.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "base/text.h"
#include "data/number_text.h"
#include "data/value_order.h"
#include "read/yaml_document.h"

namespace floodmark {
namespace {

// The version is in a comment, so that onETL can still read the file. A file without it is onETL's
// own.
constexpr std::string_view kVersionLine = "# floodmark marks, format ";
// Format 2 adds the types column_object_id and column_uuid_v7. Only a file with such a mark is
// written in it.
constexpr int kFormat = 2;

// These are in the order of ValueKind.
constexpr std::array<std::string_view, 12> kTypeNames = {
    "column_int",      "column_decimal",         "column_float",     "column_date",
    "column_datetime", "column_datetime",        "column_text",      "key_value_int",
    "file_list",       "file_modification_time", "column_object_id", "column_uuid_v7"};

void check_version(const std::string& text) {
  const auto at = text.substr(0, kVersionLine.size() + 4).find(kVersionLine);
  if (at == std::string::npos) return;
  const auto start = at + kVersionLine.size();
  const std::string version(trim(text.substr(start, text.find_first_of("\r\n", start) - start)));
  if (version != "1" && version != std::to_string(kFormat))
    refuse("it has format {}, and this floodmark reads formats up to {}", version, kFormat);
}

std::string scalar(const YAML::Node& node, std::string_view what) {
  if (!node.IsDefined() || !node.IsScalar())
    refuse("an entry's {} is missing, or is not a single value", what);
  return node.Scalar();
}

std::string optional_scalar(const YAML::Node& entry, const char* key) {
  const YAML::Node node = entry[key];
  return !node.IsDefined() || node.IsNull() ? "" : scalar(node, key);
}

bool has_zone(std::string_view time) {
  const auto clock = time.find(':');
  return clock != std::string_view::npos &&
         time.find_first_of("Zz+-", clock) != std::string_view::npos;
}

Value parse_value(ValueKind kind, const YAML::Node& node) {
  if (kind == ValueKind::kOffsets) {
    if (!node.IsMap()) refuse("an entry's value is not a map");
    auto offsets = nlohmann::json::object();
    for (const auto& item : node)
      offsets[scalar(item.first, "key")] = parse_integer(scalar(item.second, "offset"));
    return Value::parse(kind, offsets.dump());
  }
  if (kind == ValueKind::kFileList) {
    if (!node.IsSequence()) refuse("an entry's value is not a list");
    auto paths = nlohmann::json::array();
    for (const auto& item : node) paths.push_back(scalar(item, "path"));
    return Value::parse(kind, paths.dump());
  }
  const std::string text = scalar(node, "value");
  return Value::parse(
      kind == ValueKind::kTimestamp && has_zone(text) ? ValueKind::kTimestampTz : kind, text);
}

MarkEntry parse_entry(const YAML::Node& node) {
  if (!node.IsMap()) refuse("an entry is not a map");
  const auto kind =
      static_cast<ValueKind>(choose("type", scalar(node["type"], "type"), kTypeNames));
  Hwm mark{.name = scalar(node["name"], "name"),
           .expression = optional_scalar(node, "expression"),
           .entity = optional_scalar(node, "entity"),
           .description = optional_scalar(node, "description")};
  if (!node["value"].IsDefined()) refuse("an entry has no value");
  if (!node["value"].IsNull()) mark.value = parse_value(kind, node["value"]);
  // Only a value tells whether a time has a zone.
  if (mark.value || kind != ValueKind::kTimestamp)
    mark.kind = mark.value ? mark.value->kind() : kind;
  return {std::move(mark), Instant::parse(scalar(node["modified_time"], "modified_time"))};
}

std::string iso_text(std::string time) {
  if (const auto space = time.find(' '); space != std::string::npos && is_digit(time[space + 1]))
    time[space] = 'T';
  return time;
}

// JSON is YAML too.
std::string quoted(const std::string& text) { return nlohmann::json(text).dump(); }

std::string print_value(const std::optional<Value>& value) {
  if (!value) return "null";
  const ValueKind kind = value->kind();
  if (kind == ValueKind::kInteger) return value->text();
  if (kind == ValueKind::kOffsets || kind == ValueKind::kFileList)
    return nlohmann::json::parse(value->text()).dump();
  return quoted(is_temporal(kind) ? iso_text(value->text()) : value->text());
}

}  // namespace

std::vector<MarkEntry> parse_mark_file(const std::string& text) {
  check_version(text);
  std::vector<MarkEntry> entries;
  try {
    const YAML::Node list = only_document(text);
    if (!list.IsSequence() && !list.IsNull()) refuse("it is not a list of marks");
    for (const YAML::Node& node : list) entries.push_back(parse_entry(node));
  } catch (const YAML::Exception& error) {
    refuse("{}", error.what());
  } catch (const nlohmann::json::exception& error) {
    refuse("{}", error.what());
  }
  if (entries.empty()) refuse("it is empty");
  std::ranges::stable_sort(entries, std::greater(), &MarkEntry::modified);
  return entries;
}

std::string print_mark_file(const std::vector<MarkEntry>& entries) {
  std::string text;
  int format = 1;
  try {
    // The type comes last, so that a truncated entry is always detected.
    for (const auto& [mark, modified] : entries) {
      const ValueKind kind =
          mark.value ? mark.value->kind() : mark.kind.value_or(ValueKind::kTimestamp);
      if (kind >= ValueKind::kObjectId) format = kFormat;
      text += fmt::format(
          "- name: {}\n  description: {}\n  entity: {}\n  expression: {}\n  value: {}\n  "
          "modified_time: {}\n  type: {}\n",
          quoted(mark.name), quoted(mark.description), quoted(mark.entity), quoted(mark.expression),
          print_value(mark.value), quoted(iso_text(modified.text(false))),
          kTypeNames.at(static_cast<std::size_t>(kind)));
    }
  } catch (const nlohmann::json::exception& error) {
    refuse("the mark {} cannot be saved: {}", entries[0].mark.name, error.what());
  }
  return fmt::format("{}{}\n{}", kVersionLine, format, text);
}

}  // namespace floodmark
