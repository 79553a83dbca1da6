#include "ledger/ledger_pages.h"

#include <bit>
#include <charconv>
#include <cmath>

#include "base/failure.h"

namespace floodmark::files {
namespace {

constexpr std::int64_t kMostFilesInCheckpoint = 200;

std::string page_name(std::size_t page, const std::string& id) {
  return fmt::format("page-{}-{}", page, id);
}

// The count makes the list of pages about as long as one page.
std::size_t pages_for(std::int64_t files) {
  if (files <= kMostFilesInCheckpoint) return 0;
  return std::bit_ceil(static_cast<std::size_t>(2 * std::sqrt(static_cast<double>(files))));
}

}  // namespace

std::set<std::string> LedgerRoot::page_names() const {
  std::set<std::string> names;
  for (std::size_t page = 0; page < pages.size(); ++page) {
    if (!pages[page].id.empty()) names.insert(page_name(page, pages[page].id));
  }
  return names;
}

LedgerPages::LedgerPages(LedgerRoot root, ReadPage read)
    : root_(std::move(root)), read_(std::move(read)) {}

std::size_t LedgerPages::page_of(std::string_view key) const {
  std::uint32_t hash = 0;
  std::from_chars(key.data() + 1, key.data() + std::min<std::size_t>(key.size(), 9), hash, 16);
  return root_.pages.empty() ? 0 : hash % root_.pages.size();
}

LedgerPages::Records& LedgerPages::records_of(std::size_t page) {
  if (const auto found = loaded_.find(page); found != loaded_.end()) return found->second;
  std::optional<std::string> text = root_.records;
  if (!root_.pages.empty() && !root_.pages[page].id.empty())
    text = read_(page_name(page, root_.pages[page].id));
  // A run that has no lock may find that later commits have removed the page.
  if (!text) {
    throw Error(ErrorKind::kDestination,
                "a page of the table's record of loaded files is missing. If it was deleted, "
                "reload the table with --full-refresh.",
                Persistence::kTransient);
  }
  Records& records = loaded_[page];
  for (const std::string& line : split(*text, '\n')) {
    if (const auto space = line.find(' '); space != std::string::npos && space > 0)
      records[line.substr(0, space)].push_back(line.substr(space + 1));
  }
  return records;
}

Names LedgerPages::find(const std::string& key) {
  const Records& records = records_of(page_of(key));
  const auto found = records.find(key);
  return found == records.end() ? Names{} : found->second;
}

void LedgerPages::put(const std::string& key, const Names& values) {
  Names& stored = records_of(page_of(key))[key];
  if (stored == values) return;
  stored = values;
  changed_.insert(page_of(key));
}

void LedgerPages::spread_over(std::size_t count) {
  Records all;
  for (std::size_t page = 0; page < std::max<std::size_t>(root_.pages.size(), 1); ++page)
    all.merge(records_of(page));
  loaded_.clear();
  changed_.clear();
  root_.records.clear();
  root_.pages.assign(count, {});
  while (!all.empty()) {
    auto record = all.extract(all.begin());
    const std::size_t page = *changed_.insert(page_of(record.key())).first;
    loaded_[page].insert(std::move(record));
  }
}

StatePages LedgerPages::save() {
  if (pages_for(root_.files) > root_.pages.size()) spread_over(pages_for(root_.files));
  const std::string id = random_id().substr(0, 10);
  StatePages added;
  for (const std::size_t page : std::exchange(changed_, {})) {
    std::string text;
    for (const auto& [key, values] : loaded_.at(page)) {
      for (const std::string& value : values) text += fmt::format("{} {}\n", key, value);
    }
    if (root_.pages.empty()) {
      root_.records = std::move(text);
    } else {
      root_.pages[page].id = id;
      added[page_name(page, id)] = std::move(text);
    }
  }
  return added;
}

}  // namespace floodmark::files
