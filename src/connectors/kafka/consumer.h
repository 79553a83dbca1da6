// Wraps librdkafka. It joins no group and commits nothing: offsets are stored with the rows.
#pragma once

#include <librdkafka/rdkafka.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "base/uri.h"
#include "floodmark/context.h"

namespace floodmark::kafka {

// An object of librdkafka, with the function that destroys it.
template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

struct Settings {
  std::string servers;
  std::vector<std::pair<std::string, std::string>> properties;
  bool splits_json = false;

  static Settings parse(const Uri& uri);
  // With format=json, a prefix sets floodmark's columns apart from the message's fields.
  std::string column(const std::string& name) const {
    return splits_json ? "_kafka_" + name : name;
  }
};

// The range includes `first`, but not `end`.
struct OffsetRange {
  std::int64_t first = 0;
  std::int64_t end = 0;

  bool empty() const { return first >= end; }
};

// Both maps are keyed by partition.
using Offsets = std::map<std::int32_t, std::int64_t>;
using OffsetRanges = std::map<std::int32_t, OffsetRange>;
using Message = Owned<rd_kafka_message_t>;

class Consumer {
 public:
  // Fails if there is no such topic.
  Consumer(const Settings& settings, Context context, std::string topic);
  Consumer(const Consumer&) = delete;  // The library holds its address.
  Consumer& operator=(const Consumer&) = delete;

  const Context& context() const { return context_; }
  // The id changes when the topic is recreated.
  const std::string& topic_id() const { return topic_id_; }
  // Returns each partition's offsets, up to its first open transaction.
  OffsetRanges retained();
  // Finds each partition's first offset at or after `timestamp`, if it has one.
  Offsets list_offsets(std::int64_t timestamp);
  // Fails, as transient, if the topic has been recreated since this opened it.
  void check_same_topic();

  // Reads the committed messages in these ranges. Only one Reading may be open at a time.
  class Reading {
   public:
    Reading(Consumer& consumer, OffsetRanges ranges);
    Reading(const Reading&) = delete;
    Reading& operator=(const Reading&) = delete;
    ~Reading();

    // Returns null at the end.
    Message next();
    // Any thread may call this.
    void interrupt() { stopped_ = true; }

   private:
    void finish(std::int32_t partition);
    Message poll();

    Consumer& consumer_;
    OffsetRanges open_;
    Owned<rd_kafka_queue_t> queue_;
    std::atomic<bool> stopped_ = false;
  };

 private:
  using Event = Owned<rd_kafka_event_t>;
  using Request = std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;

  // Sends an admin request, and waits for its reply.
  Event ask(rd_kafka_admin_op_t operation, const Request& send);
  // Returns the topic's id and partitions.
  std::pair<std::string, std::vector<std::int32_t>> describe_topic();
  void count_fetches(rd_kafka_conf_t* configuration);
  [[noreturn]] void fail_with(rd_kafka_resp_err_t code, const std::string& message);

  Context context_;
  std::string location_;
  std::string name_;
  std::string topic_id_;
  std::vector<std::int32_t> partitions_;
  std::atomic<std::int64_t> filled_fetches_ = 0;  // Counts the replies that held messages.
  std::mutex mutex_;
  std::string last_log_;  // Only the log says why a connection failed.
  Owned<rd_kafka_t> client_{nullptr, rd_kafka_destroy};
  Owned<rd_kafka_topic_t> topic_{nullptr, rd_kafka_topic_destroy};
};

template <typename Visit>
void for_each_message(Consumer& consumer, const OffsetRanges& ranges, Visit visit) {
  for (Consumer::Reading reading(consumer, ranges); const Message message = reading.next();)
    visit(*message);
}

}  // namespace floodmark::kafka
