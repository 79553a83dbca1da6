// Serves a stream's status to Prometheus. docs/monitoring.md lists the metrics.
#pragma once

#include <memory>

#include "floodmark/request.h"

namespace prometheus {
class Exposer;
}

namespace floodmark::cli {

class MetricsServer {
 public:
  // `address` is HOST:PORT. With no host, only this machine can connect.
  explicit MetricsServer(const std::string& address);
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer();

  // Any thread may call this.
  void update(const StreamStatus& status);

 private:
  class Latest;

  std::shared_ptr<Latest> latest_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

// Returns how old the destination may be, or nothing until that is known. It keeps growing while a
// stream is stuck or cut off.
std::optional<double> lag_seconds(const StreamStatus& status);

}  // namespace floodmark::cli
