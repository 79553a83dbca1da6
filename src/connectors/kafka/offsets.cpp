#include "connectors/kafka/offsets.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark::kafka {
namespace {

Offsets parse(const Value& edge) {
  const auto json = nlohmann::json::parse(edge.text(), nullptr, false);
  Offsets offsets;
  for (const auto& [name, offset] : json.items()) {
    const auto partition = try_parse_integer(name);
    if (partition && std::in_range<std::int32_t>(*partition) && offset.is_number_unsigned())
      offsets[static_cast<std::int32_t>(*partition)] = offset;
  }
  if (!json.is_object() || offsets.size() != json.size())
    refuse(R"('{}' is not a map of partitions to offsets. Write it like {{"0":120,"1":7}}.)",
           excerpt(edge.text(), 60));
  return offsets;
}

Value to_value(const Offsets& offsets) {
  nlohmann::json json = nlohmann::json::object();
  for (const auto& [partition, offset] : offsets) json[std::to_string(partition)] = offset;
  return Value::parse(ValueKind::kOffsets, json.dump());
}

void check_retained(Offsets start, const OffsetRanges& retained, const std::string& topic) {
  for (const auto& [partition, offset] : start) {
    if (retained.contains(partition) && offset <= retained.at(partition).end) continue;
    fail_rewritten(
        fmt::format("the mark is at offset {} of partition {}, which topic {} does not reach: it "
                    "was truncated or recreated",
                    offset, partition, topic));
  }
  std::int64_t lost = 0;
  for (const auto& [partition, range] : retained) {
    lost += std::max<std::int64_t>(range.first - start[partition], 0);
    start[partition] = std::max(start[partition], range.first);
  }
  if (lost > 0)
    fail(ErrorKind::kData,
         "topic {} has deleted {} offsets that were never loaded. To go on without them, run "
         "floodmark state set --value '{}'.",
         topic, lost, to_value(start).text());
}

}  // namespace

void fail_rewritten(const std::string& evidence) {
  fail(ErrorKind::kSource,
       "{}, so the mark is no longer valid. To replace the table's rows, pass --full-refresh. To "
       "keep them, under append or a --primary-key of your own, read the topic from its start with "
       "floodmark state set --value '{{}}'.",
       evidence);
}

OffsetRanges ranges_of(const Query& query, const OffsetRanges& retained, const std::string& topic) {
  OffsetRanges ranges = retained;
  for (const CursorRange& range : query.ranges) {
    if (!range.window ||
        (range.window->start.value && range.window->start.value == range.window->stop.value))
      return {};
    const auto& [expression, start, stop] = *range.window;
    Offsets from = start.value ? parse(*start.value) : Offsets{};
    Offsets to = stop.value ? parse(*stop.value) : Offsets{};
    if (start.value) check_retained(from, retained, topic);
    for (auto& [partition, offsets] : ranges) {
      offsets.first = std::max(offsets.first, from[partition]);
      // An end beyond the topic's own is kept, so that the read fails.
      if (stop.value)
        offsets.end =
            query.ranges.size() == 1 ? to[partition] : std::min(offsets.end, to[partition]);
    }
  }
  return ranges;
}

OffsetRanges limited(OffsetRanges ranges, std::int64_t rows) {
  std::vector<OffsetRange*> shortest_first;
  for (auto& entry : ranges) shortest_first.push_back(&entry.second);
  std::ranges::sort(shortest_first, {},
                    [](const OffsetRange* range) { return range->end - range->first; });
  auto left = std::ssize(shortest_first);
  for (OffsetRange* range : shortest_first) {
    const std::int64_t taken =
        std::clamp<std::int64_t>(range->end - range->first, 0, rows / left--);
    range->end = range->first + taken;
    rows -= taken;
  }
  return ranges;
}

Bounds bounds_of(const OffsetRanges& ranges) {
  Offsets first;
  Offsets end;
  for (const auto& [partition, range] : ranges) {
    first[partition] = range.first;
    end[partition] = std::max(range.first, range.end);
  }
  return {to_value(first), to_value(end)};
}

}  // namespace floodmark::kafka
