#include "connectors/mysql/capture/change_log.h"

#include "base/failure.h"
#include "connectors/mysql/capture/lineage.h"
#include "connectors/mysql/capture/snapshot.h"
#include "connectors/mysql/capture/table_facts.h"
#include "data/number_text.h"
#include "sql/read/sql_source.h"

namespace floodmark::mysql {
namespace {

using SteadyClock = std::chrono::steady_clock;

// The log tells of a statement that alters a table. One that was not logged is seen this soon,
// unless looking would take more than a twentieth of the time.
constexpr std::chrono::seconds kCatalogLife{5};
constexpr int kCatalogShare = 20;

// A stream raises these, and the next examination, which precedes the commit, answers them.
struct Alarms {
  std::atomic<bool> catalog = false;  // It may have changed.
  std::atomic<bool> new_file = false;
};

class BinlogStream : public ChangeStream {
 public:
  BinlogStream(const DumpTerms& dump, const binlog::DecoderTerms& terms,
               std::optional<std::uint32_t> replica_id, std::shared_ptr<Alarms> alarms)
      : dump_(dump, terms.start, replica_id),
        earlier_(dump),
        transactions_(terms, &earlier_),
        first_file_(terms.start.file),
        alarms_(std::move(alarms)) {}

  bool poll(ChangeSink& sink, std::chrono::milliseconds /*wait*/) override {
    const binlog::Event event = dump_.next();
    transactions_.decode(event, sink);
    const bool is_new_file =
        event.type == binlog::EventType::kFormat && event.end.file != first_file_;
    if (transactions_.take_alarm()) alarms_->catalog = true;
    if (is_new_file) alarms_->new_file = true;
    return event.type != binlog::EventType::kHeartbeat;
  }

  std::string bookmark(std::size_t table) const override {
    return transactions_.bookmark(table).text();
  }

 private:
  Dump dump_;
  EarlierDumps earlier_;
  binlog::Transactions transactions_;
  std::uint32_t first_file_;
  std::shared_ptr<Alarms> alarms_;
};

// No other session can read in a MySQL snapshot.
class SessionSnapshot : public HeldSnapshot {
 public:
  explicit SessionSnapshot(std::shared_ptr<LogConnection> reader) : reader_(std::move(reader)) {}

  const std::vector<OpenTransaction>& open_transactions() const override { return none_; }
  std::string share(const Relation& /*relation*/) const override { return "session"; }

 private:
  std::shared_ptr<LogConnection> reader_;
  std::vector<OpenTransaction> none_;
};

class BinaryLog : public ChangeLog {
 public:
  BinaryLog(Connect connect, Settings settings, Context context, LogAddress address)
      : connect_(std::move(connect)),
        settings_(std::move(settings)),
        context_(std::move(context)),
        address_(std::move(address)) {}

  const LogOptions& options() const override { return address_.options; }
  std::string location() override { return server().connection().location(); }
  TableName resolve(const TableName& table) override {
    return server().connection().resolve(table);
  }
  Names missing_rights() override { return server().missing_rights(); }

  SlotState slot_state() override {
    alarms_->catalog = true;
    end();
    return {.exists = true, .history = history_of(server())};
  }

  std::vector<LoggedTable> examine(const std::vector<TableName>& tables) override {
    if (alarms_->new_file.exchange(false)) server().wait_out_newest_stamp();
    const auto start = SteadyClock::now();
    const bool is_fresh = alarms_->catalog.exchange(false) || start > examine_again_at_;
    if (is_fresh) examined_.clear();
    std::vector<LoggedTable> found;
    for (const TableName& table : tables) {
      const std::string name = to_string(table);
      if (!examined_.contains(name)) examined_.emplace(name, examine_table(server(), table));
      found.push_back(examined_.at(name));
    }
    if (is_fresh)
      examine_again_at_ = start + std::max<SteadyClock::duration>(
                                      kCatalogLife, (SteadyClock::now() - start) * kCatalogShare);
    return found;
  }

  LogPosition end() override {
    end_ = server().end();
    server().read_files();
    return end_.text();
  }

  Lineage trace(const LoggedTable& table, const LogPlace& place) override {
    Lineage lineage = trace_place(server(), place, end_);
    // No stream is read then, which would see this too.
    if (lineage.gap.empty() && !lineage.moved && place.position == end_.text() &&
        place.definition != table.definition)
      lineage.gap = binlog::kAlteredUnlogged;
    return lineage;
  }

