#include "connectors/http/client.h"

#include "core/failure.h"
#include "core/unreachable.h"

namespace floodmark::http {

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
  result_.reset();
  interrupted_ = false;
  detail_[0] = '\0';
  curl_.set(CURLOPT_POSTFIELDS, body_.data());
  curl_.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body_.size()));
  curl_.add_header("Content-Type: " + content_type);
  curl_.add_header("Expect:");
  if (!server_.authorization.empty()) curl_.add_header("Authorization: " + server_.authorization);
  if (server_.user) {
    curl_.set(CURLOPT_USERNAME, server_.user->c_str());
    curl_.set(CURLOPT_PASSWORD, server_.password.c_str());
  }
  // A statement may think for long. HTTP/2 would buffer a reply that is not being read.
  curl_.set(CURLOPT_LOW_SPEED_LIMIT, 0L);
  curl_.set(CURLOPT_TCP_KEEPALIVE, 1L);
  curl_.set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  curl_.set(CURLOPT_BUFFERSIZE, 1L << 18);
  curl_.set(CURLOPT_FRESH_CONNECT, static_cast<long>(repeat == Repeat::kNever));
  curl_.set(CURLOPT_FORBID_REUSE, static_cast<long>(repeat == Repeat::kNever));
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

std::string Client::next() {
  constexpr int kPollMilliseconds = 100;
  while (received_.empty() && !result_) {
    advance();
    if (received_.empty() && !result_)
      curl_multi_poll(multi_.get(), nullptr, 0, kPollMilliseconds, nullptr);
    context_.cancel.throw_if_cancelled();
    if (interrupted_) fail(kind_, "{}: the read was stopped.", label_);
  }
  if (!received_.empty() || result_ == CURLE_OK) return std::exchange(received_, {});
  const std::string cause =
      detail_[0] != '\0' ? detail_.data() : curl_easy_strerror(result_.value());
  const std::string failure =
      fmt::format("cannot connect to the {}: {}",
                  kind_ == ErrorKind::kSource ? "source" : "destination", cause);
  switch (result_.value()) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT: throw Unreachable(kind_, failure);
    case CURLE_SSL_CONNECT_ERROR:
      fail(kind_, "{}. If the server has no TLS, add secure=false to the URI.", failure);
    case CURLE_PEER_FAILED_VERIFICATION:
      fail(kind_, "{}. SSL_CERT_FILE can name the authority to trust.", failure);
    default: fail_with(cause, Persistence::kTransient);
  }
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
                                                 : std::string(utf8_prefix(message, 600));
  throw Error(kind_, fmt::format("{}: {}", label_, said),
              is_busy ? Persistence::kTransient : persistence);
}

void Client::interrupt() {
  interrupted_ = true;
  curl_multi_wakeup(multi_.get());
}

}  // namespace floodmark::http
