#include "connectors/postgres/capture/pgoutput.h"

#include <charconv>

#include "base/failure.h"
#include "connectors/postgres/copy/copy_format.h"

namespace floodmark::postgres {
namespace {

using CellState = LogCell::State;

[[noreturn]] void fail_log(std::string_view what) {
  fail(ErrorKind::kSource, "PostgreSQL's log has {}, which floodmark does not understand.", what);
}

// The log may lag the catalog, so a name may be the one that the column had at the table's
// position. Returns 0 if it is unknown, or has meant two columns.
int number_of(std::string_view name, const FollowedRelation& table) {
  const Attribute* was = table.former.find(name);
  const Attribute* is = table.current.find(name);
  if (was != nullptr && is != nullptr && was->number != is->number) return 0;
  return is != nullptr ? is->number : (was != nullptr ? was->number : 0);
}

// Returns why the columns cannot be placed, or "".
std::string place_columns(const std::vector<SentColumn>& sent, const FollowedRelation& table,
                          std::vector<int>& targets) {
  const std::vector<Attribute>& columns = table.current.columns;
  int previous = 0;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    const int number = number_of(sent[i].name, table);
    const Attribute* column = table.current.find(number);
    if (number <= std::exchange(previous, number) ||
        (column != nullptr && !is_same_type(column->type, sent[i].type)))
      return fmt::format("the log has rows from when its column \"{}\" was another",
                         excerpt(sent[i].name, 80));
    if (column != nullptr) targets[i] = static_cast<int>(column - columns.data());
  }
  // Only a column that has been added since may be missing. It was NULL until then.
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const bool is_sent = std::ranges::find(targets, static_cast<int>(i)) != targets.end();
    if (!is_sent && columns[i].expression.empty() &&
        table.former.find(columns[i].number) != nullptr)
      return fmt::format("the log lacks its column \"{}\"", columns[i].name);
  }
  return "";
}

}  // namespace

LogPosition position_of(Lsn lsn) {
  return fmt::format("{:08X}/{:08X}", lsn >> 32, lsn & 0xFFFFFFFF);
}

Lsn lsn_of(std::string_view text) {
  Lsn lsn = 0;
  const Names halves = split(text, '/');
  for (const std::string& half : halves) {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(half.data(), half.data() + half.size(), value, 16);
    if (halves.size() != 2 || error != std::errc() || end != half.data() + half.size())
      fail(ErrorKind::kSource, "{} is not a position in PostgreSQL's log.", excerpt(text, 40));
    lsn = lsn << 32 | value;
  }
  return lsn;
}

std::string_view MessageReader::take_bytes(std::size_t count) {
  if (bytes_.size() < count) fail_log("a message that ends early");
  const std::string_view taken(bytes_.data(), count);
  bytes_.remove_prefix(count);
  return taken;
}

std::string_view MessageReader::take_string() {
  const std::string_view text = take_bytes(bytes_.find('\0'));
  bytes_.remove_prefix(1);
  return text;
}

void PgOutput::decode(std::string_view bytes, ChangeSink& sink) {
  MessageReader message(bytes);
  const auto type = message.take<char>();
  const auto described = type == 'R' || type == 'Y' ? Described{} : std::exchange(described_, {});
  if ((type == 'B') == is_in_transaction_) fail_log("a message out of its place");
  switch (type) {
    case 'B': {
      const auto commit = message.take<Lsn>();
      const auto micros = static_cast<std::int64_t>(message.take<std::uint64_t>() + kEpochMicros);
      is_in_transaction_ = true;
      return sink.begin({position_of(commit), micros});
    }
    case 'C':
      message.take_bytes(1 + sizeof(Lsn));
      is_in_transaction_ = false;
      return sink.reach(position_of(message.take<Lsn>()));
    case 'R': return read_relation(message);
    case 'I':
    case 'U':
    case 'D': {
      const auto relation = message.take<ObjectId>();
      if (described.previous == relation && described.last != relation)
        check_partition(relation, described.last, sink);
      for (const Layout& layout : layouts_of(relation)) read_change(type, message, layout, sink);
      return;
    }
    case 'T': return read_truncate(message, sink);
    case 'O':  // The transaction's origin, and a type's name, say nothing that is needed.
    case 'Y': return;
    default: fail_log(fmt::format("a message of type {}", static_cast<int>(type)));
  }
}

void PgOutput::read_relation(MessageReader& message) {
  const auto id = message.take<ObjectId>();
  message.take_string();
  message.take_string();
  const bool has_whole_rows = message.take<char>() == 'f';
  std::vector<SentColumn> sent;
  for (auto count = message.take<std::uint16_t>(); count > 0; --count) {
    const bool is_identity = (message.take<std::uint8_t>() & 1) != 0;
    const std::string_view name = message.take_string();
    sent.push_back({name, message.take<ObjectId>(), is_identity});
    message.take<std::int32_t>();
  }

  std::vector<Layout>& layouts = layouts_[id] = {};
  described_ = {described_.last, id};
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    if (tables_[i].current.id == id) layouts.push_back(layout_for(i, sent, has_whole_rows));
  }
}

