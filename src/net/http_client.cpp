#include "net/http_client.h"

#include "base/failure.h"
#include "base/unreachable.h"

namespace floodmark::http {
namespace {

int before_sending(void* sends_left, char* /*server_ip*/, char* /*own_ip*/, int /*server_port*/,
                   int /*own_port*/) {
  return --*static_cast<int*>(sends_left) >= 0 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

}  // namespace

Server Server::of(const ServerAddress& address, std::optional<bool> secure) {
  const Endpoint endpoint = Endpoint::of(address);
  return {endpoint, secure.value_or(!endpoint.is_loopback()), address.user,
          address.password.value_or("")};
}

Client::Client(Server server, Context context, ErrorKind kind, std::string label)
    : server_(std::move(server)),
      context_(std::move(context)),
      kind_(kind),
      label_(std::move(label)),
      curl_(context_) {}

Client::~Client() { curl_multi_remove_handle(multi_.get(), curl_.handle()); }

void Client::disconnect() {
  curl_multi_remove_handle(multi_.get(), curl_.handle());
  multi_.reset(curl_multi_init());
  result_ = CURLE_OK;
}

void Client::start(const std::string& path, const Parameters& parameters, std::string body,
                   const std::string& content_type, Repeat repeat) {
  context_.cancel.throw_if_cancelled();
  curl_multi_remove_handle(multi_.get(), curl_.handle());
  Names query;
  for (const auto& [name, value] : parameters) query.push_back(name + "=" + percent_encode(value));
  curl_.begin(fmt::format("{}://{}{}{}{}", server_.is_secure ? "https" : "http",
                          server_.endpoint.text(), path, query.empty() ? "" : "?",
                          join(query, "&")));
  body_ = std::move(body);
  received_.clear();
  lines_.clear();
  line_start_ = 0;
  result_.reset();
  interrupted_ = false;
  detail_[0] = '\0';
  curl_.set(CURLOPT_POSTFIELDS, body_.data());
  curl_.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body_.size()));
  curl_.add_header("Content-Type: " + content_type);
  curl_.add_header("Expect:");
  for (const std::string& header : server_.headers) curl_.add_header(header);
  if (!server_.authorization.empty()) curl_.add_header("Authorization: " + server_.authorization);
  if (server_.user) {
    curl_.set(CURLOPT_USERNAME, server_.user->c_str());
    curl_.set(CURLOPT_PASSWORD, server_.password.c_str());
  }
  curl_.set(CURLOPT_TCP_KEEPALIVE, 1L);
  curl_.set(CURLOPT_TCP_KEEPIDLE, 10L);
  curl_.set(CURLOPT_TCP_KEEPINTVL, 10L);
  // HTTP/2 would buffer a reply that is not being read.
  curl_.set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  curl_.set(CURLOPT_BUFFERSIZE, 1L << 18);
  if (repeat == Repeat::kNever) {
    curl_.set(CURLOPT_FRESH_CONNECT, static_cast<long>(!keeps_connection_));
    curl_.set(CURLOPT_FORBID_REUSE, static_cast<long>(!keeps_connection_));
    sends_left_ = 1;
    curl_.set(CURLOPT_PREREQFUNCTION, before_sending);
    curl_.set(CURLOPT_PREREQDATA, &sends_left_);
  }
  curl_.set(CURLOPT_ERRORBUFFER, detail_.data());
  curl_.set(CURLOPT_WRITEDATA, &received_);
  curl_.set(
      CURLOPT_WRITEFUNCTION,
      +[](char* bytes, std::size_t /*one*/, std::size_t count, void* received) {
        static_cast<std::string*>(received)->append(bytes, count);
        return count;
      });
  curl_multi_add_handle(multi_.get(), curl_.handle());
}

void Client::advance() {
  int running = 0;
  curl_multi_perform(multi_.get(), &running);
  if (const CURLMsg* message = curl_multi_info_read(multi_.get(), &running))
    result_ = message->data.result;
}

std::int64_t Client::bytes_moved() const {
  return curl_.info<curl_off_t>(CURLINFO_SIZE_UPLOAD_T) + curl_.info<long>(CURLINFO_HEADER_SIZE);
}

