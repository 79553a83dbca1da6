#include "capture/changes/value_chains.h"

namespace floodmark {

ValueChains::ValueChains(const TableChanges& changes, std::vector<std::size_t> key)
    : spool_(changes.spool),
      unsent_(changes.unsent.begin(), changes.unsent.end()),
      key_(std::move(key)),
      values_(unsent_.size()) {
  // A bit that two keys share only makes one of them be remembered needlessly.
  constexpr std::int64_t kBitsPerRow = 32;
  constexpr std::int64_t kMostBits = std::int64_t{1} << 28;
  std::vector<bool> is_written(std::clamp<std::int64_t>(spool_.rows() * kBitsPerRow, 1, kMostBits));
  const std::hash<std::string> hash;
  for (ChangeSpool::Reader reader(spool_); const SpooledChange* change = reader.next();) {
    if (is_partial(*change)) {
      const std::size_t base = hash(key_of(*change, true));
      if (is_written[base % is_written.size()]) chained_.insert(base);
    }
    if (change->operation < Operation::kDelete)
      is_written[hash(key_of(*change, false)) % is_written.size()] = true;
  }
}

std::string ValueChains::key_of(const SpooledChange& change, bool former) const {
  std::string text;
  for (std::size_t part = 0; part < key_.size(); ++part) {
    const std::string_view bytes =
        (former && !change.former_key.empty() ? change.former_key[part] : change.cells[key_[part]])
            .bytes;
    text.append(std::to_string(bytes.size())).append(" ").append(bytes);
  }
  return text;
}

bool ValueChains::is_partial(const SpooledChange& change) const {
  return std::ranges::any_of(unsent_, [&change](std::size_t i) {
    return change.cells[i].state == LogCell::State::kUnsent;
  });
}

LogRow ValueChains::complete(SpooledChange& change, const ChangeSpool::Reader& reader) {
  const auto earlier = is_partial(change) ? rows_.find(key_of(change, true)) : rows_.end();
  row_.cells.resize(unsent_.size());
  for (std::size_t i = 0; i < unsent_.size(); ++i) {
    LogCell& cell = change.cells[unsent_[i]];
    if (cell.state != LogCell::State::kUnsent || earlier == rows_.end()) {
      row_.cells[i] = {cell.state, cell.state == LogCell::State::kValue ? reader.place_of(cell)
                                                                        : ChangeSpool::Place{}};
      continue;
    }
    row_.cells[i] = earlier->second.cells[i];
    cell = {row_.cells[i].state};
    if (cell.state == LogCell::State::kValue)
      cell.bytes = values_[i] = spool_.read(row_.cells[i].place);
  }
  row_.base_key.resize(key_.size());
  base_key_.clear();
  for (std::size_t part = 0; part < key_.size(); ++part) {
    const LogCell& own =
        change.former_key.empty() ? change.cells[key_[part]] : change.former_key[part];
    row_.base_key[part] =
        earlier != rows_.end() ? std::string_view(earlier->second.base_key[part]) : own.bytes;
    base_key_.push_back({own.state, row_.base_key[part]});
  }
  if (change.operation < Operation::kDelete && !chained_.empty()) {
    if (std::string key = key_of(change, false); chained_.contains(std::hash<std::string>()(key)))
      rows_[std::move(key)] = row_;
  }
  return base_key_;
}

}  // namespace floodmark
