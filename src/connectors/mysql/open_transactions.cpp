#include "connectors/mysql/open_transactions.h"

#include <random>

#include "core/failure.h"
#include "core/lock_wait.h"
#include "core/number_text.h"

namespace floodmark::mysql {
namespace {

// InnoDB answers from a copy, which it renews only if no one has asked for 100 ms. The copy is
// fresh if it shows the very statement that asks. Then the result is set.
std::optional<std::vector<OpenWriter>> ask_once(Session& session,
                                                const std::set<std::int64_t>& own) {
  session.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  const std::vector<Row> rows = session.query(fmt::format(
      "SELECT trx_query LIKE '%{}%', trx_mysql_thread_id, trx_started, trx_is_read_only OR "
      "trx_autocommit_non_locking FROM information_schema.innodb_trx",
      random_id()));
  session.execute("ROLLBACK");
  if (std::ranges::none_of(rows, [](const Row& row) { return cell(row, 0) == "1"; }))
    return std::nullopt;
  std::vector<OpenWriter> writers;
  for (const Row& row : rows) {
    const std::int64_t thread = parse_integer(cell(row, 1));
    // A prepared transaction that its session has left has no thread.
    if (cell(row, 3) != "1" && !own.contains(thread))
      writers.push_back({fmt::format("{} since {}", thread, cell(row, 2)), thread == 0});
  }
  return writers;
}

}  // namespace

std::optional<std::vector<OpenWriter>> open_writers(Session& session,
                                                    const std::set<std::int64_t>& own) {
  try {
    for (LockWait wait(session.context());;) {
      if (auto writers = ask_once(session, own)) return writers;
      wait.pause([] { return "other sessions keep MySQL from renewing its list of transactions"; });
      session.context().cancel.sleep(std::chrono::milliseconds(100 + std::random_device()() % 200));
    }
  } catch (const Error& error) {
    if (!contains(error.what(), "PROCESS")) throw;
    session.execute("ROLLBACK");
    return std::nullopt;
  }
}

}  // namespace floodmark::mysql
