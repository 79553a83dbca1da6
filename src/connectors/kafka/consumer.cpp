#include "connectors/kafka/consumer.h"

#include "core/failure.h"
#include "core/server_options.h"
#include "core/unreachable.h"

namespace floodmark::kafka {
namespace {

using Clock = std::chrono::steady_clock;
using Configuration = std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)>;

constexpr int kRequestMilliseconds = 10'000;
constexpr int kPollMilliseconds = 100;
constexpr std::chrono::seconds kLongestSilence{60};

Configuration configure(const Settings& settings) {
  std::vector<std::pair<std::string, std::string>> properties = {
      {"bootstrap.servers", settings.servers},
      {"client.id", "floodmark"},
      {"isolation.level", "read_committed"},
      {"enable.auto.commit", "false"},
      {"enable.auto.offset.store", "false"},
      {"auto.offset.reset", "error"},
      {"allow.auto.create.topics", "false"},
      {"enable.partition.eof", "true"},
      {"check.crcs", "true"},
      {"enable.metrics.push", "false"},
      {"queued.max.messages.kbytes", "16384"},
      {"queued.min.messages", "50000"},
      {"fetch.max.bytes", "8388608"},
      {"fetch.queue.backoff.ms", "5"},
      {"fetch.wait.max.ms", "20"},
      {"log_level", "3"}};
  if (const std::string trusted = trusted_authorities(); !trusted.empty())
    properties.emplace_back("ssl.ca.location", trusted);
  properties.insert(properties.end(), settings.properties.begin(), settings.properties.end());
  Configuration configuration(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  for (const auto& [name, value] : properties) {
    const auto result =
        rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), nullptr, 0);
    if (result != RD_KAFKA_CONF_OK)
      refuse("librdkafka does not take {} {}.",
             result == RD_KAFKA_CONF_UNKNOWN ? "the option" : "this value for", name);
  }
  return configuration;
}

}  // namespace

Settings Settings::parse(const Uri& uri) {
  const ServerAddress address = ServerAddress::parse(uri);
  Names hosts;
  for (std::size_t i = 0; i < address.hosts.size(); ++i)
    hosts.push_back(Endpoint{address.hosts[i], address.ports[i]}.text());
  UriOptions options(address);
  Settings settings{.servers = options.take("bootstrap_servers").value_or(join(hosts, ","))};
  if (settings.servers.empty())
    refuse("the URI names no broker. Write kafka://?bootstrap_servers=host:9092.");
  if (address.user)
    settings.properties = {{"sasl.username", *address.user},
                           {"sasl.password", address.password.value_or("")}};
  constexpr std::array<std::string_view, 2> kFormats = {"raw", "json"};
  settings.splits_json = choose("format", options.take("format").value_or("raw"), kFormats) == 1;
  // omniload's, which change no row.
  for (const char* name : {"group_id", "batch_size", "batch_timeout"}) options.take(name);
  for (const std::string family : {"security_", "sasl_", "ssl_", "socket_", "client_"}) {
    for (const auto& [name, value] : options.take_all(family))
      settings.properties.emplace_back(replace_all(family + name, "_", "."), value);
  }
  options.finish("Kafka");
  configure(settings);
  return settings;
}

Consumer::Consumer(const Settings& settings, Context context, std::string topic)
    : context_(std::move(context)),
      location_("kafka://" + settings.servers),
      name_(std::move(topic)) {
  Configuration configuration = configure(settings);
  rd_kafka_conf_set_opaque(configuration.get(), this);
  rd_kafka_conf_set_log_cb(configuration.get(),
                           [](const rd_kafka_t* client, int, const char*, const char* line) {
                             auto* self = static_cast<Consumer*>(rd_kafka_opaque(client));
                             const std::scoped_lock lock(self->mutex_);
                             if (!contains(line, "brokers are down")) self->last_log_ = line;
                           });
  std::array<char, 512> error{};
  client_.reset(rd_kafka_new(RD_KAFKA_CONSUMER, rd_kafka_conf_dup(configuration.get()),
                             error.data(), error.size()));
  if (!client_) fail(ErrorKind::kSource, "{}: {}", location_, error.data());
  describe_topic();
  topic_.reset(rd_kafka_topic_new(client_.get(), name_.c_str(), nullptr));
  if (!topic_) fail_with(rd_kafka_last_error(), "cannot open topic " + name_);
}

