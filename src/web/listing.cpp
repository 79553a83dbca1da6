#include "web/listing.h"

#include <future>
#include <unordered_map>
#include <unordered_set>

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark::web {
namespace {

using Kind = Paginator::Kind;

constexpr std::int64_t kMostPages = 1'000'000;
constexpr std::int64_t kMostEmptyPages = 1000;

std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

// Remembers the keys of the last million records or more, each with a hash of its record.
class SeenKeys {
 public:
  std::optional<std::size_t> find(std::size_t key) const {
    for (const auto* keys : {&recent_, &older_}) {
      if (const auto found = keys->find(key); found != keys->end()) return found->second;
    }
    return std::nullopt;
  }
  void add(std::size_t key, std::size_t content) {
    constexpr std::size_t kGeneration = 1'000'000;
    if (recent_.size() == kGeneration) older_ = std::exchange(recent_, {});
    recent_[key] = content;
  }

 private:
  std::unordered_map<std::size_t, std::size_t> recent_;
  std::unordered_map<std::size_t, std::size_t> older_;
};

// Such a link counts records from the start, as an offset does.
bool has_page_number(const std::string& url) {
  const Names options = split(lower(url.substr(url.find('?') + 1)), '&');
  return std::ranges::any_of(options, [](const std::string& option) {
    const std::string name = option.substr(0, option.find('='));
    return try_parse_integer(option.substr(option.find('=') + 1)) &&
           (contains(name, "offset") || contains(name, "skip") ||
            contains(Names{"page", "page[number]", "page%5bnumber%5d", "pagenumber", "page_number",
                           "start", "startat"},
                     name));
  });
}

class PageReader {
 public:
  PageReader(Client& client, Listing listing, std::int64_t width)
      : client_(client), listing_(std::move(listing)), width_(width), position_(paginator_.first) {}

  void read(const std::function<bool(const Page&)>& take) {
    std::optional<Request> request =
        paginator_.is_numbered() ? paginator_.at(listing_.request, position_) : listing_.request;
    while (request) {
      check_is_new(*request);
      auto page = fetch(*request);
      if (!page) break;
      if (paginator_.kind == Kind::kAuto) {
        paginator_ = Paginator::detect(*page, *request);
        position_ = paginator_.first;
      }
      note_total(*page);
      check_differs(*page);
      request = paginator_.is_numbered() ? next_numbered(*page)
                                         : paginator_.after(*request, *page, pages_ == 1);
      drop_repeats(*page);
      if (!take(*page)) return;
    }
    check_total();
  }

 private:
  const std::string& label() const { return listing_.request.label; }
  template <typename... Args>
  [[noreturn]] void shifted(fmt::format_string<Args...> format, Args&&... args) const {
    const std::string cause = label() + ": " + fmt::format(format, std::forward<Args>(args)...);
    if (listing_.is_fixed) throw Error(ErrorKind::kSource, cause);
    throw PagesShifted(cause);
  }

  void check_is_new(const Request& request) {
    if (!asked_.insert(hash_of(request.whole_url() + request.body())).second)
      fail(ErrorKind::kSource,
           "{}: page {} leads to a page that was already read. Check the paginator.", label(),
           pages_);
    if (++pages_ > kMostPages)
      fail(ErrorKind::kSource,
           "{}: it has more than a million pages. Ask for larger ones, or for an interval.",
           label());
    counts_from_start_ = counts_from_start_ || paginator_.is_numbered() ||
                         (pages_ > 1 && has_page_number(request.whole_url()));
  }

  // A page that was asked for ahead and failed may lie past the end, so it is asked for again.
  Reply reply_to(const Request& request) {
    if (auto ahead = ahead_.extract(position_)) {
      if (auto reply = ahead.mapped().get()) return *std::move(reply);
    }
    return client_.send(request);
  }

  std::optional<Page> fetch(const Request& request) {
    Page page{reply_to(request)};
    if (page.reply.status == 204) return std::nullopt;
    if (request.is_ignored && request.is_ignored(page.reply)) {
      if (pages_ > 1 && !paginator_.is_numbered())
        fail(ErrorKind::kSource,
             "{}: response_actions would ignore page {}, to which the page before it leads.",
             label(), pages_);
      if (pages_ == 1 && !listing_.is_child)
        client_.context().warn(fmt::format(
            "{}: its reply is ignored, by response_actions, so it has no records.", label()));
      return std::nullopt;
    }
    if (page.reply.status == 202)
      fail(ErrorKind::kSource,
           "{}: HTTP status 202, so the API has not finished page {}. Run again later.", label(),
           pages_);
    page.json = client_.json_of(page.reply, request);
    if (!listing_.selector) listing_.selector = detect_selector(page.json, request);
    const auto found = listing_.selector->find_all(page.json);

    for (const JsonText& value : found.value_or(std::vector<JsonText>{})) {
      if (value.is_array()) std::ranges::move(value.elements(), std::back_inserter(page.records));
      if (!value.is_array() && !value.is_null() && page.json.json() != "{}")
        page.records.push_back(value);
    }
    check_has_no_error(page);
    if (!found && !listing_.may_lack_records && page.json.json() != "{}")
      fail(ErrorKind::kSource,
           "{}: page {} has nothing at {}. Fix data_selector, or give data_may_be_missing: true if "
           "the API leaves an empty list out.",
           label(), pages_, listing_.selector->text());
    const auto fan = listing_.selector->fan();
    page.items = fan ? std::ssize(fan->find_all(page.json).value_or(std::vector<JsonText>{}))
                     : std::ssize(page.records);
    items_ += page.items;
    return page;
  }

  // Many APIs answer 200 when they fail, and GraphQL does for a result with holes in it.
  void check_has_no_error(const Page& page) const {
    if (!page.records.empty() && !page.json["data"].is_present()) return;
    for (const char* name : {"error", "errors"}) {
      const JsonText error = page.json[name];
      if (!contains(Names{"null", "false", "0", "\"\"", "[]", "{}"}, error.json()))
        fail(ErrorKind::kSource, "{}: page {} has the error {}.", label(), pages_,
             client_.quoted(error.text()));
    }
    if (page.json["success"].json() == "false" || page.json["ok"].json() == "false" ||
        contains(Names{"error", "fail"}, page.json["status"].text()))
      fail(ErrorKind::kSource, "{}: page {} says that it failed: {}.", label(), pages_,
           client_.quoted(page.json["message"].text()));
  }

  void check_differs(const Page& page) {
    empty_pages_ = page.records.empty() ? empty_pages_ + 1 : 0;
    if (empty_pages_ > kMostEmptyPages)
      fail(ErrorKind::kSource, "{}: {} pages in a row are empty. Check the paginator.", label(),
           kMostEmptyPages);
    std::size_t hash = 0;
    for (const JsonText& record : page.records) hash = (hash * 31) + hash_of(record.json());
    if (!page.records.empty() && !listing_.is_fixed && !contents_.insert(hash).second)
      shifted("page {} repeats an earlier page. Check the paginator{}.", pages_,
              paginator_.kind == Kind::kPageNumber ? ", and its base_page" : "'s parameter");
  }

  void note_total(const Page& page) {
    stated_total_ = paginator_.total_in(page, listing_.request);
    // A total that nobody named may count only its own page.
    if (pages_ == 1 && !paginator_.needs_total && paginator_.kind == Kind::kOffset &&
        stated_total_ == page.items && page.items == paginator_.limit) {
      paginator_.total.reset();
      stated_total_.reset();
    }
    const auto records = paginator_.kind != Kind::kPageNumber && stated_total_
                             ? stated_total_
                             : try_parse_integer(page.reply.header("x-total-count"));
    // Some APIs count nothing on a page past the end.
    if (!records || !listing_.checks_total || (page.records.empty() && pages_ > 1 && *records == 0))
      return;
    if (totals_ && counts_from_start_ &&
        (*records < totals_->second || (*records > totals_->second && has_read_ahead_)))
      shifted("the total went from {} to {} between two pages.", totals_->second, *records);
    totals_ = {std::min(*records, totals_ ? totals_->first : *records),
               std::max(*records, totals_ ? totals_->second : 0)};
  }

  // An offset moves on by the records that came, since an API may cap the limit.
  std::optional<Request> next_numbered(const Page& page) {
    const bool is_offset = paginator_.kind == Kind::kOffset;
    const std::int64_t count = page.items;
    if (was_short_ && count > 0 && listing_.key.empty() && !totals_)
      fail(ErrorKind::kSource,
           "{}: a page had fewer records than the limit, and more follow. Lower the limit to the "
           "API's, or give primary_key.",
           label());

    const std::int64_t step = !is_offset ? 1 : (count > 0 ? count : paginator_.limit);
    was_short_ = is_offset && step < paginator_.limit;
    position_ += step;
    // A first position of 1 may mean that the API counts from 1.
    const std::int64_t end =
        stated_total_ ? *stated_total_ +
                            std::max(paginator_.base, std::min<std::int64_t>(paginator_.first, 1))
                      : INT64_MAX;
    const auto more = count == 0 && paginator_.stops_at_empty_page
                          ? false
                          : paginator_.says_more(page, listing_.request);
    if (count == 0 && more == false && !is_offset && position_ < end && stated_total_ &&
        stated_total_ != records_ && listing_.checks_total && paginator_.first == paginator_.base)
      shifted("page {} is empty, though the total is {}.", pages_, *stated_total_);
    if (!more.value_or(position_ < end)) return std::nullopt;
    is_cut_ = position_ >= paginator_.maximum.value_or(INT64_MAX);
    if (is_cut_) return std::nullopt;
    if (step != std::exchange(step_, step)) ahead_.clear();
    ask_ahead(std::min(end, paginator_.maximum.value_or(INT64_MAX)));
    return paginator_.at(listing_.request, position_);
  }

  // Pages that are read out of order could pass over a record, so only with a way to notice that.
  void ask_ahead(std::int64_t end) {
    if (width_ == 1 || (listing_.key.empty() && !totals_) ||
        (!stated_total_ && !totals_ && pages_ < 3))
      return;
    for (std::int64_t i = 0, number = position_; i < width_ && number < end; ++i, number += step_) {
      if (ahead_.contains(number)) continue;
      has_read_ahead_ = has_read_ahead_ || i > 0;
      ahead_[number] =
          std::async(std::launch::async,
                     [&client = client_,
                      request = paginator_.at(listing_.request, number)]() -> std::optional<Reply> {
                       try {
                         return client.send(request, 0);
                       } catch (const Error&) {
                         return std::nullopt;
                       }
                     });
    }
  }

  // A record that was added in front pushes another onto the next page, which loses nothing. One
  // that moved to the end pulls another onto a page that was already read.
  void drop_repeats(Page& page) {
    std::vector<std::pair<std::size_t, std::size_t>> added;
    std::erase_if(page.records, [&](const JsonText& record) {
      std::string key;
      for (const std::string& name : listing_.key) key.append(record[name].text()) += '\0';
      if (key.size() == listing_.key.size()) return false;
      const std::size_t content = added.emplace_back(hash_of(key), hash_of(record.json())).second;
      const auto seen = keys_.find(added.back().first);
      if (seen && counts_from_start_ && (seen != content || has_read_ahead_))
        shifted(
            "page {} has a key that an earlier page had. If no record changed meanwhile, check "
            "primary_key.",
            pages_);
      if (seen && seen != content) ++changed_records_;
      return seen == content;
    });
    for (const auto& [key, content] : added) keys_.add(key, content);
    records_ += std::ssize(page.records);
  }

  void check_total() const {
    const bool is_offset = paginator_.kind == Kind::kOffset;
    if (!totals_ || is_cut_ ||
        (!is_offset && paginator_.first > std::max<std::int64_t>(paginator_.base, 1)))
      return;
    const bool counts_items = listing_.selector.value().fan() && records_ != totals_->first;
    std::int64_t count = counts_items ? items_ : records_;
    if (is_offset && count < totals_->first) count += std::min(paginator_.first, totals_->first);
    // Without a key, a record that was pushed onto the next page could not be told from a new one.
    if (listing_.key.empty() && counts_from_start_ && totals_->first != totals_->second)
      shifted("the total went from {} to {} between two pages. Give primary_key.", totals_->first,
              totals_->second);
    if (count < totals_->first || count - changed_records_ > totals_->second)
      shifted("the API counts {} records, but its pages have {}.",
              count < totals_->first ? totals_->first : totals_->second, count);
  }

  Client& client_;
  Listing listing_;
  Paginator& paginator_ = listing_.paginator;
  std::int64_t width_;
  std::int64_t position_;
  std::int64_t step_ = 0;
  std::int64_t pages_ = 0;
  std::int64_t empty_pages_ = 0;
  std::int64_t records_ = 0;
  std::int64_t items_ = 0;
  std::int64_t changed_records_ = 0;          // These came again, with other values.
  std::optional<std::int64_t> stated_total_;  // The last page's, at the paginator's path.
  std::optional<std::pair<std::int64_t, std::int64_t>> totals_;  // The least and greatest.
  bool counts_from_start_ = false;
  bool has_read_ahead_ = false;
  bool was_short_ = false;
  bool is_cut_ = false;  // The paginator's maximum has ended it.
  std::unordered_set<std::size_t> asked_;
  std::unordered_set<std::size_t> contents_;
  SeenKeys keys_;
  std::map<std::int64_t, std::future<std::optional<Reply>>> ahead_;
};

}  // namespace

void read_pages(Client& client, Listing listing, std::int64_t width,
                const std::function<bool(const Page&)>& take) {
  PageReader(client, std::move(listing), width).read(take);
}

}  // namespace floodmark::web
