#include "capture/changes/flush.h"
#include "connectors/mysql/binlog/binary_json.h"
#include "connectors/mysql/binlog/packed_values.h"
#include "connectors/mysql/binlog/transactions.h"
#include "fuzz.h"

namespace {

using namespace floodmark;
using namespace floodmark::mysql::binlog;

constexpr Coordinates kStart{1, kFirstOffset};

// The table s.t has a column of each family that is unpacked later.
DecoderTerms followed_table() {
  const std::string definition = Definition{
      {{"k", "int"},
       {"j", "json"},
       {"t", "time(3)"},
       {"d", "datetime"},
       {"s", "timestamp(6)"},
       {"n", "decimal(9,2)"},
       {"e", "enum('a')"}}}.text();
  return {{{.name = {"s", "t"},
            .place = {.position = kStart.text(),
                      .bookmark = Bookmark().text(),
                      .definition = definition},
            .definition = definition,
            .key = {"k"}}},
          kStart};
}

void unpack_values(const TableChanges& changes) {
  for (ChangeSpool::Reader reader(changes.spool); const SpooledChange* change = reader.next();) {
    const auto has = [change](std::size_t i) {
      return change->cells.at(i).state == LogCell::State::kValue;
    };
    if (has(1)) require(!json_text(change->cells[1].bytes).empty());
    if (has(2)) require(time_in(change->cells[2].bytes).hour < 1024);
    if (has(3)) require(datetime_in(change->cells[3].bytes).month < 13);
    if (has(4)) require(timestamp_in(change->cells[4].bytes).hour < 24);
  }
}

// Each event is its type, its length and its body. The header is made for it.
void read_events(ByteReader input) {
  static const DecoderTerms terms = followed_table();
  FlushBuilder builder({{kAppend, {0, 1, 2, 3, 4, 5, 6}, {0}}}, kStart.text(), std::nullopt);
  EventReader events(kStart);
  Transactions decoder(terms, nullptr);
  while (!input.rest().empty()) {
    std::string event(19, '\0');
    event[4] = input.take(1)[0];
    event += input.take(input.number(1));
    event[9] = static_cast<char>(event.size());
    event[10] = static_cast<char>(event.size() >> 8);
    decoder.decode(events.read(event), builder);
  }
  Bookmark::parse(decoder.bookmark(0).text());
  unpack_values(builder.take().tables[0]);
}

}  // namespace

// The first byte says whether the rest is a JSON value, an ALTER TABLE, or events.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return fuzz(bytes, size, [](const std::string& input) {
    ByteReader reader(input);
    const char kind = reader.take(1)[0];
    if (kind == 'j') return require(!json_text(reader.rest()).empty());
    if (kind != 'A') return read_events(reader);
    static const Definition definition = Definition::parse(followed_table().tables[0].definition);
    Alterations(definition, definition, {"k"}).apply(Words(statement_of(input, "s").clauses));
  });
}
