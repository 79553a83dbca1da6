#include "connectors/kafka/consumer.h"

#include "base/failure.h"
#include "base/server_options.h"
#include "base/unreachable.h"

namespace floodmark::kafka {
namespace {

using Clock = std::chrono::steady_clock;
using Configuration = Owned<rd_kafka_conf_t>;

constexpr int kPollMilliseconds = 100;
constexpr std::chrono::milliseconds kLongestConnect{10'000};

Configuration configure(const Settings& settings, std::chrono::milliseconds stall_timeout) {
  using namespace std::chrono_literals;
  // The library rejects a longer timeout, and warns of a shorter one.
  const auto socket_timeout = std::clamp<std::chrono::milliseconds>(stall_timeout, 2s, 300s);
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
      {"socket.timeout.ms", std::to_string(socket_timeout.count())},
      {"log_level", "3"}};
  if (const std::string trusted = trusted_authorities(); !trusted.empty()) {
    properties.emplace_back("ssl.ca.location", trusted);
    // This serves an OIDC endpoint. The library accepts only one of the two options.
    if (std::ranges::none_of(settings.properties,
                             [](const auto& given) { return given.first == "https.ca.pem"; }))
      properties.emplace_back("https.ca.location", trusted);
  }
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
  // These options of omniload change no row, so they are ignored.
  for (const char* name : {"group_id", "batch_size", "batch_timeout"}) options.take(name);
  for (const std::string family : {"security_", "sasl_", "ssl_", "socket_", "client_"}) {
    for (const auto& [name, value] : options.take_all(family))
      settings.properties.emplace_back(replace_all(family + name, "_", "."), value);
  }
  options.finish("Kafka");
  configure(settings, Context().stall_timeout);
  return settings;
}

Consumer::Consumer(const Settings& settings, Context context, std::string topic)
    : context_(std::move(context)),
      location_("kafka://" + settings.servers),
      name_(std::move(topic)) {
  Configuration configuration = configure(settings, context_.stall_timeout);
  count_fetches(configuration.get());
  rd_kafka_conf_set_opaque(configuration.get(), this);
  const auto keep_log = [](const rd_kafka_t* client, int, const char*, const char* line) {
    auto* self = static_cast<Consumer*>(rd_kafka_opaque(client));
    const std::scoped_lock lock(self->mutex_);
    if (!contains(line, "brokers are down")) self->last_log_ = line;
  };
  rd_kafka_conf_set_log_cb(configuration.get(), keep_log);
  std::array<char, 512> error{};
  client_.reset(rd_kafka_new(RD_KAFKA_CONSUMER, configuration.get(), error.data(), error.size()));
  if (!client_) fail(ErrorKind::kSource, "{}: {}", location_, error.data());
  std::ignore = configuration.release();  // The client owns it now.
  std::tie(topic_id_, partitions_) = describe_topic();
  topic_.reset(rd_kafka_topic_new(client_.get(), name_.c_str(), nullptr));
  if (!topic_) fail_with(rd_kafka_last_error(), "cannot open topic " + name_);
}

// A broker can send aborted messages for a long time, which the library drops, so replies are
// counted as progress. An empty reply has a header and under kMaxPerPartition bytes a partition.
void Consumer::count_fetches(rd_kafka_conf_t* configuration) {
  static constexpr auto kOnResponse =
      [](rd_kafka_t*, int, const char*, std::int32_t, std::int16_t api, std::int16_t, std::int32_t,
         std::size_t size, std::int64_t, rd_kafka_resp_err_t, void* consumer) {
        constexpr std::int16_t kFetch = 1;
        constexpr std::size_t kMaxHeader = 1024;
        constexpr std::size_t kMaxPerPartition = 128;
        auto& self = *static_cast<Consumer*>(consumer);
        if (api == kFetch && size > kMaxHeader + kMaxPerPartition * self.partitions_.size())
          ++self.filled_fetches_;
        return RD_KAFKA_RESP_ERR_NO_ERROR;
      };
  rd_kafka_conf_interceptor_add_on_new(
      configuration, "floodmark",
      [](rd_kafka_t* client, const rd_kafka_conf_t*, void* consumer, char*, std::size_t) {
        return rd_kafka_interceptor_add_on_response_received(client, "floodmark", kOnResponse,
                                                             consumer);
      },
      this);
}

Consumer::Event Consumer::ask(rd_kafka_admin_op_t operation, const Request& send) {
  constexpr std::chrono::milliseconds kLongestRequest = std::chrono::hours(1);
  const bool is_first = topic_id_.empty();
  const auto timeout =
      std::min(context_.stall_timeout, is_first ? kLongestConnect : kLongestRequest);
  const Owned<rd_kafka_AdminOptions_t> options(rd_kafka_AdminOptions_new(client_.get(), operation),
                                               rd_kafka_AdminOptions_destroy);
  const Owned<rd_kafka_queue_t> queue(rd_kafka_queue_new(client_.get()), rd_kafka_queue_destroy);
  rd_kafka_AdminOptions_set_request_timeout(options.get(), static_cast<int>(timeout.count()),
                                            nullptr, 0);
  send(options.get(), queue.get());
  Event event(nullptr, rd_kafka_event_destroy);
  while (!event) {
    context_.cancel.throw_if_cancelled();
    event.reset(rd_kafka_queue_poll(queue.get(), kPollMilliseconds));
    const std::scoped_lock lock(mutex_);
    if (!event && is_first &&
        (contains(last_log_, "uthentication") || contains(last_log_, "certificate verify failed")))
      fail(ErrorKind::kSource, "cannot connect to the source: {}", last_log_);
  }
  const auto code = rd_kafka_event_error(event.get());
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return event;
  if (!is_first) fail_with(code, "cannot look up topic " + name_);
  std::string reason = rd_kafka_event_error_string(event.get());
  if (code == RD_KAFKA_RESP_ERR__TIMED_OUT)
    reason = fmt::format("{} did not answer within 10 s or --stall-timeout.", location_);
  const std::scoped_lock lock(mutex_);
  throw Unreachable(ErrorKind::kSource, fmt::format("cannot connect to the source: {}{}{}", reason,
                                                    last_log_.empty() ? "" : " ", last_log_));
}

std::pair<std::string, std::vector<std::int32_t>> Consumer::describe_topic() {
  const char* name = name_.c_str();
  const Owned<rd_kafka_TopicCollection_t> topics(rd_kafka_TopicCollection_of_topic_names(&name, 1),
                                                 rd_kafka_TopicCollection_destroy);
  const Event event = ask(RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, [&](auto* options, auto* queue) {
    rd_kafka_DescribeTopics(client_.get(), topics.get(), options, queue);
  });
  std::size_t count = 0;
  const auto* const* found = rd_kafka_DescribeTopics_result_topics(
      rd_kafka_event_DescribeTopics_result(event.get()), &count);
  const auto code = count == 0 ? RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART
                               : rd_kafka_error_code(rd_kafka_TopicDescription_error(found[0]));
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
    fail(ErrorKind::kSource, "topic {} does not exist in {}.", name_, location_);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) fail_with(code, "cannot describe topic " + name_);
  const auto* const* partitions = rd_kafka_TopicDescription_partitions(found[0], &count);
  std::vector<std::int32_t> numbers(count);
  for (std::size_t i = 0; i < count; ++i)
    numbers[i] = rd_kafka_TopicPartitionInfo_partition(partitions[i]);
  return {rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(found[0])), numbers};
}

