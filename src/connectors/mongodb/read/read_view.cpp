#include "connectors/mongodb/read/read_view.h"

#include "base/failure.h"
#include "base/unreachable.h"

namespace floodmark::mongodb {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kWaitBeforePrimary = 5s;

// "available" would return the orphans of moved chunks, and "linearizable" takes no session.
std::string level_of(const mongoc_uri_t* uri) {
  const char* given = mongoc_read_concern_get_level(mongoc_uri_get_read_concern(uri));
  return given != nullptr && contains(Names{"local", "snapshot"}, given) ? given : "majority";
}

}  // namespace

ReadView::ReadView(const Client& client, TableName collection, bool is_view,
                   std::optional<OperationTime> instant)
    : client_(client),
      collection_(std::move(collection)),
      is_view_(is_view),
      instant_(instant),
      preference_(mongoc_uri_get_read_prefs_t(client.address().uri.get())),
      level_(level_of(client.address().uri.get())),
      session_(client.start_session()) {}

OperationTime ReadView::time() const {
  std::uint32_t seconds = 0;
  std::uint32_t count = 0;
  mongoc_client_session_get_operation_time(session_.get(), &seconds, &count);
  return OperationTime{seconds} << kCountBits | count;
}

void ReadView::start_after(OperationTime time) {
  if (client_.topology() != Topology::kSecondary) return;
  mongoc_client_session_advance_operation_time(session_.get(),
                                               static_cast<std::uint32_t>(time >> kCountBits),
                                               static_cast<std::uint32_t>(time));
  is_ready_ = false;
}

// Each reply moves the session's time up to that of its server's latest write.
void ReadView::catch_up() {
  if (client_.topology() == Topology::kStandalone) return;
  const Route primary{session_.get()};
  client_.run("admin", {{"hello", 1}}, primary);
  if (client_.topology() != Topology::kSharded) {
    choose_member();
  } else if (!is_view_) {
    // A router knows only the times that have passed through it. This read goes to every shard.
    const Json first = {{{"$limit", 1}}, {{"$project", {{"_id", 1}}}}};
    client_.aggregate(collection_, first, Json::object(), primary).next();
  }
  is_ready_ = true;
}

OperationTime ReadView::reached_by(std::uint32_t member) const {
  const Json hello = client_.run("admin", {{"hello", 1}}, {.member = member});
  // A MongoDB-compatible service may omit this. The read itself then waits.
  if (!hello.contains("lastWrite")) return time();
  const Json::json_pointer path(level_ == "local" ? "/lastWrite/opTime/ts"
                                                  : "/lastWrite/majorityOpTime/ts");
  return hello.contains(path) ? time_in(hello.at(path)) : 0;
}

// A read on a member that lags would wait there, though another may be up to date.
void ReadView::choose_member() {
  const Context& context = client_.context();
  const bool allows_primary = mongoc_read_prefs_get_mode(preference_) != MONGOC_READ_SECONDARY;
  const auto start = Clock::now();
  std::map<std::uint32_t, OperationTime> seen;
  for (auto last_progress = start; Clock::now() - last_progress < context.stall_timeout;) {
    const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
    const bool falls_back =
        allows_primary && waited > std::min(kWaitBeforePrimary, context.stall_timeout / 2);
    if (member_ == 0 || !seen.empty()) member_ = client_.select(falls_back ? nullptr : preference_);
    const OperationTime reached = reached_by(member_);
    if (reached >= time()) return;
    if (const auto [before, is_new] = seen.try_emplace(member_, reached);
        std::exchange(before->second, reached) < reached)
      last_progress = Clock::now();
    context.cancel.sleep(std::clamp(waited / 4, 2ms, 200ms));
  }
  throw Stalled(
      ErrorKind::kSource,
      fmt::format("{}: no member that the URI allows has caught up, and none made progress "
                  "within --stall-timeout. Check the replication, or read with "
                  "readPreference=primary; while too few members are up for a majority, "
                  "add readConcernLevel=local.",
                  client_.location()));
}

Documents ReadView::aggregate(const Json& stages, bool bytewise) {
  if (!is_ready_) catch_up();
  Json options = {{"allowDiskUse", true}};
  if (bytewise) options["collation"] = {{"locale", "simple"}};
  if (instant_) {
    options["readConcern"] = concern_at(*instant_);
    return client_.aggregate_as_given(
        collection_, stages, options,
        {session_.get(), member_ != 0 ? member_ : client_.select(preference_), preference_});
  }
  if (client_.topology() != Topology::kStandalone) options["readConcern"] = {{"level", level_}};
  return client_.aggregate(collection_, stages, options, {session_.get(), member_, preference_});
}

}  // namespace floodmark::mongodb
