#include "sql/connection/spare_connection.h"

namespace floodmark {
namespace {

// A failure means only that the next use reconnects.
bool renews(SqlConnection& connection) {
  try {
    return connection.reset();
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

std::shared_ptr<SqlConnection> SpareConnection::borrow(
    const std::function<std::unique_ptr<SqlConnection>()>& connect) {
  std::unique_ptr<SqlConnection> connection = std::move(*kept_);
  if (!connection || !renews(*connection)) connection = connect();
  const auto keep = [kept = kept_](SqlConnection* returned) {
    std::unique_ptr<SqlConnection> owner(returned);
    if (std::uncaught_exceptions() == 0 && renews(*owner)) *kept = std::move(owner);
  };
  return {connection.release(), keep};
}

}  // namespace floodmark
