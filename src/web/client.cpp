#include "web/client.h"

#include "base/failure.h"
#include "base/unreachable.h"
#include "data/number_text.h"
#include "storage/links.h"
#include "storage/object_store.h"

namespace floodmark::web {
namespace {

using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::minutes kLongestWait{15};

// A line break would begin another header.
std::string header_line(const std::string& name, const std::string& value, const Request& request) {
  const auto is_control = [](char c) { return is_ascii(c) && c < ' ' && c != '\t'; };
  if (std::ranges::any_of(name + value, is_control) || contains(name, ":"))
    fail(ErrorKind::kSource,
         "{}: the header {} has a line break, or another character that no header has.",
         request.label, excerpt(name, 60));
  return value.empty() ? name + ";" : name + ": " + value;
}

// Google gives the wait in the body, as "retryDelay": "30s".
std::optional<milliseconds> wait_asked_by(const Reply& reply) {
  std::string given = reply.header("retry-after");
  if (const auto at = reply.body.find("\"retryDelay\""); given.empty() && at != std::string::npos) {
    const Names words = split(reply.body.substr(at, 60), '"');
    if (words.size() > 3) given = words[3].substr(0, words[3].find('s'));
  }
  if (const auto seconds = try_parse_double(given); seconds && *seconds >= 0)
    return milliseconds(static_cast<std::int64_t>(std::min(*seconds, 1e9) * 1000));
  const std::int64_t until = curl_getdate(given.c_str(), nullptr);
  if (until < 0) return std::nullopt;
  return std::chrono::seconds(std::max<std::int64_t>(until - reply.asked_at.seconds - 1, 0));
}

// GitHub answers 403 when the rate is too high.
bool may_pass(const Reply& reply, const Request& request) {
  if (reply.status == 429 || reply.status == 503) return true;
  if (reply.status == 403) return reply.headers.contains("retry-after");
  return !request.starts_work &&
         (reply.status == 408 || (reply.status >= 500 && reply.status != 501));
}

void set_body(Curl& curl, const Request& request, const std::string& body) {
  const auto has = [&request](std::string_view name) {
    return std::ranges::any_of(request.headers, [name](const auto& header) {
      return equal_ignoring_case(header.first, name);
    });
  };
  if (!has("Accept")) curl.add_header("Accept: application/json, */*;q=0.1");
  if (request.method == "GET" && body.empty()) return;
  if (request.json && !has("Content-Type")) curl.add_header("Content-Type: application/json");
  curl.add_header("Expect:");
  curl.set(CURLOPT_POSTFIELDS, body.data());
  curl.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl.set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  // libcurl sends a request again if a kept connection gives no reply.
  curl.set(CURLOPT_FRESH_CONNECT, static_cast<long>(request.starts_work));
}

void read_headers(const Curl& curl, Instant sent, Reply& reply) {
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(curl.handle(), CURLH_HEADER, -1, header)) != nullptr;) {
    std::string& value = reply.headers[lower(header->name)];
    value.append(value.empty() ? "" : ", ").append(header->value);
  }
  const std::int64_t date = curl_getdate(reply.header("date").c_str(), nullptr);
  const std::int64_t taken = Instant::now().seconds - sent.seconds;
  reply.asked_at = {(date < 0 ? sent.seconds : date - taken) - 1};
}

}  // namespace

void set_pair(Pairs& pairs, const std::string& name, std::string value) {
  std::erase_if(pairs, [&name](const auto& pair) { return equal_ignoring_case(pair.first, name); });
  pairs.emplace_back(name, std::move(value));
}

std::string form_of(const Pairs& pairs) {
  Names parts;
  for (const auto& [name, value] : pairs)
    parts.push_back(files::percent_encode(name) + "=" + files::percent_encode(value));
  return join(parts, "&");
}

std::string Reply::header(const std::string& name) const {
  const auto found = headers.find(lower(name));
  return found != headers.end() ? found->second : "";
}

std::string Request::whole_url() const {
  return query.empty() ? url : url + (contains(url, "?") ? "&" : "?") + form_of(query);
}

void Limits::take(UriOptions& options) {
  const auto number = [&options](const char* name, std::int64_t& value, std::int64_t least,
                                 std::int64_t most) {
    value = try_parse_integer(options.take(name).value_or(std::to_string(value))).value_or(-1);
    if (value < least || value > most)
      refuse("the option {} takes a number from {} to {}.", name, least, most);
  };
  number("requests_per_minute", requests_per_minute, 0, 1'000'000);
  number("parallel", parallel, 1, 64);
  number("retries", retries, 0, 20);
  number("reply_seconds", reply_seconds, 1, kSecondsPerDay);
  number("reply_megabytes", reply_megabytes, 1, 2048);
}

