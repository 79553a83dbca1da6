#include "cli/metrics_server.h"

#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include "base/failure.h"
#include "base/printable.h"
#include "base/text.h"
#include "data/number_text.h"
#include "options/metrics.h"

namespace floodmark::cli {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

MetricFamily family_of(const std::string& name, const char* help) {
  return {"floodmark_" + name,
          help,
          name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge,
          {}};
}

void add_sample(MetricFamily& family, std::vector<prometheus::ClientMetric::Label> labels,
                double value) {
  prometheus::ClientMetric& sample = family.metric.emplace_back();
  sample.label = std::move(labels);
  sample.counter.value = sample.gauge.value = value;
}

std::vector<MetricFamily> families_of(const StreamStatus& status) {
  std::vector<MetricFamily> families;
  const auto of_stream = [&families](const char* name, const char* help, auto value) {
    add_sample(families.emplace_back(family_of(name, help)), {}, static_cast<double>(value));
  };
  of_stream("stream_connected", "1 while the source and the destination answer, else 0.",
            status.is_connected);
  if (const auto lag = lag_seconds(status))
    of_stream("stream_lag_seconds", "How old the destination may be.", *lag);
  of_stream("stream_lag_bytes", "The log that is not applied yet.", status.lag_bytes);
  of_stream("stream_retained_bytes", "The log that the source keeps for this stream.",
            status.retained_bytes);

  const auto of_tables = [&](const std::string& name, const char* help, auto value_of) {
    MetricFamily& family = families.emplace_back(family_of(name, help));
    for (const StreamStatus::Table& table : status.tables) {
      add_sample(family,
                 {{"source", printable(table.name)}, {"table", printable(table.dest_table)}},
                 static_cast<double>(value_of(table)));
    }
  };
  of_tables("table_failing", "1 while the table is left behind, else 0.",
            std::mem_fn(&StreamStatus::Table::has_failed));
  of_tables("table_repairs_total", "How often the table was repaired by a comparison.",
            std::mem_fn(&StreamStatus::Table::repairs));
  for (const auto& [verb, count] : options::kRowCountNames) {
    of_tables(fmt::format("table_rows_{}_total", verb), "Counted since the stream began.",
              [count](const StreamStatus::Table& table) { return table.rows.*count; });
  }
  return families;
}

std::string listening_address(const std::string& given) {
  const auto colon = given.rfind(':');
  const std::string host = colon == std::string::npos ? "" : given.substr(0, colon);
  const std::int64_t port = try_parse_integer(given.substr(colon + 1)).value_or(0);
  if (port < 1 || port > UINT16_MAX || contains(host, ","))
    refuse(
        "--metrics-addr: '{}' is not an address. Write it like :9464, or 0.0.0.0:9464 to serve "
        "other machines.",
        given);
  return fmt::format("{}:{}", host.empty() || host == "localhost" ? "127.0.0.1" : host, port);
}

}  // namespace

class MetricsServer::Latest : public prometheus::Collectable {
 public:
  std::vector<MetricFamily> Collect() const override {
    const std::scoped_lock lock(mutex_);
    return families_of(status_);
  }

  void set(const StreamStatus& status) {
    const std::scoped_lock lock(mutex_);
    status_ = status;
  }

 private:
  mutable std::mutex mutex_;
  StreamStatus status_;
};

MetricsServer::MetricsServer(const std::string& address) : latest_(std::make_shared<Latest>()) {
  const std::string listening = listening_address(address);
  try {
    exposer_ = std::make_unique<prometheus::Exposer>(listening);
  } catch (const std::runtime_error&) {
    refuse(
        "--metrics-addr: cannot listen on {}. It is in use, or not this machine's. Choose another.",
        listening);
  }
  exposer_->RegisterCollectable(latest_);
}

MetricsServer::~MetricsServer() = default;

void MetricsServer::update(const StreamStatus& status) { latest_->set(status); }

std::optional<double> lag_seconds(const StreamStatus& status) {
  if (status.current_at == 0) return std::nullopt;
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return std::max(now.count() - status.current_at, 0.0);
}

}  // namespace floodmark::cli
