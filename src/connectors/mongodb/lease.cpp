#include "connectors/mongodb/lease.h"

#include "base/failure.h"
#include "base/lock_wait.h"

namespace floodmark::mongodb {

Lease::Lease(const Address& address, const Context& context, TableName collection,
             const TableName& target, const Json& session)
    : client_(address, lease_context(context), ErrorKind::kDestination),
      collection_(std::move(collection)),
      id_({{"lock", target.name}}) {
  for (LockWait wait(context); const auto holder = try_take(session);)
    wait.pause([&] {
      return fmt::format("collection {} is being loaded by another run (process {})",
                         to_string(target), holder->value("process", 0));
    });
  keeper_.keep([this] {
    const Json owner = keeper_.holder().id;
    return write({{"_id", id_}, {"owner", owner}}, {{"owner", owner}}, false);
  });
}

Lease::~Lease() {
  keeper_.stop();
  try {
    client_.run_write(
        collection_.schema,
        {{"delete", collection_.name},
         {"deletes", {{{"q", {{"_id", id_}, {"owner", keeper_.holder().id}}}, {"limit", 1}}}}});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it will grow stale.
  }
}

bool Lease::write(const Json& filter, const Json& fields, bool upsert) {
  const Json update = {{"q", filter},
                       {"u", {{"$set", fields}, {"$currentDate", {{"renewed", true}}}}},
                       {"upsert", upsert}};
  try {
    const Json command = {{"update", collection_.name}, {"updates", {update}}};
    if (client_.run_write(collection_.schema, command).at("n") != 1) return false;
  } catch (const Error& error) {
    if (contains(error.what(), "E11000")) return false;
    throw;
  }

  return true;
}

std::optional<Json> Lease::try_take(const Json& session) {
  const Json mine = {{"owner", keeper_.holder().id},
                     {"space", keeper_.holder().space},
                     {"process", keeper_.holder().process},
                     {"session", session}};
  const auto take_from = [&](const Json& owner, bool upsert) {
    return keeper_.attempt([&] { return write({{"_id", id_}, {"owner", owner}}, mine, upsert); });
  };
  if (take_from(keeper_.holder().id, true)) return std::nullopt;
  const Json age = {{"$addFields", {{"age", {{"$subtract", {"$$NOW", "$renewed"}}}}}}};
  const auto found =
      client_.aggregate(collection_, {{{"$match", {{"_id", id_}}}}, age}).next_copy();
  if (!found) return Json::object();
  Json holder = found->json();
  const LeaseHolder other{holder.at("owner"), holder.at("space"), holder.at("process")};
  if (!other.has_lost_it(std::chrono::milliseconds(holder.at("age").get<std::int64_t>())))
    return holder;
  // The old holder's transaction would block the same writes for a minute.
  if (client_.has_transactions())
    client_.run("admin", {{"killSessions", Json::array({holder.at("session")})}});
  return take_from(other.id, false) ? std::nullopt : std::optional(holder);
}

}  // namespace floodmark::mongodb