  Drift drift(const std::string& former, const std::string& definition,
              const Names& /*key*/) override {
    if (former == definition) return {};
    return binlog::drift_between(binlog::Definition::parse(former),
                                 binlog::Definition::parse(definition));
  }

  std::int64_t bytes_between(const LogPosition& from, const LogPosition& to) const override {
    const auto place = [this](const LogPosition& position) {
      auto [number, bytes] = binlog::Coordinates::parse(position);
      for (const auto& [file, size] : server_.value().files()) bytes += file < number ? size : 0;
      return static_cast<std::int64_t>(bytes);
    };
    return place(to) - place(from);
  }

  std::optional<CaptureStatus> measure() override {
    CaptureStatus status{.position = server().end().text()};
    server().read_files();
    for (const auto& [file, size] : server().files())
      status.retained_bytes += static_cast<std::int64_t>(size);
    return status;
  }

  LogSnapshot snapshot(const std::vector<Relation>& relations,
                       std::chrono::milliseconds patience) override {
    std::vector<LoggedTable> tables;
    for (const Relation& relation : relations) {
      const auto found = relation.is_query() ? examined_.end()
                                             : examined_.find(to_string(resolve(relation.table)));
      if (found != examined_.end() && !found->second.definition.empty() &&
          found->second.obstacle.empty())
        tables.push_back(found->second);
    }
    const std::shared_ptr<LogConnection> reader = connect_();
    LogSnapshot snapshot = place_snapshot(server(), *reader, tables, decoders_.value(), patience);
    server().wait_out_newest_stamp();
    snapshot.held = std::make_unique<SessionSnapshot>(reader);
    reader_ = reader;
    return snapshot;
  }

  std::unique_ptr<Source> open_source(Connector& connector, const Relation& relation) override {
    if (relation.snapshot.empty()) return connector.open_source(relation);
    const std::shared_ptr<LogConnection> reader = reader_.lock();
    try {
      reader->end_snapshot();
    } catch (const ServerError&) {
      throw OutsideSnapshot("the snapshot ended with the read of another table.");
    }
    Relation own = relation;
    own.snapshot.clear();
    return open_sql_source(reader, own);
  }

  std::unique_ptr<ChangeStream> open(const std::vector<FollowedTable>& tables,
                                     const LogPosition& start) override {
    return std::make_unique<BinlogStream>(
        server().dump_terms(),
        binlog::DecoderTerms{tables, binlog::Coordinates::parse(start), end_,
                             server().ignores_case()},
        address_.replica_id, alarms_);
  }

  std::unique_ptr<CellDecoder> decoder(const LoggedTable& table,
                                       const std::vector<std::size_t>& origins,
                                       const WireSchema& columns) override {
    return decoders_.value().make(table, origins, columns);
  }

 private:
  LogServer& server() {
    if (!server_) decoders_.emplace(server_.emplace(connect_(), settings_, context_));
    return *server_;
  }

  Connect connect_;
  Settings settings_;
  Context context_;
  LogAddress address_;
  std::optional<LogServer> server_;
  std::optional<CellDecoders> decoders_;
  binlog::Coordinates end_;
  std::map<std::string, LoggedTable> examined_;
  SteadyClock::time_point examine_again_at_;
  std::shared_ptr<Alarms> alarms_ = std::make_shared<Alarms>();
  std::weak_ptr<LogConnection> reader_;
};

}  // namespace

LogAddress LogAddress::take_from(ServerAddress& address) {
  LogAddress log{LogOptions::take_from(address)};
  std::erase_if(address.options, [&log](const auto& option) {
    if (option.first != "server_id") return false;
    const std::int64_t id = try_parse_integer(option.second).value_or(0);
    if (id == 0 || !std::in_range<std::uint32_t>(id))
      refuse("server_id takes a number from 1 to 4294967295.");
    log.replica_id = id;
    return true;
  });
  return log;
}

std::unique_ptr<ChangeLog> open_change_log(Connect connect, const Settings& settings,
                                           const Context& context, LogAddress address) {
  return std::make_unique<BinaryLog>(std::move(connect), settings, context, std::move(address));
}

}  // namespace floodmark::mysql