// Says when the next request may go to one origin.
class Client::Pace {
 public:
  void await_turn(const CancelToken& cancel, Clock::duration gap) {
    for (;;) {
      std::unique_lock lock(mutex_);
      const Clock::time_point now = Clock::now();
      const Clock::time_point due = next_;
      if (now >= due) return void(next_ = now + gap);
      lock.unlock();
      cancel.sleep(std::chrono::ceil<milliseconds>(due - now));
    }
  }
  void pause(milliseconds wait) {
    const std::scoped_lock lock(mutex_);
    next_ = std::max(next_, Clock::now() + wait);
  }

 private:
  std::mutex mutex_;
  Clock::time_point next_;
};

// The server counts the requests of all the process's tables together.
std::shared_ptr<Client::Pace> Client::pace_of(const std::string& url) {
  static std::mutex all_mutex;
  static std::map<std::string, std::weak_ptr<Pace>> all;
  const std::string origin = files::origin_of(url);
  const std::scoped_lock lock(all_mutex, mutex_);
  std::shared_ptr<Pace>& pace = paces_[origin] = all[origin].lock();
  if (!pace) all[origin] = pace = std::make_shared<Pace>();
  return pace;
}

struct Client::Attempt {
  Reply reply;
  CURLcode code = CURLE_OK;
};

Client::Attempt Client::perform(const Request& request) {
  context_.cancel.throw_if_cancelled();
  const Clock::duration minute = std::chrono::minutes(1);
  pace_of(request.url)
      ->await_turn(context_.cancel, limits_.requests_per_minute > 0
                                        ? minute / limits_.requests_per_minute
                                        : Clock::duration::zero());
  std::unique_lock lock(mutex_);
  context_.trace(request.method + " " + request.label);
  if (idle_.empty()) idle_.push_back(std::make_unique<Curl>(context_));
  std::unique_ptr<Curl> curl = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();

  Attempt attempt{{.url = request.whole_url()}};
  Reply& reply = attempt.reply;
  const std::string body = request.body();
  curl->begin(reply.url);
  curl->set(CURLOPT_PROTOCOLS_STR, "http,https");
  curl->set(CURLOPT_ACCEPT_ENCODING, "");
  curl->set(CURLOPT_TIMEOUT, static_cast<long>(limits_.reply_seconds));
  for (const auto& [name, value] : request.headers)
    curl->add_header(header_line(name, value, request));
  set_body(*curl, request, body);
  const Instant sent = Instant::now();
  attempt.code = curl->perform(
      [&](std::string_view piece) {
        if (std::ssize(reply.body.append(piece)) > limits_.reply_megabytes << 20)
          fail(ErrorKind::kSource,
               "{}: the reply is over {} MB. Ask for smaller pages, or raise the option "
               "reply_megabytes.",
               request.label, limits_.reply_megabytes);
      },
      ErrorKind::kSource, request.label);
  if (attempt.code == CURLE_OPERATION_TIMEDOUT && curl->info<long>(CURLINFO_REQUEST_SIZE) > 0)
    fail(ErrorKind::kSource,
         "{}: the reply took over {} s. Ask for smaller pages, or raise the option reply_seconds.",
         request.label, limits_.reply_seconds);
  reply.status = curl->info<long>(CURLINFO_RESPONSE_CODE);
  if (reply.status != 0) has_answered_ = true;
  read_headers(*curl, sent, reply);
  lock.lock();
  idle_.push_back(std::move(curl));
  return attempt;
}

Client::Attempt Client::perform_with_redirects(Request request) {
  constexpr int kMostRedirects = 10;
  for (int redirects = 0, renewals = 0; redirects <= kMostRedirects;) {
    Request sent = request;
    if (request.login) request.login->sign(sent, *this);
    Attempt attempt = perform(sent);
    const Reply& reply = attempt.reply;
    if (attempt.code != CURLE_OK) return attempt;
    if (reply.status == 401 && request.login && ++renewals == 1 && request.login->renew(sent))
      continue;
    if (reply.status / 100 != 3 || reply.header("location").empty()) return attempt;
    request.url = url_within(reply.url, reply.header("location"), request);
    request.query.clear();
    if (reply.status == 303) {
      request.method = "GET";
      request.json.reset();
      request.form.reset();
    }
    ++redirects;
  }
  fail(ErrorKind::kSource, "{}: the server redirects it more than {} times.", request.label,
       kMostRedirects);
}

