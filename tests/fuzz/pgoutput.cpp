#include "connectors/postgres/capture/pgoutput.h"

#include "capture/changes/flush.h"
#include "capture/changes/value_chains.h"
#include "fuzz.h"

namespace {

using namespace floodmark;

// Tables 1 and 2 have the columns k and v. Table 2 is partitioned, and the last one has no key.
std::vector<postgres::FollowedRelation> followed_tables() {
  const std::vector<postgres::Attribute> columns = {{1, "k", 23}, {2, "v", 25}};
  const postgres::Definition plain{.id = 1, .file = 1, .columns = columns};
  const postgres::Definition parent{.id = 2, .columns = columns, .partitions = {{3, {}}}};
  return {{plain, plain, {"k"}}, {parent, parent, {"k"}}, {plain, plain, {}}};
}

void read_back(const TableChanges& changes) {
  ValueChains chains(changes, {0});
  for (ChangeSpool::Reader reader(changes.spool); SpooledChange* change = reader.next();) {
    require(change->cells.size() == 2);
    if (!changes.unsent.empty()) chains.complete(*change, reader);
  }
}

}  // namespace

// The first byte picks a strategy. Each message that follows has its length in the byte before it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return fuzz(bytes, size, [](const std::string& input) {
    constexpr std::array kStrategies = {kCdc, kMerge, kUpsert, kScd2, kAppend};
    postgres::MessageReader messages(input);
    const Feed keyed{
        kStrategies.at(messages.take<std::uint8_t>() % kStrategies.size()), {0, 1}, {0}};
    FlushBuilder builder({keyed, keyed, {kAppend, {0, 1}}}, postgres::position_of(0), std::nullopt);
    postgres::PgOutput decoder(followed_tables());
    while (!messages.rest().empty())
      decoder.decode(messages.take_bytes(messages.take<std::uint8_t>()), builder);
    std::ranges::for_each(builder.take().tables, read_back);
  });
}
