// Reads web and SFTP servers. A file is read twice, so it is fetched into a temporary file.
#include <arrow/io/memory.h>

#include <cstdlib>
#include <set>

#include "net/curl.h"
#include "storage/address.h"
#include "storage/links.h"
#include "storage/spool.h"

namespace floodmark::files {
namespace {

class Server : public ObjectStore {
 public:
  Server(const Address& address, const Context& context, ErrorKind kind)
      : ObjectStore(context, kind, address.scheme + "://" + address.server),
        address_(address),

        curl_(context) {}

  std::shared_ptr<arrow::io::RandomAccessFile> open(const FileEntry& file) override {
    const Spool* spool = fetch(file.path);
    if (spool == nullptr) fail_to("read", file.path, "it is gone");
    return spool->open();
  }

 protected:
  virtual void begin(const std::string& path) = 0;

  void log_in() {
    if (address_.user) curl_.set(CURLOPT_USERNAME, address_.user->c_str());
    if (address_.password) curl_.set(CURLOPT_PASSWORD, address_.password->c_str());
  }

  // Returns false if there is no such file.
  bool perform(const std::string& path, const std::function<void(std::string_view)>& receive) {
    const CURLcode code = curl_.perform(receive, error_kind(), "cannot read " + url(path));
    const auto status = curl_.info<long>(CURLINFO_RESPONSE_CODE);
    const bool is_web = address_.kind == Address::Kind::kWeb;
    if (code == CURLE_REMOTE_FILE_NOT_FOUND || status == 404) return false;
    if (is_web && status != 0 && status != 200) {
      fail_to("read", path, fmt::format("the server answered {}", status),
              status == 429 || status >= 502 ? Persistence::kTransient : Persistence::kPermanent);
    }
    if (!is_web && code == CURLE_PEER_FAILED_VERIFICATION) {
      fail_to("read", path,
              "the server's host key is unknown or has changed. Check it, and add it to "
              "~/.ssh/known_hosts or to the file that the known_hosts option names");
    }
    if (code == CURLE_OK) return true;
    const bool dropped =
        code == CURLE_PARTIAL_FILE || code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING;
    fail_to("read", path, curl_easy_strerror(code),
            dropped ? Persistence::kTransient : Persistence::kPermanent);
  }

  const Spool* fetch(const std::string& path) {
    if (const auto found = fetched_.find(path); found != fetched_.end()) return found->second.get();
    // Each spool takes a file descriptor, and a process has only so many.
    constexpr std::size_t kMostKept = 200;
    if (fetched_.size() == kMostKept) fetched_.erase(std::prev(fetched_.end()));
    auto spool = std::make_unique<Spool>();
    begin(path);
    if (!perform(path, [&spool](std::string_view bytes) { spool->append(bytes); })) return nullptr;
    return (fetched_[path] = std::move(spool)).get();
  }

  Address address_;
  Curl curl_;

 private:
  std::map<std::string, std::unique_ptr<Spool>> fetched_;
};

class Web : public Server {
 public:
  using Server::Server;

  // Headers say too little to tell versions apart, so the bytes do.
  std::optional<FileEntry> stat(const std::string& path) override {
    if (const auto known = replies_.find(path); known != replies_.end()) return known->second.file;
    const Spool* spool = fetch(path);
    if (spool == nullptr) return std::nullopt;
    Reply reply{.file = {path, spool->size()}, .next = next_page(path)};
    reply.file.version = content_id(reply.file);
    return (replies_[path] = reply).file;
  }

  std::vector<FileEntry> list(const std::string& /*folder*/, Depth /*depth*/) override {
    return {};
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const FileEntry& file) override {
    const auto known = replies_.find(file.path);
    if (known == replies_.end() || !known->second.offset) return Server::open(file);
    return std::make_shared<arrow::io::BufferReader>(
        must(pages_.value().open()->ReadAt(*known->second.offset, file.size), "read", file.path));
  }

  std::vector<FileEntry> later_pages(const FileEntry& first) override {
    constexpr std::size_t kMostPages = 10'000;
    constexpr int kMostEqualPages = 20;
    std::vector<FileEntry> pages;
    std::set<std::string> asked = {
        resolve_url(url_of(first.path), url_of(first.path)).value_or("")};
    int equal = 1;
    for (Reply last = replies_.at(first.path); last.next;) {
      const std::string path = fmt::format("{}{}{}", first.path, kPageMark, pages.size() + 2);
      if (!asked.insert(*last.next).second)
        fail_to("read", path, "the server's link to it leads back to an earlier page");
      if (pages.size() + 1 == kMostPages)
        fail_to("read", path, "a reply may have 10,000 pages. Ask for larger ones, or fewer rows");
      const Reply page = replies_[path] = fetch_page(path, *last.next);
      equal = page.file.version == last.file.version ? equal + 1 : 1;
      if (equal == kMostEqualPages)
        fail_to("read", path, "the server gives the same page over and over");
      pages.push_back(page.file);
      last = page;
    }
    return pages;
  }

 private:
  struct Reply {
    FileEntry file;
    std::optional<std::string> next;     // The next page's URL may hold a secret.
    std::optional<std::int64_t> offset;  // A later page starts here in pages_.
  };

  std::string url_of(const std::string& path) const {
    return replace_all(url(path) + address_.query, " ", "%20");
  }

  void begin(const std::string& path) override { begin_at(url_of(path)); }

  void begin_at(const std::string& target) {
    curl_.begin(target);
    if (origin_of(target) == origin_of(url("/"))) log_in();
    curl_.set(CURLOPT_FOLLOWLOCATION, 1L);
    curl_.set(CURLOPT_REDIR_PROTOCOLS_STR, address_.scheme == "https" ? "https" : "http,https");
    curl_.set(CURLOPT_FAILONERROR, 1L);
  }

