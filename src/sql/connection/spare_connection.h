// Keeps one connection between its uses. It serves one thread.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

class SpareConnection {
 public:
  // Returns the kept connection if it still works, else a new one. Dropping the result keeps the
  // connection for the next call, unless an exception is in flight.
  std::shared_ptr<SqlConnection> borrow(
      const std::function<std::unique_ptr<SqlConnection>()>& connect);

 private:
  std::shared_ptr<std::unique_ptr<SqlConnection>> kept_ =
      std::make_shared<std::unique_ptr<SqlConnection>>();
};

}  // namespace floodmark