void Consumer::describe_topic() {
  const char* name = name_.c_str();
  const std::unique_ptr<rd_kafka_TopicCollection_t, decltype(&rd_kafka_TopicCollection_destroy)>
      topics(rd_kafka_TopicCollection_of_topic_names(&name, 1), rd_kafka_TopicCollection_destroy);
  const std::unique_ptr<rd_kafka_AdminOptions_t, decltype(&rd_kafka_AdminOptions_destroy)> options(
      rd_kafka_AdminOptions_new(client_.get(), RD_KAFKA_ADMIN_OP_DESCRIBETOPICS),
      rd_kafka_AdminOptions_destroy);
  const std::unique_ptr<rd_kafka_queue_t, decltype(&rd_kafka_queue_destroy)> queue(
      rd_kafka_queue_new(client_.get()), rd_kafka_queue_destroy);
  rd_kafka_AdminOptions_set_request_timeout(options.get(), kRequestMilliseconds, nullptr, 0);
  rd_kafka_DescribeTopics(client_.get(), topics.get(), options.get(), queue.get());
  std::unique_ptr<rd_kafka_event_t, decltype(&rd_kafka_event_destroy)> event(
      nullptr, rd_kafka_event_destroy);
  while (!event) {
    context_.cancel.throw_if_cancelled();
    event.reset(rd_kafka_queue_poll(queue.get(), kPollMilliseconds));
    const std::scoped_lock lock(mutex_);
    if (!event &&
        (contains(last_log_, "uthentication") || contains(last_log_, "certificate verify failed")))
      fail(ErrorKind::kSource, "cannot connect to the source: {}", last_log_);
  }
  if (rd_kafka_event_error(event.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    const std::scoped_lock lock(mutex_);
    throw Unreachable(
        ErrorKind::kSource,
        fmt::format("cannot connect to the source: {}",
                    last_log_.empty() ? rd_kafka_event_error_string(event.get()) : last_log_));
  }
  std::size_t count = 0;
  const auto* const* found = rd_kafka_DescribeTopics_result_topics(
      rd_kafka_event_DescribeTopics_result(event.get()), &count);
  const auto code = count == 0 ? RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART
                               : rd_kafka_error_code(rd_kafka_TopicDescription_error(found[0]));
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
    fail(ErrorKind::kSource, "topic {} does not exist in {}.", name_, location_);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) fail_with(code, "cannot describe topic " + name_);
  topic_id_ = rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(found[0]));
  const auto* const* partitions = rd_kafka_TopicDescription_partitions(found[0], &count);
  for (std::size_t i = 0; i < count; ++i)
    partitions_.push_back(rd_kafka_TopicPartitionInfo_partition(partitions[i]));
}

OffsetRanges Consumer::held() {
  OffsetRanges ranges;
  for (const std::int32_t partition : partitions_) {
    context_.cancel.throw_if_cancelled();
    auto& [first, end] = ranges[partition];
    const auto code = rd_kafka_query_watermark_offsets(client_.get(), name_.c_str(), partition,
                                                       &first, &end, kRequestMilliseconds);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
      fail_with(code, fmt::format("cannot get the offsets of partition {}", partition));
  }
  return ranges;
}

// With all else, the next attempt finds out more: a new leader, or offsets that are gone.
void Consumer::fail_with(rd_kafka_resp_err_t code, const std::string& message) {
  const bool is_final = code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
                        code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION ||
                        code == RD_KAFKA_RESP_ERR__INVALID_ARG;
  throw Error(ErrorKind::kSource,
              fmt::format("{}: {}: {}.", location_, message, rd_kafka_err2str(code)),
              is_final ? Persistence::kPermanent : Persistence::kTransient);
}

Consumer::Reading::Reading(Consumer& consumer, OffsetRanges ranges)
    : consumer_(consumer),
      open_(std::move(ranges)),
      queue_(rd_kafka_queue_new(consumer.client_.get()), rd_kafka_queue_destroy) {
  std::erase_if(open_, [](const auto& entry) { return entry.second.first >= entry.second.end; });
  for (const auto& [partition, range] : open_) {
    // It fails only for arguments that are out of range, which would show as silence.
    rd_kafka_consume_start_queue(consumer.topic_.get(), partition, range.first, queue_.get());
  }
}

Consumer::Reading::~Reading() {
  while (!open_.empty()) finish(open_.begin()->first);
}

void Consumer::Reading::finish(std::int32_t partition) {
  rd_kafka_consume_stop(consumer_.topic_.get(), partition);
  open_.erase(partition);
}

Message Consumer::Reading::next() {
  for (const auto start = Clock::now(); !open_.empty() && !stopped_;) {
    Message message(rd_kafka_consume_queue(queue_.get(), kPollMilliseconds),
                    rd_kafka_message_destroy);
    if (!message) {
      consumer_.context_.cancel.throw_if_cancelled();
      if (Clock::now() - start > kLongestSilence)
        consumer_.fail_with(RD_KAFKA_RESP_ERR__TIMED_OUT,
                            fmt::format("no message came from partition {}", open_.begin()->first));
      continue;
    }
    const bool is_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    const auto range = open_.find(message->partition);
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end)
      consumer_.fail_with(message->err, rd_kafka_message_errstr(message.get()));
    if (range == open_.end()) continue;
    // Transactions' markers and compaction leave gaps, so the last offset may never come.
    auto& [first, end] = range->second;
    const bool is_wanted = !is_end && message->offset >= first && message->offset < end;
    if (is_wanted) first = message->offset + 1;
    if (first >= end || message->offset >= end) finish(message->partition);
    if (is_wanted) return message;
  }
  return {nullptr, rd_kafka_message_destroy};
}

}  // namespace floodmark::kafka