  Reply fetch_page(const std::string& path, const std::string& target) {
    Spool& pages = pages_ ? *pages_ : pages_.emplace();
    const std::int64_t offset = pages.size();
    begin_at(target);
    if (!perform(path, [&pages](std::string_view bytes) { pages.append(bytes); }))
      fail_to("read", path, "the server links to it, and answered 404");
    const FileEntry file{path, pages.size() - offset};
    const auto bytes = must(pages.open()->ReadAt(offset, file.size), "read", path);
    return {{path, file.size, sha256(std::string_view(*bytes))}, next_page(path), offset};
  }

  // Returns the next page's URL from the reply that has just been received.
  std::optional<std::string> next_page(const std::string& path) {
    curl_header* header = nullptr;
    for (std::size_t i = 0;
         curl_easy_header(curl_.handle(), "Link", i, CURLH_HEADER, -1, &header) == CURLHE_OK; ++i) {
      const auto link = next_link(header->value);
      if (!link) continue;
      const std::string base = curl_.info<char*>(CURLINFO_EFFECTIVE_URL);
      auto next = resolve_url(base, *link);
      if (!next) fail_to("read", path, "its link to the next page is not a web address");
      if (const std::string origin = origin_of(*next);
          origin != origin_of(base) && origin != origin_of(url("/")))
        fail_to("read", path,
                fmt::format("its next page is on another server, {}, and floodmark follows no link "
                            "there. Give the address on that server",
                            origin));
      return next;
    }
    return std::nullopt;
  }

  std::map<std::string, Reply> replies_;
  std::optional<Spool> pages_;
};

class Sftp : public Server {
 public:
  Sftp(Address& address, const Context& context, ErrorKind kind)
      : Server(address, context, kind),
        known_hosts_(address.options.take("known_hosts").value_or(home() + "/.ssh/known_hosts")),
        key_file_(address.options.take("key_file")),
        passphrase_(address.options.take("key_passphrase")) {}

  std::optional<FileEntry> stat(const std::string& path) override {
    const std::string folder = path.substr(0, path.rfind('/'));
    if (path.size() <= 1 || contains(entries(folder).folders, file_name(path)))
      return FileEntry{.path = path, .is_folder = true};
    return stat_file(path);
  }

  std::vector<FileEntry> list(const std::string& folder, Depth depth) override {
    std::vector<FileEntry> files;
    const Entries& found = entries(folder);
    for (const std::string& name : found.files) {
      if (auto file = stat_file(join_path(folder, name))) files.push_back(*std::move(file));
    }
    for (const std::string& name : depth == Depth::kTree ? found.folders : Names{})
      std::ranges::move(list(join_path(folder, name), depth), std::back_inserter(files));
    return files;
  }

 private:
  struct Entries {
    Names files;
    Names folders;
  };

  static std::string home() {
    const char* folder = std::getenv("HOME");
    return folder != nullptr ? folder : "";
  }

  void begin(const std::string& path) override {
    curl_.begin(url(percent_encode(path, "/")));
    log_in();
    curl_.set(CURLOPT_SSH_KNOWNHOSTS, known_hosts_.c_str());
    if (key_file_) curl_.set(CURLOPT_SSH_PRIVATE_KEYFILE, key_file_->c_str());
    if (passphrase_) curl_.set(CURLOPT_KEYPASSWD, passphrase_->c_str());
  }

  std::optional<FileEntry> stat_file(const std::string& path) {
    begin(path);
    curl_.set(CURLOPT_NOBODY, 1L);
    curl_.set(CURLOPT_FILETIME, 1L);
    if (!perform(path, [](std::string_view) {})) return std::nullopt;
    const auto second = curl_.info<curl_off_t>(CURLINFO_FILETIME_T);
    const auto size = curl_.info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
    return FileEntry{.path = path,
                     .size = std::max<curl_off_t>(size, 0),
                     .version = std::to_string(second),
                     .second = second,
                     .modified = std::to_string(second)};
  }

  Names listing(const std::string& folder, bool names_only) {
    std::string text;
    begin(folder.ends_with('/') ? folder : folder + "/");
    curl_.set(CURLOPT_DIRLISTONLY, names_only ? 1L : 0L);
    perform(folder, [&text](std::string_view bytes) { text += bytes; });
    return split(text, '\n');
  }

  // Only the long listing tells folders from files, and only the short one gives names for sure.
  const Entries& entries(const std::string& folder) {
    if (const auto known = listed_.find(folder); known != listed_.end()) return known->second;
    Names folder_lines = listing(folder, false);
    std::erase_if(folder_lines, [](const std::string& line) { return !line.starts_with('d'); });
    Entries found;
    for (const std::string& name : listing(folder, true)) {
      if (name.empty() || name == "." || name == "..") continue;
      // The name follows the time or the year.
      const bool is_folder = std::ranges::any_of(folder_lines, [&name](const std::string& line) {
        return line.size() > name.size() + 1 && line.ends_with(" " + name) &&
               is_digit(line[line.size() - name.size() - 2]);
      });
      (is_folder ? found.folders : found.files).push_back(name);
    }
    return listed_[folder] = found;
  }

  std::string known_hosts_;
  std::optional<std::string> key_file_;
  std::optional<std::string> passphrase_;
  std::map<std::string, Entries> listed_;
};

}  // namespace

std::shared_ptr<ObjectStore> open_server(Address& address, const Context& context, ErrorKind kind) {
  if (address.kind == Address::Kind::kWeb) return std::make_shared<Web>(address, context, kind);
  return std::make_shared<Sftp>(address, context, kind);
}

}  // namespace floodmark::files
