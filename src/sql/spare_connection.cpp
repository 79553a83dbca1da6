#include "sql/spare_connection.h"

namespace floodmark {

std::shared_ptr<SqlConnection> SpareConnection::borrow(
    const std::function<std::unique_ptr<SqlConnection>()>& connect) {
  std::unique_ptr<SqlConnection> connection = std::move(*kept_);
  if (!connection || !connection->renew()) connection = connect();
  return {connection.release(), [kept = kept_](SqlConnection* returned) {
            std::unique_ptr<SqlConnection> owner(returned);
            try {
              if (std::uncaught_exceptions() == 0 && owner->renew()) *kept = std::move(owner);
            } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
              // The next use connects anew.
            }
          }};
}

}  // namespace floodmark
