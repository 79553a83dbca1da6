#include "ledger/ledger.h"

#include <nlohmann/json.hpp>

#include "ledger/content.h"

namespace floodmark::files {
namespace {

constexpr std::size_t kKeyDigits = 20;

auto fields_of(SeenFile& file) {
  return std::tie(file.version, file.content, file.tag, file.filter, file.settings);
}

auto fields_of(LoadedFile& file) {
  return std::tie(file.name, file.sheet, file.partition, file.inode, file.modified, file.bytes,
                  file.lines.first, file.lines.smallest, file.rows, file.filter, file.options,
                  file.has_moved);
}

template <typename Record>
std::string record_text(Record record) {
  const nlohmann::json array = std::apply(
      [](const auto&... fields) { return nlohmann::json::array({fields...}); }, fields_of(record));
  return array.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <typename Record>
Record record_from(const std::string& text) {
  Record record;
  try {
    const nlohmann::json array = nlohmann::json::parse(text);
    std::size_t position = 0;
    std::apply([&](auto&... fields) { (array.at(position++).get_to(fields), ...); },
               fields_of(record));
  } catch (const nlohmann::json::exception&) {
    fail(ErrorKind::kDestination,
         "the table's record of loaded files is damaged. Reload the table with --full-refresh.");
  }
  return record;
}

std::string inode_key(const std::string& inode) {
  return "i" + digest_of(inode.substr(0, inode.find('.')), kKeyDigits);
}

std::string start_key(std::uint64_t start) { return fmt::format("s{:012x}", start >> 16); }

// The key omits the digest of a web address's query, so that its other queries are found too.
std::string name_key(const std::string& name) {
  return "n" +
         without_compression(name.starts_with("http") ? name.substr(0, name.find('?')) : name);
}

}  // namespace

std::vector<std::size_t> Holders::like(const LoadedFile& file) const {
  std::vector<std::size_t> found;
  for (const std::string& key : {name_key(file.name), inode_key(file.inode)}) {
    for (auto at = index_.lower_bound({key, 0}); at != index_.end() && at->first == key; ++at)
      found.push_back(at->second);
  }
  return found;
}

void Holders::put(const LoadedFile& file) {
  std::size_t position = files_.size();
  for (const std::size_t other : like(file)) {
    const LoadedFile& held = files_[other];
    if (std::tie(held.name, held.sheet, held.filter) ==
        std::tie(file.name, file.sheet, file.filter))
      position = other;
  }
  files_.resize(std::max(files_.size(), position + 1));
  files_[position] = file;
  index_.emplace(name_key(file.name), position);
  if (!file.inode.empty()) index_.emplace(inode_key(file.inode), position);
}

std::string Ledger::key_of(const std::string& url, const std::string& sheet) {
  return "p" + digest_of(sheet.empty() ? url : url + "#" + sheet, kKeyDigits);
}

std::string Ledger::version_of(std::int64_t size, const std::string& version,
                               const std::string& inode) {
  return digest_of(fmt::format("{} {} {}", size, version, inode), 16);
}

std::string Ledger::content_of_tag(const std::string& tag) { return digest_of("tag " + tag, 32); }

void Ledger::add_format_1(LedgerRoot& root, const std::string& url, std::int64_t size,
                          const std::string& version, const std::string& tag) {
  const std::string content = content_of_tag(tag);
  LoadedFile file{.name = url, .bytes = -1};
  if (const auto hash = url.rfind('#');
      hash != std::string::npos && format_of(url.substr(0, hash)) == Format::kXlsx)
    file = {.name = url.substr(0, hash), .sheet = url.substr(hash + 1), .bytes = -1};
  const SeenFile seen{version.empty() ? "" : version_of(size, version, ""), content, tag};
  root.records += fmt::format("{} {}\nc{} {}\n", key_of(url, ""), record_text(seen), content,
                              record_text(file));
  root.has_format_1 = true;
  ++root.files;
}

std::optional<SeenFile> Ledger::seen_at(const std::string& key) {
  const Names found = pages_.find(key);
  return found.empty() ? std::nullopt : std::optional(record_from<SeenFile>(found[0]));
}

void Ledger::see(const std::string& key, const SeenFile& file) {
  if (pages_.find(key).empty()) ++root().files;
  pages_.put(key, {record_text(file)});
}

Holders& Ledger::holders_of(const std::string& content) {
  if (const auto found = holders_.find(content); found != holders_.end()) return found->second;
  Holders holders;
  for (const std::string& text : pages_.find("c" + content))
    holders.put(record_from<LoadedFile>(text));
  return holders_[content] = std::move(holders);
}

std::string Ledger::content_at(const std::string& inode) {
  const Names found = inode.empty() ? Names{} : pages_.find(inode_key(inode));
  return found.empty() ? "" : found[0];
}

void Ledger::note_inode(const std::string& inode, const std::string& content) {
  if (!inode.empty()) pages_.put(inode_key(inode), {content});
}

Names Ledger::contents_with_start(std::uint64_t start) { return pages_.find(start_key(start)); }

void Ledger::note_start(std::uint64_t start, const std::string& content) {
  // Any number of files may begin alike, and a run must not have to look for them all.
  constexpr std::size_t kMostContents = 16;
  Names contents = contents_with_start(start);
  if (contains(contents, content)) return;
  if (contents.size() == kMostContents) contents.erase(contents.begin());
  contents.push_back(content);
  pages_.put(start_key(start), contents);
}

void Ledger::forget_start(std::uint64_t start, const std::string& content) {
  Names contents = contents_with_start(start);
  std::erase(contents, content);
  pages_.put(start_key(start), contents);
}

std::map<std::size_t, std::uint64_t> Ledger::sums_of(const Listing& listing) {
  std::map<std::size_t, std::uint64_t> sums;
  if (root().pages.empty()) return sums;
  for (const auto& [key, file] : listing) {
    const std::string all =
        fmt::format("{} {} {} {}", key, file.version, file.filter, file.settings);
    sums[pages_.page_of(key)] += std::stoull(digest_of(all, 16), nullptr, 16);
  }
  return sums;
}

std::vector<bool> Ledger::listed_before(const Listing& listing) {
  const auto sums = sums_of(listing);
  std::vector<bool> known(listing.size());
  for (std::size_t i = 0; i < listing.size() && !sums.empty(); ++i) {
    const std::size_t page = pages_.page_of(listing[i].first);
    known[i] = sums.at(page) == root().pages[page].listing;
  }
  return known;
}

StatePages Ledger::save(const Listing& listing) {
  for (auto& [content, holders] : holders_) {
    Names texts;
    // A file with no rows cannot cause duplicates, so it is not stored.
    for (const LoadedFile& file : holders.all()) {
      if (file.rows != 0) texts.push_back(record_text(file));
    }
    pages_.put("c" + content, texts);
  }
  StatePages added = pages_.save();
  for (const auto& [page, sum] : sums_of(listing)) root().pages[page].listing = sum;
  return added;
}

}  // namespace floodmark::files