void Consumer::check_same_topic() {
  if (describe_topic().first == topic_id_) return;
  throw Error(ErrorKind::kSource, fmt::format("topic {} was recreated during the read.", name_),
              Persistence::kTransient);
}

// `timestamp` may also be an RD_KAFKA_OFFSET_SPEC constant.
Offsets Consumer::list_offsets(std::int64_t timestamp) {
  const Owned<rd_kafka_topic_partition_list_t> asked(rd_kafka_topic_partition_list_new(0),
                                                     rd_kafka_topic_partition_list_destroy);
  for (const std::int32_t partition : partitions_)
    rd_kafka_topic_partition_list_add(asked.get(), name_.c_str(), partition)->offset = timestamp;
  const Event event = ask(RD_KAFKA_ADMIN_OP_LISTOFFSETS, [&](auto* options, auto* queue) {
    rd_kafka_error_destroy(rd_kafka_AdminOptions_set_isolation_level(
        options, RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED));
    rd_kafka_ListOffsets(client_.get(), asked.get(), options, queue);
  });
  std::size_t count = 0;
  const auto* const* found =
      rd_kafka_ListOffsets_result_infos(rd_kafka_event_ListOffsets_result(event.get()), &count);
  Offsets offsets;
  for (std::size_t i = 0; i < count; ++i) {
    const auto& each = *rd_kafka_ListOffsetsResultInfo_topic_partition(found[i]);
    if (each.err != RD_KAFKA_RESP_ERR_NO_ERROR)
      fail_with(each.err, fmt::format("cannot get the offsets of partition {}", each.partition));
    if (each.offset >= 0) offsets[each.partition] = each.offset;
  }
  return offsets;
}

