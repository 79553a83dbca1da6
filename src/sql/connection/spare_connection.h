// Keeps one connection between its uses. It serves one thread.
#pragma once

#include <functional>

#include "sql/connection/connection.h"

namespace floodmark {

class SpareConnection {
 public:
  // The one that was kept, if it is still fit; else a new one. It is kept when the result is
  // dropped, unless by an exception.
  std::shared_ptr<SqlConnection> borrow(
      const std::function<std::unique_ptr<SqlConnection>()>& connect);

 private:
  std::shared_ptr<std::unique_ptr<SqlConnection>> kept_ =
      std::make_shared<std::unique_ptr<SqlConnection>>();
};

}  // namespace floodmark