Activity Client::activity() {
  if (!check_) return Activity::kNone;
  try {
    Client second(server_, context_, kind_, label_);
    return check_(second);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    return Activity::kNone;
  }
}

void Client::await_bytes() {
  constexpr int kPollMilliseconds = 100;
  constexpr int kMaxUncertainWaits = 9;
  const auto has_progress = [this] {
    if (received_.empty() && !result_) advance();
    has_answered_ = has_answered_ || status() != 0;
    return !received_.empty() || result_.has_value();
  };
  int uncertain_waits = 0;
  for (StallTimer silence(context_); !has_progress();) {
    curl_multi_poll(multi_.get(), nullptr, 0, kPollMilliseconds, nullptr);
    context_.cancel.throw_if_cancelled();
    if (interrupted_) fail(kind_, "{}: the read was stopped.", label_);
    if (!silence.is_too_long(bytes_moved())) continue;
    const Activity found = activity();
    has_answered_ = has_answered_ || found != Activity::kNone;
    const bool may_wait = found == Activity::kCertain ||
                          (found == Activity::kPossible && ++uncertain_waits <= kMaxUncertainWaits);
    silence.restart();
    // The request may have ended while the server was being asked.
    if (may_wait || has_progress()) continue;
    disconnect();
    fail_stalled(kind_, has_answered_, fmt::format("{}: {}.", label_, silence.complaint()));
  }
}

void Client::fail_in_transport() {
  const std::string cause =
      detail_[0] != '\0' ? detail_.data() : curl_easy_strerror(result_.value());
  switch (result_.value()) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT: throw Unreachable(kind_, cannot_connect(kind_, cause));
    case CURLE_SSL_CONNECT_ERROR:
      fail_to_connect(cause + ". If the server has no TLS, add secure=false to the URI.");
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      fail_to_connect(cause + ". SSL_CERT_FILE can name the authority to trust.");
    case CURLE_ABORTED_BY_CALLBACK:
      fail_with("the connection closed with no reply.", Persistence::kTransient);
    default: fail_with(cause, Persistence::kTransient);
  }
}

long Client::await_status() {
  await_bytes();
  if (status() == 0) fail_in_transport();
  return status();
}

std::string Client::next() {
  context_.cancel.throw_if_cancelled();
  if (interrupted_) fail(kind_, "{}: the read was stopped.", label_);
  await_bytes();
  if (received_.empty() && result_ != CURLE_OK) fail_in_transport();
  return std::exchange(received_, {});
}

std::optional<std::string> Client::next_line() {
  std::size_t end = lines_.find('\n', line_start_);
  while (end == std::string::npos) {
    lines_.erase(0, std::exchange(line_start_, 0));
    const std::string piece = next();
    if (piece.empty() && lines_.empty()) return std::nullopt;
    const std::size_t searched = lines_.size();
    end = lines_.append(piece.empty() ? "\n" : piece).find('\n', searched);
  }
  const std::size_t start = std::exchange(line_start_, end + 1);
  return lines_.substr(start, end - start);
}

std::optional<std::int64_t> Client::date() const {
  curl_header* header = nullptr;
  if (curl_easy_header(curl_.handle(), "Date", 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
    return std::nullopt;
  const std::int64_t seconds = curl_getdate(header->value, nullptr);
  return seconds < 0 ? std::nullopt : std::optional(seconds);
}

std::string Client::rest() {
  std::string all;
  for (std::string piece = next(); !piece.empty(); piece = next()) all += piece;
  return all;
}

bool Client::is_open() {
  do {
    received_.clear();
    if (!result_) advance();
  } while (!received_.empty());
  return !result_;
}

void Client::fail_with(std::string_view message, Persistence persistence) const {
  const bool is_busy = status() == 429 || (status() >= 502 && status() <= 504);
  const std::string said = trim(message).empty() ? fmt::format("HTTP status {}", status())
                                                 : std::string(utf8_prefix(trim(message), 600));
  if (status() == 401) fail_to_connect(fmt::format("{} turned down the login: {}", label_, said));
  throw Error(kind_, fmt::format("{}: {}", label_, said),
              is_busy ? Persistence::kTransient : persistence);
}

void Client::fail_to_connect(std::string_view cause) const {
  throw Error(kind_, cannot_connect(kind_, cause));
}

}  // namespace floodmark::http
