// The decoder of PostgreSQL's log, on bytes.
#include "connectors/postgres/capture/pgoutput.h"

#include <gmock/gmock.h>

#include "transcript.h"

namespace floodmark::postgres {
namespace {

std::string big_endian(std::uint64_t value, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
  return text;
}

std::string begin_message() {
  return "B" + big_endian(0x10, 8) + big_endian(0, 8) + big_endian(7, 4);
}
std::string commit_message() {
  return "C" + big_endian(0, 1) + big_endian(0x10, 8) + big_endian(0x18, 8) + big_endian(0, 8);
}

// Every column is text, and the first is the key.
std::string relation_message(const Names& columns) {
  std::string message =
      "R" + big_endian(1, 4) + std::string("s\0t\0d", 5) + big_endian(columns.size(), 2);
  for (const std::string& name : columns)
    message += big_endian(name == columns[0] ? 1 : 0, 1) + name + '\0' + big_endian(25, 4) +
               big_endian(0, 4);
  return message;
}

// A cell is a value, or "n" for NULL, or "u" for one that is not sent.
std::string tuple_of(char part, const Names& cells) {
  std::string bytes = part + big_endian(cells.size(), 2);
  for (const std::string& cell : cells)
    bytes += cell == "n" || cell == "u" ? cell : "b" + big_endian(cell.size(), 4) + cell;
  return bytes;
}

std::string change_message(char type, const std::string& tuples) {
  return type + big_endian(1, 4) + tuples;
}

// The table had the columns k and v at its position, and has gained w since.
Names transcript_of(const Names& messages) {
  const Definition former{.id = 1, .file = 1, .columns = {{1, "k", 25}, {2, "v", 25}}};
  Definition current = former;
  current.columns.push_back({3, "w", 25});
  PgOutput decoder({{former, current, {"k"}}});
  Transcript transcript;
  for (const std::string& message : messages) decoder.decode(message, transcript);
  return transcript.lines;
}

TEST(PgOutput, GivesRowsInTodaysColumnsAndPositionsOnlyAtCommits) {
  EXPECT_THAT(
      transcript_of(
          {begin_message(), relation_message({"k", "v"}),
           change_message('I', tuple_of('N', {"1", "a"})), relation_message({"k", "v", "w"}),
           change_message('U', tuple_of('K', {"1", "n", "n"}) + tuple_of('N', {"2", "u", "b"})),
           change_message('D', tuple_of('K', {"2", "n", "n"})), commit_message()}),
      testing::ElementsAre("begin 00000000/00000010", " > 1,a,NULL", "1,NULL,NULL > 2,?,b",
                           "2,NULL,NULL > ", "reach 00000000/00000018"));
}

TEST(PgOutput, LosesATableWhoseRowsCannotBePlaced) {
  const auto last_line = [](const Names& columns, const Names& cells) {
    return transcript_of({begin_message(), relation_message(columns),
                          change_message('I', tuple_of('N', cells))})
        .back();
  };
  EXPECT_THAT(last_line({"k"}, {"1"}), testing::HasSubstr("lacks its column \"v\""));
  EXPECT_THAT(last_line({"k", "x"}, {"1", "a"}), testing::HasSubstr("was another"));
  EXPECT_THAT(last_line({"k", "v"}, {"1", "u"}), testing::HasSubstr("does not tell"));
}

TEST(PgOutput, NeverSkipsAMessageThatItDoesNotUnderstand) {
  const std::string insert = change_message('I', tuple_of('N', {"1", "a"}));
  const std::string relation = relation_message({"k", "v"});
  EXPECT_THROW(transcript_of({begin_message(), "Z"}), Error);
  EXPECT_THROW(transcript_of({begin_message(), insert}), Error);
  EXPECT_THROW(transcript_of({begin_message(), begin_message()}), Error);
  for (std::size_t size = 0; size < insert.size(); ++size)
    EXPECT_THROW(transcript_of({begin_message(), relation, insert.substr(0, size)}), Error);
}

}  // namespace
}  // namespace floodmark::postgres