OffsetRanges Consumer::retained() {
  const Offsets firsts = list_offsets(RD_KAFKA_OFFSET_SPEC_EARLIEST);
  const Offsets ends = list_offsets(RD_KAFKA_OFFSET_SPEC_LATEST);
  OffsetRanges ranges;
  for (const std::int32_t partition : partitions_) {
    if (!firsts.contains(partition) || !ends.contains(partition))
      fail_with(RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE,
                fmt::format("cannot get the offsets of partition {}", partition));
    ranges[partition] = {firsts.at(partition), ends.at(partition)};
  }
  return ranges;
}

// Most errors are transient, since a retry finds the new leader, or that offsets are gone.
void Consumer::fail_with(rd_kafka_resp_err_t code, const std::string& message) {
  if (code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE)
    throw Stalled(ErrorKind::kSource,
                  fmt::format("{}: {}: the broker fell silent. To wait longer, raise "
                              "--stall-timeout.",
                              location_, message));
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
  std::erase_if(open_, [](const auto& entry) { return entry.second.empty(); });
  for (const auto& [partition, range] : open_) {
    // This fails only for arguments out of range, which would show as a stall.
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

// Returns null only after an interrupt.
Message Consumer::Reading::poll() {
  std::int64_t fetches = consumer_.filled_fetches_;
  for (std::optional<Clock::time_point> last_activity; !stopped_;) {
    consumer_.context_.cancel.throw_if_cancelled();
    Message message(rd_kafka_consume_queue(queue_.get(), kPollMilliseconds),
                    rd_kafka_message_destroy);
    if (message) return message;
    if (const std::int64_t before = std::exchange(fetches, consumer_.filled_fetches_);
        !last_activity || before != fetches)
      last_activity = Clock::now();
    if (Clock::now() - *last_activity > consumer_.context_.stall_timeout)
      consumer_.fail_with(RD_KAFKA_RESP_ERR__TIMED_OUT,
                          fmt::format("no message came from partition {}", open_.begin()->first));
  }
  return {nullptr, rd_kafka_message_destroy};
}

Message Consumer::Reading::next() {
  while (!open_.empty()) {
    Message message = poll();
    if (!message) break;
    const bool is_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    const auto range = open_.find(message->partition);
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end)
      consumer_.fail_with(message->err, rd_kafka_message_errstr(message.get()));
    if (range == open_.end()) continue;
    // Transactions' markers and compaction leave gaps, so the last offset may never come.
    auto& [first, end] = range->second;
    if (is_end && message->offset < end)
      consumer_.fail_with(RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE,
                          fmt::format("partition {} has become shorter", message->partition));
    const bool is_wanted = !is_end && message->offset >= first && message->offset < end;
    if (is_wanted) first = message->offset + 1;
    if (first >= end || message->offset >= end) finish(message->partition);
    if (is_wanted) return message;
  }
  return {nullptr, rd_kafka_message_destroy};
}

}  // namespace floodmark::kafka