// A table may have been attached and detached again, which leaves no trace in the catalog.
void PgOutput::check_partition(ObjectId parent, ObjectId partition, ChangeSink& sink) const {
  for (const Layout& layout : layouts_of(parent)) {
    if (!tables_[layout.table].current.partitions.contains(partition))
      sink.lose(layout.table, "the log has rows of a partition that has left it");
  }
  for (const Layout& layout : layouts_of(partition))
    sink.lose(layout.table, "the log has its rows under a parent's name");
}

PgOutput::Layout PgOutput::layout_for(std::size_t table, const std::vector<SentColumn>& sent,
                                      bool has_whole_rows) const {
  const auto& [former, current, key] = tables_[table];
  Layout layout{table, std::vector(sent.size(), kDropped)};
  layout.problem = place_columns(sent, tables_[table], layout.targets);
  layout.identifies_rows = has_whole_rows || !key.empty();
  for (const std::string& name : key) {
    const auto place =
        std::ranges::find(current.columns, name, &Attribute::name) - current.columns.begin();
    const auto at = std::ranges::find(layout.targets, place);
    if (at == layout.targets.end()) layout.problem = "the log lacks its key";
    if (at == layout.targets.end() || !sent[at - layout.targets.begin()].is_identity)
      layout.identifies_rows = false;
    layout.key.push_back(place);
  }
  return layout;
}

const std::vector<PgOutput::Layout>& PgOutput::layouts_of(ObjectId relation) const {
  const auto found = layouts_.find(relation);
  if (found == layouts_.end()) fail_log("a change to a table that it has not described");
  return found->second;
}

// Returns false if a value came as text, as one does whose type has no binary form.
bool PgOutput::read_tuple(MessageReader& message, const Layout& layout,
                          std::vector<LogCell>& cells) const {
  if (message.take<std::uint16_t>() != layout.targets.size()) fail_log("a row of the wrong length");
  cells.assign(tables_[layout.table].current.columns.size(), {});
  bool is_binary = true;
  for (const int target : layout.targets) {
    const auto kind = message.take<char>();
    LogCell cell{kind == 'u' ? CellState::kUnsent : CellState::kNull};
    if (kind == 'b' || kind == 't') {
      cell = {CellState::kValue, message.take_bytes(message.take<std::uint32_t>())};
    } else if (kind != 'u' && kind != 'n') {
      fail_log("a value of an unknown kind");
    }
    if (target == kDropped) continue;
    cells[target] = cell;
    is_binary = is_binary && kind != 't';
  }
  return is_binary;
}

// Takes unsent values from the old row, if that has them. Returns whether the change is usable.
bool PgOutput::complete(Operation operation, const Layout& layout) {
  for (std::size_t i = 0; i < after_.size(); ++i) {
    if (after_[i].state != CellState::kUnsent) continue;
    if (!before_.empty() && before_[i].state == CellState::kValue) {
      after_[i] = before_[i];
    } else if (operation == Operation::kInsert || layout.key.empty()) {
      return false;
    }
  }
  const auto has_key = [&layout](const std::vector<LogCell>& row) {
    return row.empty() || std::ranges::all_of(layout.key, [&row](std::size_t i) {
             return row[i].state == CellState::kValue;
           });
  };
  return has_key(before_) && has_key(after_) &&
         (operation == Operation::kInsert || layout.identifies_rows);
}

void PgOutput::read_change(char type, MessageReader message, const Layout& layout,
                           ChangeSink& sink) {
  if (!layout.problem.empty()) return sink.lose(layout.table, layout.problem);
  const Operation operation =
      type == 'I' ? Operation::kInsert : (type == 'U' ? Operation::kUpdate : Operation::kDelete);
  before_.clear();
  after_.clear();
  bool is_binary = true;
  auto part = message.take<char>();
  if (type != 'I' && (part == 'K' || part == 'O')) {
    is_binary = read_tuple(message, layout, before_);
    if (type == 'U') part = message.take<char>();
  }
  if (type == 'D' ? before_.empty() : part != 'N') fail_log("a change with no row");
  if (type != 'D') is_binary = read_tuple(message, layout, after_) && is_binary;
  if (!is_binary || !complete(operation, layout))
    return sink.lose(layout.table, "the log has a change that does not tell its row or its values");
  sink.change(layout.table, operation, before_, after_);
}

void PgOutput::read_truncate(MessageReader& message, ChangeSink& sink) {
  auto count = message.take<std::uint32_t>();
  message.take<std::uint8_t>();
  for (; count > 0; --count) {
    for (const Layout& layout : layouts_of(message.take<ObjectId>()))
      sink.change(layout.table, Operation::kTruncate, {}, {});
  }
}

}  // namespace floodmark::postgres
