#include "floodmark/db_writer.h"

#include "core/connector.h"
#include "core/failure.h"
#include "floodmark/request.h"
#include "ingest/checkpoint.h"
#include "read/stream_state.h"
#include "transform/arrow_input.h"
#include "transform/cast.h"
#include "transform/naming.h"

namespace floodmark {
namespace {

// Batches of `from`, cast to `to`.
class CastRows : public BatchStream {
 public:
  CastRows(BatchStream& input, const Schema& from, const WireSchema& to)
      : input_(input), from_(from), to_(to) {}

  Batch next() override {
    const Batch batch = input_.next();
    if (!batch) return nullptr;
    arrow::ArrayDataVector columns = batch->column_data();
    for (std::size_t i = 0; i < columns.size(); ++i)
      columns[i] = cast(columns[i], from_[i].type, {to_[i].name, to_[i].type}, rows_);
    rows_ += batch->num_rows();
    return arrow::RecordBatch::Make(layout_of(to_), batch->num_rows(), std::move(columns));
  }

 private:
  BatchStream& input_;
  const Schema& from_;
  const WireSchema& to_;
  std::int64_t rows_ = 0;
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
  return {.rule = rule_of(WriteStrategy::kAppend),
          .columns = std::move(columns),
          .start_over = if_exists == IfExists::kReplaceEntireTable,
          .read_from_same_database = true};  // For all we know.
}

std::int64_t write(Connector& connector, const WriterOptions& options, const Schema& columns,
                   BatchStream& rows) {
  const auto destination =
      connector.open_destination(TableName::parse(connector.table_for(options.table, "")));
  const LoadSpec spec =
      spec_for(columns, options.if_exists, destination->name_rules(), connector.context());
  const Recalled& recalled = destination->recall(Access::kWrite);
  if (recalled.columns && options.if_exists == IfExists::kIgnore) return 0;
  if (recalled.columns && options.if_exists == IfExists::kError)
    refuse("table {} exists already. Choose another name, or another if_exists.", options.table);
  const auto& cannot = recalled.capabilities.cannot;
  if (const auto reason =
          cannot.find(spec.start_over ? WriteStrategy::kReplace : WriteStrategy::kAppend);
      reason != cannot.end()) {
    refuse("cannot write table {}: {}.", options.table, reason->second);
  }
  if (!spec.start_over &&
      !history_columns(recalled, Transfer{}.validity_columns, spec.columns).empty()) {
    refuse("table {} holds scd2 history, which appended rows would corrupt. Load it with ingest.",
           options.table);
  }

  const auto load = destination->prepare(spec);
  CastRows stream(rows, spec.columns, load->layout().columns);
  load->write(stream, Novelty::kNew);
  const RowCounts counts = load->apply();
  std::vector<StoredState> states = recalled.states;
  for (StoredState& state : states)
    state.checkpoint = spec.start_over ? "" : checkpoint_of(state, recalled).json();
  destination->commit(states);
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
