#include "connectors/kafka/keyed_messages.h"

#include "data/cell_json.h"
#include "data/cell_text.h"
#include "data/number_text.h"

namespace floodmark::kafka {
namespace {

// Returns one text for all the ways to write a value, such as 7 and 7.0.
std::string canonical(const Type& type, std::string_view text) {
  if (type.is_number()) {
    const auto number = Decimal::try_parse(text);
    return number ? number->text() : std::string(text);
  }
  return has_text_layout(type) || type.kind == kUntyped ? std::string(text)
                                                        : canonical_text(type, text);
}

// A column with no type has never had a value.
bool fits(const Type& type, const std::optional<std::string>& text) {
  if (!text || type.kind == kUntyped) return false;
  try {
    canonical_text(type, *text);
    return true;
  } catch (const BadValue&) {
    return false;
  }
}

std::optional<std::string> text_of(Part part, const rd_kafka_message_t& message) {
  switch (part) {
    case Part::kKey: return std::optional<std::string>(key_of(message));
    case Part::kValue: return std::optional<std::string>(value_of(message));
    case Part::kPartition: return std::to_string(message.partition);
    case Part::kOffset: return std::to_string(message.offset);
    case Part::kTimestamp: return std::to_string(timestamp_of(message));
    case Part::kHeaders: return headers_json(message);
    default: return std::nullopt;
  }
}

// An earlier run may have loaded a key's newer message already, if an open transaction, a limit or
// a slow producer held back the older message's partition.
OffsetRanges loaded_since(Consumer& consumer, OffsetRanges loaded, std::int64_t timestamp) {
  const Offsets starts = consumer.list_offsets(std::max<std::int64_t>(timestamp, 0));
  for (auto& [partition, range] : loaded)
    range.first =
        starts.contains(partition) ? std::max(range.first, starts.at(partition)) : range.end;
  return loaded;
}

}  // namespace

KeyedMessages::KeyedMessages(Consumer& consumer, std::vector<KeyColumn> key,
                             const OffsetRanges& retained, const OffsetRanges& window,
                             std::optional<KeyMatch>& key_match)
    : key_(std::move(key)),
      key_match_(key_match),
      field_count_(std::ranges::count(key_, Part::kField, &KeyColumn::part)),
      spans_partitions_(std::ranges::count_if(
                            retained, [](const auto& each) { return !each.second.empty(); }) > 1),
      can_delete_(std::ranges::all_of(key_, [](const KeyColumn& column) {
        return column.part == Part::kKey || column.part == Part::kPartition ||
               column.part == Part::kField;
      })) {
  OffsetRanges before;
  for (const auto& [partition, range] : window) {
    if (const OffsetRange earlier{retained.at(partition).first, range.first}; !earlier.empty())
      before[partition] = earlier;
  }
  if (std::ranges::all_of(window, [](const auto& each) { return each.second.empty(); })) return;
  const bool may_overlap = spans_partitions_ && !before.empty();
  if (field_count_ == 0 && !may_overlap) return;
  if (field_count_ > 0 && !key_match_) {
    key_match_ = KeyMatch::kUnseen;
    for_each_message(consumer, before, [this](const auto& message) { compare_keys(message); });
  }
  // The whole window is scanned first, so that no decision depends on the order of reading.
  std::optional<std::int64_t> oldest;
  bool has_tombstones = false;
  for_each_message(consumer, window, [&](const auto& message) {
    oldest = std::min(oldest.value_or(INT64_MAX), timestamp_of(message));
    has_tombstones = has_tombstones || !value_of(message);
    if (field_count_ > 0) compare_keys(message);
  });
  if (!oldest) return;
  const OffsetRanges overlap =
      may_overlap ? loaded_since(consumer, before, *oldest) : OffsetRanges{};
  if (field_count_ > 0 && can_delete_) {
    MessageKeys opaque;
    const auto note = [&](const auto& message) {
      const auto message_key = key_of(message);
      if (message_key && !value_of(message) && !find_key(message)) opaque.emplace(*message_key);
    };
    if (has_tombstones) for_each_message(consumer, window, note);
    for_each_message(consumer, overlap, note);
    OffsetRanges all = window;
    for (auto& [partition, range] : all) range.first = retained.at(partition).first;
    if (!opaque.empty()) trace_rows(consumer, all, opaque);
  }
  for_each_message(consumer, overlap, [this](const auto& message) {
    for (const Values& row : rows_of(message).value_or(std::vector<Values>{}))
      is_newest(message, row, false);
  });
}

KeyedMessages::Write KeyedMessages::Write::of(const rd_kafka_message_t& message) {
  return {message.partition, message.offset, timestamp_of(message),
          std::optional<std::string>(key_of(message))};
}

// A message key that does not fit the key's type is harmless, since it can name no other row.
void KeyedMessages::compare_keys(const rd_kafka_message_t& message) {
  if (key_match_ == KeyMatch::kDiffers || !key_of(message) || !value_of(message) ||
      !find_key(message))
    return;
  Values others = values_;
  if (!parse_message_key(message, others, true)) return;
  if (others == values_)
    key_match_ = KeyMatch::kAgrees;
  else if (fields_fit(others))
    key_match_ = KeyMatch::kDiffers;
}

void KeyedMessages::trace_rows(Consumer& consumer, const OffsetRanges& ranges,
                               const MessageKeys& keys) {
  for_each_message(consumer, ranges, [&](const auto& message) {
    if (!key_of(message) || !value_of(message)) return;
    const std::string message_key(key_of(message).value_or(""));
    if (!keys.contains(message_key) || !find_key(message)) return;
    rows_by_message_key_[message_key].insert(values_);
    writes_.try_emplace(values_);
  });
  if (writes_.empty()) return;
  for_each_message(consumer, ranges, [this](const auto& message) {
    if (!value_of(message) || !find_key(message)) return;
    if (const auto row = writes_.find(values_); row != writes_.end())
      row->second.push_back(Write::of(message));
  });
}

bool KeyedMessages::parse_fields(std::string_view json, Values& values) {
  std::int64_t found = 0;
  try {
    parser_.parse(json, [&](std::string_view name, const records::JsonField& field) {
      const auto column = std::ranges::find(key_, name, &KeyColumn::name);
      if (column == key_.end() || column->part != Part::kField ||
          field.shape == records::Shape::kNull)
        return;
      values[static_cast<std::size_t>(column - key_.begin())] =
          canonical(column->type, column->type.kind == kJson ? field.json : field.text);
      ++found;
    });
  } catch (const BadValue&) {
    return false;
  }
  return found == field_count_;
}

// A message key is a JSON object with the key's fields, or the one field's value as JSON or bare
// text. Only the object names its fields, so the other forms need `is_trusted`.
bool KeyedMessages::parse_message_key(const rd_kafka_message_t& message, Values& values,
                                      bool is_trusted) {
  const std::string_view key = key_of(message).value_or("");
  if (key.starts_with('{') && parse_fields(key, values)) return true;
  if (!is_trusted || field_count_ != 1 || !is_utf8(key)) return false;
  std::string start = "{";
  append_json_string(start, std::ranges::find(key_, Part::kField, &KeyColumn::part)->name);
  start += ':';
  if (parse_fields(fmt::format("{}{}}}", start, key), values)) return true;
  append_json_string(start, key);
  return parse_fields(start + "}", values);
}

bool KeyedMessages::find_key(const rd_kafka_message_t& message) {
  values_.clear();
  for (const KeyColumn& column : key_) values_.push_back(text_of(column.part, message));
  const auto value = value_of(message);
  if (field_count_ == 0)
    return value || key_of(message) ||
           std::ranges::all_of(values_, [](const auto& each) { return each.has_value(); });
  if (value) return parse_fields(*value, values_);
  return key_of(message) && parse_message_key(message, values_, key_match_ == KeyMatch::kAgrees) &&
         fields_fit(values_);
}

bool KeyedMessages::fields_fit(const Values& values) const {
  for (std::size_t i = 0; i < key_.size(); ++i) {
    if (key_[i].part == Part::kField && !fits(key_[i].type, values[i])) return false;
  }
  return true;
}

// `row` was written under the tombstone's message key. If that is not the row's primary key, the
// row may since have moved to another message key, and then it stays.
bool KeyedMessages::deletes(const rd_kafka_message_t& tombstone, const Values& row) {
  for (std::size_t i = 0; i < key_.size(); ++i) {
    if (key_[i].part != Part::kField && row[i] != text_of(key_[i].part, tombstone)) return false;
  }
  if (Values own = row; parse_message_key(tombstone, own, true) && own == row) return true;
  const Write end = Write::of(tombstone);
  const Write* last = nullptr;
  for (const Write& write : writes_.at(row)) {
    if (write.precedes(end) && (last == nullptr || last->precedes(write))) last = &write;
  }
  return last != nullptr && last->message_key == end.message_key;
}

std::optional<std::vector<KeyedMessages::Values>> KeyedMessages::rows_of(
    const rd_kafka_message_t& message) {
  if (find_key(message)) return std::vector<Values>(1, values_);
  const auto message_key = key_of(message);
  if (value_of(message) || !message_key) return std::nullopt;
  const auto written = rows_by_message_key_.find(std::string(*message_key));
  if (written == rows_by_message_key_.end()) return std::nullopt;
  std::vector<Values> rows;
  for (const Values& row : written->second) {
    if (deletes(message, row)) rows.push_back(row);
  }
  return rows;
}

bool KeyedMessages::is_newest(const rd_kafka_message_t& message, const Values& row,
                              bool is_in_window) {
  if (!spans_partitions_) return true;
  std::string key;
  for (const auto& value : row) key += value ? fmt::format("{}:{}", value->size(), *value) : "-";
  const Newest here{timestamp_of(message), message.partition};
  Newest& newest = newest_.try_emplace(std::move(key), here).first->second;
  if (here.timestamp > newest.timestamp) newest = here;
  if (here.partition == newest.partition) return true;
  if (here.timestamp == newest.timestamp && is_in_window) newest.tied_with = here.partition;
  return false;
}

KeyedMessages::Action KeyedMessages::decide(const rd_kafka_message_t& message) {
  const bool is_tombstone = !value_of(message);
  auto rows = rows_of(message);
  if (!rows) {
    unknown_tombstones_ += is_tombstone ? 1 : 0;
    // A value without its key is passed on, so that the key check reports it.
    return is_tombstone ? Action::kSkip : Action::kWrite;
  }
  rows_left_ = std::move(*rows);
  std::erase_if(rows_left_, [&](const Values& row) { return !is_newest(message, row, true); });
  if (rows_left_.empty()) return Action::kSkip;
  next_deleted_row();
  return is_tombstone && can_delete_ ? Action::kDelete : Action::kWrite;
}

bool KeyedMessages::next_deleted_row() {
  if (rows_left_.empty()) return false;
  values_ = std::move(rows_left_.back());
  rows_left_.pop_back();
  return true;
}

const std::string* KeyedMessages::tombstone_field(const std::string& name) const {
  const auto column = std::ranges::find(key_, name, &KeyColumn::name);
  return column == key_.end()
             ? nullptr
             : &values_.at(static_cast<std::size_t>(column - key_.begin())).value();
}

void KeyedMessages::finish(const Context& context) const {
  for (const auto& [key, newest] : newest_) {
    if (newest.tied_with < 0) continue;
    fail(
        ErrorKind::kData,
        "partitions {} and {} each have a message of one key with the timestamp {}, so it is "
        "unknown which is newer. Send the current value of that key again and run once without any "
        "--sql-limit, so that the run reaches it. Or load every message with append.",
        std::min(newest.partition, newest.tied_with), std::max(newest.partition, newest.tied_with),
        newest.timestamp);
  }
  if (unknown_tombstones_ > 0)
    context.warn(fmt::format(
        "{} tombstones deleted nothing, since neither their message keys nor earlier messages give "
        "the --primary-key.{}",
        unknown_tombstones_,
        field_count_ > 0 ? " To delete by the message key, use --primary-key _kafka_key." : ""));
}

}  // namespace floodmark::kafka
