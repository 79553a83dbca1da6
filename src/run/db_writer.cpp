#include "floodmark/db_writer.h"

#include "base/failure.h"
#include "contract/connector.h"
#include "floodmark/request.h"
#include "read/stream_state.h"
#include "state/checkpoint.h"
#include "transform/arrow_input.h"
#include "transform/cast.h"
#include "transform/naming.h"

namespace floodmark {
namespace {

class Borrowed : public BatchStream {
 public:
  explicit Borrowed(BatchStream& rows) : rows_(rows) {}
  Batch next() override { return rows_.next(); }

 private:
  BatchStream& rows_;
};

LoadSpec spec_for(Schema columns, IfExists if_exists, const NameRules& rules,
                  const Context& context) {
  if (columns.empty()) refuse("the rows to write have no columns.");
  const Names names = destination_names(names_of(columns), SchemaNaming::kDirect, rules, context);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].name = names[i];
    // The rows are Arrow by now, whichever engine they came from.
    columns[i].type.native.reach =
        std::min(columns[i].type.native.reach, NativeType::Reach::kPortable);
  }
  return {.rule = rule_of(kAppend),
          .columns = std::move(columns),
          .start_over = if_exists == IfExists::kReplaceEntireTable,
          .read_from_same_database = true};  // The rows may come from anywhere.
}

std::int64_t write(Connector& connector, const WriterOptions& options, const Schema& columns,
                   BatchStream& rows) {
  const auto destination =
      connector.open_destination(TableName::parse(connector.table_for(options.table, "")));
  const LoadSpec spec =
      spec_for(columns, options.if_exists, destination->name_rules(), connector.context());
  const TableState& target = destination->load_state(Access::kWrite);
  if (target.columns && options.if_exists == IfExists::kIgnore) return 0;
  if (target.columns && options.if_exists == IfExists::kError)
    refuse("table {} exists already. Choose another name, or another if_exists.", options.table);
  const auto& cannot = target.capabilities.cannot;
  if (const auto reason = cannot.find(spec.start_over ? kReplace : kAppend);
      reason != cannot.end()) {
    refuse("cannot write table {}: {}.", options.table, reason->second);
  }
  if (!spec.start_over &&
      !history_columns(target, Transfer{}.validity_columns, spec.columns).empty()) {
    refuse("table {} holds scd2 history, which appended rows would corrupt. Load it with ingest.",
           options.table);
  }

  const auto load = destination->prepare(spec);
  load->write(*cast_rows(std::make_unique<Borrowed>(rows), spec.columns, load->layout().columns),
              ReadKind::kNew);
  const RowCounts counts = load->apply();
  std::vector<StoredState> states = target.states;
  for (StoredState& state : states)
    state.checkpoint = spec.start_over ? "" : checkpoint_of(state, target).json();
  destination->commit({states});
  return counts.inserted;
}

}  // namespace

DBWriter::DBWriter(Connection connection, WriterOptions options)
    : connection_(std::move(connection)), options_(std::move(options)) {}

std::int64_t DBWriter::run(const Stream& rows) const {
  try {
    return write(connection_.for_writing(), options_, rows.state_->columns(), *rows.state_);
  } catch (...) {
    rows.state_->take_back();
    throw;
  }
}

std::int64_t DBWriter::run(arrow::RecordBatchReader& rows) const {
  ArrowInput input(rows);
  return write(connection_.for_writing(), options_, input.columns(), input);
}

}  // namespace floodmark