std::string Client::complaint(const Reply& reply) const {
  std::string said(trim(reply.body));
  try {
    const JsonText json = JsonText::parse(said);
    said = json.json();
    const JsonText google = JsonPath::parse("error.details[0].errors[0]").find(json);
    for (const JsonText& part : {json["message"], json["detail"], json["error"],
                                 json["error_description"], json["error"]["message"], google}) {
      if (!part.is_null()) said = part.text();
    }
  } catch (const BadValue&) {
    if (said.starts_with('<')) said.clear();
  }
  return fmt::format("HTTP status {}{}", reply.status, said.empty() ? "" : ", " + quoted(said));
}

Reply Client::send(const Request& request, std::int64_t retries) {
  constexpr milliseconds kFirstWait{250};
  constexpr int kMostDoublings = 8;
  for (std::int64_t failures = 0;; ++failures) {
    auto [reply, code] = perform_with_redirects(request);
    if (code == CURLE_OK &&
        (reply.is_success() || (request.is_ignored && request.is_ignored(reply))))
      return std::move(reply);
    const std::string cause = fmt::format(
        "{}: {}.", request.label, code == CURLE_OK ? complaint(reply) : curl_easy_strerror(code));
    const bool is_unsent = code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ||
                           code == CURLE_OPERATION_TIMEDOUT;

    if (code == CURLE_PEER_FAILED_VERIFICATION)
      throw Error(ErrorKind::kSource,
                  cannot_connect(ErrorKind::kSource,
                                 cause + " SSL_CERT_FILE can name the authority to trust."));
    if (reply.status == 401 || code == CURLE_URL_MALFORMAT || (is_unsent && !has_answered_))
      throw Error(ErrorKind::kSource, cannot_connect(ErrorKind::kSource, cause));
    if (!(code == CURLE_OK ? may_pass(reply, request) : is_unsent || !request.starts_work))
      throw Error(ErrorKind::kSource, cause);
    const auto asked = wait_asked_by(reply);
    const milliseconds wait =
        std::max(asked.value_or(milliseconds(0)),
                 kFirstWait * (1 << std::min<std::int64_t>(failures * (reply.status == 429 ? 2 : 1),
                                                           kMostDoublings)));
    if (wait > kLongestWait)
      fail(ErrorKind::kSource,
           "{} It asks for a wait of {} s, and floodmark waits at most 15 minutes.", cause,
           wait.count() / 1000);
    if (asked || reply.status == 429) pace_of(request.url)->pause(wait);
    if (failures == retries) throw Error(ErrorKind::kSource, cause);
    {
      const std::scoped_lock lock(mutex_);
      context_.warn(
          fmt::format("{} Retry {} of {} in {} ms.", cause, failures + 1, retries, wait.count()));
    }
    context_.cancel.sleep(wait);
  }
}

JsonText Client::json_of(const Reply& reply, const Request& request) const {
  try {
    return JsonText::parse(reply.body);
  } catch (const BadValue&) {
    fail(ErrorKind::kSource,
         "{}: the reply is cut short, or is not JSON in UTF-8. It has {} bytes, of the type {}.",
         request.label, reply.body.size(), quoted(reply.header("content-type")));
  }
}

void Client::hide(const std::string& secret) {
  if (secret.empty()) return;
  std::string escaped;
  append_json_string(escaped, secret);
  const std::scoped_lock lock(mutex_);
  secrets_.insert({secret, files::percent_encode(secret), escaped.substr(1, escaped.size() - 2)});
}

// A longer secret goes first, since it may hold a shorter one.
std::string Client::quoted(std::string said) const {
  const std::scoped_lock lock(mutex_);
  Names secrets(secrets_.begin(), secrets_.end());
  std::ranges::sort(secrets, std::greater(), &std::string::size);
  for (const std::string& secret : secrets) said = replace_all(said, secret, "***");
  return "'" + replace_all(excerpt(said, 400), "'", "`") + "'";
}

std::string url_within(const std::string& from, const std::string& link, const Request& request) {
  const auto url = files::resolve_url(from, link);
  if (!url) fail(ErrorKind::kSource, "{}: the reply's link is not a URL.", request.label);
  if (files::origin_of(*url) != files::origin_of(from))
    fail(ErrorKind::kSource,
         "{}: the reply leads to {}, and floodmark sends nothing to another server than {}. If the "
         "API is there, give that address.",
         request.label, excerpt(files::origin_of(*url), 200), files::origin_of(from));
  return *url;
}

std::string secure_url(const std::string& url, std::string_view option) {
  if (!url.starts_with("https://") &&
      !(url.starts_with("http://") &&
        Endpoint::of(ServerAddress::parse(Uri::parse(url))).is_loopback()))
    refuse("{} must begin with https://, unless its host is loopback.", option);
  return url.substr(0, url.find_last_not_of('/') + 1);
}

}  // namespace floodmark::web
