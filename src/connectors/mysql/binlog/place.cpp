#include "connectors/mysql/binlog/place.h"

#include <charconv>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/failure.h"

namespace floodmark::mysql::binlog {
namespace {

constexpr std::uint64_t kLastNumber = std::numeric_limits<std::uint64_t>::max() - 1;

template <typename Number = std::uint64_t>
Number whole_number(std::string_view digits) {
  Number number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end())
    throw BadValue(digits, "is no part of a place in a binlog");
  return number;
}

}  // namespace

Coordinates Coordinates::in_file(std::string_view name, std::uint64_t offset) {
  return {whole_number<std::uint32_t>(name.substr(name.rfind('.') + 1)), offset};
}

Coordinates Coordinates::parse(const LogPosition& position) {
  const std::size_t colon = position.find(':');
  return in_file(position.substr(0, colon), whole_number(position.substr(colon + 1)));
}

LogPosition Coordinates::text() const { return fmt::format("{:010}:{:012}", file, offset); }

GtidSet GtidSet::parse(std::string_view text) {
  GtidSet set;
  for (const std::string& item : split(text, ',')) {
    if (trim(item).empty()) continue;
    const Names parts = split(trim(item), ':');
    std::string source = parts[0];
    if (const std::size_t dash = source.rfind('-'); parts.size() == 1)
      set.add(source.substr(0, dash), 1, whole_number(source.substr(dash + 1)));
    for (const std::string& part : parts | std::views::drop(1)) {
      if (part.empty() || !is_digit(part[0])) {
        source = parts[0] + ":" + part;
        continue;
      }
      const std::size_t dash = part.find('-');
      set.add(source, whole_number(part.substr(0, dash)), whole_number(part.substr(dash + 1)));
    }
  }
  return set;
}

std::string GtidSet::text() const {
  Names items;
  for (const auto& [source, ranges] : ranges_) {
    std::string& item = items.emplace_back(source);
    for (const auto& [first, last] : ranges) item += fmt::format(":{}-{}", first, last);
  }
  return join(items, ",");
}

void GtidSet::add(const std::string& source, std::uint64_t first, std::uint64_t last) {
  last = std::min(last, kLastNumber);
  if (first > last) return;
  auto& ranges = ranges_[source];
  auto next = ranges.upper_bound(first);
  const bool extends = next != ranges.begin() && std::prev(next)->second + 1 >= first;
  std::uint64_t& end = extends ? std::prev(next)->second : ranges[first];
  end = std::max(end, last);
  for (; next != ranges.end() && next->first <= end + 1; next = ranges.erase(next))
    end = std::max(end, next->second);
}

void GtidSet::add(const GtidSet& other) {
  for (const auto& [source, ranges] : other.ranges_) {
    for (const auto& [first, last] : ranges) add(source, first, last);
  }
}

bool GtidSet::has(const std::string& source, std::uint64_t first, std::uint64_t last) const {
  const auto found = ranges_.find(source);
  if (found == ranges_.end()) return false;
  const auto next = found->second.upper_bound(first);
  return next != found->second.begin() && std::prev(next)->second >= last;
}

bool GtidSet::has(const GtidSet& other) const {
  for (const auto& [source, ranges] : other.ranges_) {
    for (const auto& [first, last] : ranges) {
      if (!has(source, first, last)) return false;
    }
  }
  return true;
}

bool GtidSet::shares_a_source(const GtidSet& other) const {
  return std::ranges::any_of(
      ranges_, [&other](const auto& own) { return other.ranges_.contains(own.first); });
}

std::uint64_t GtidSet::last_in_domain(const Gtid& gtid) const {
  const std::string domain = gtid.source.substr(0, gtid.source.find('-') + 1);
  std::uint64_t last = 0;
  for (const auto& [source, ranges] : ranges_) {
    if (source.starts_with(domain)) last = std::max(last, ranges.rbegin()->second);
  }
  return last;
}

Bookmark Bookmark::parse(const std::string& text) {
  try {
    const auto json = nlohmann::json::parse(text);
    Bookmark found{json.at(0),
                   GtidSet::parse(json.at(1).get<std::string>()),
                   {},
                   Coordinates::parse(json.at(3))};
    for (const auto& [id, position] : json.at(2).items())
      found.prepared[id] = Coordinates::parse(position);
    return found;
  } catch (const nlohmann::json::exception&) {
    fail_damaged_place();
  }
}

std::string Bookmark::text() const {
  using Json = nlohmann::json;
  Json places = Json::object();
  for (const auto& [id, at] : prepared) places[id] = at.text();
  return Json::array({stamp, gtids.text(), places, overlap_end.text()})
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace floodmark::mysql::binlog
