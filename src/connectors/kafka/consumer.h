// librdkafka behind exceptions. It joins no group and commits nothing, since the offsets are kept
// with the rows.
#pragma once

#include <librdkafka/rdkafka.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "base/uri.h"
#include "floodmark/context.h"

namespace floodmark::kafka {

// What a kafka:// URI says.
struct Settings {
  std::string servers;
  std::vector<std::pair<std::string, std::string>> properties;
  bool splits_json = false;

  static Settings parse(const Uri& uri);
  // Beside a message's own fields, floodmark's columns have a prefix.
  std::string column(const std::string& name) const {
    return splits_json ? "_kafka_" + name : name;
  }
};

// The first is included, and the end is not.
struct OffsetRange {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

// Both are by partition.
using Offsets = std::map<std::int32_t, std::int64_t>;
using OffsetRanges = std::map<std::int32_t, OffsetRange>;
using Message = std::unique_ptr<rd_kafka_message_t, decltype(&rd_kafka_message_destroy)>;

class Consumer {
 public:
  // Fails if there is no such topic.
  Consumer(const Settings& settings, Context context, std::string topic);
  Consumer(const Consumer&) = delete;  // The library holds its address.
  Consumer& operator=(const Consumer&) = delete;

  const Context& context() const { return context_; }
  // Another topic of the same name has another.
  const std::string& topic_id() const { return topic_id_; }
  // What each partition holds now, up to its first open transaction.
  OffsetRanges held();
  // In each partition that has one, the first message with this timestamp or a later one.
  Offsets offsets_since(std::int64_t timestamp);
  // Fails, as transient, if the topic has been recreated since this opened it.
  void check_same_topic();

  // The committed messages in these ranges. One Reading may be open at a time.
  class Reading {
   public:
    Reading(Consumer& consumer, OffsetRanges ranges);
    Reading(const Reading&) = delete;
    Reading& operator=(const Reading&) = delete;
    ~Reading();

    // Null at the end.
    Message next();
    // Safe from any thread.
    void interrupt() { stopped_ = true; }

   private:
    void finish(std::int32_t partition);
    Message poll();

    Consumer& consumer_;
    OffsetRanges open_;
    std::unique_ptr<rd_kafka_queue_t, decltype(&rd_kafka_queue_destroy)> queue_;
    std::atomic<bool> stopped_ = false;
  };

 private:
  using Event = std::unique_ptr<rd_kafka_event_t, decltype(&rd_kafka_event_destroy)>;
  using Request = std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;

  // Sends a request of the admin interface, and waits for its reply or its failure.
  Event ask(rd_kafka_admin_op_t operation, const Request& send);
  // Returns its id, and its partitions.
  std::pair<std::string, std::vector<std::int32_t>> describe_topic();
  Offsets list_offsets(std::int64_t which);
  void count_fetches(rd_kafka_conf_t* configuration);
  [[noreturn]] void fail_with(rd_kafka_resp_err_t code, const std::string& message);

  Context context_;
  std::string location_;
  std::string name_;
  std::string topic_id_;
  std::vector<std::int32_t> partitions_;
  std::atomic<std::int64_t> filled_fetches_ = 0;  // Replies that have held messages.
  std::mutex mutex_;
  std::string last_log_;  // Only the log says why a connection failed.
  std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)> client_{nullptr, rd_kafka_destroy};
  std::unique_ptr<rd_kafka_topic_t, decltype(&rd_kafka_topic_destroy)> topic_{
      nullptr, rd_kafka_topic_destroy};
};

}  // namespace floodmark::kafka
