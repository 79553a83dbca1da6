#include "connectors/records/record_source.h"
#include "connectors/registry.h"
#include "core/failure.h"

namespace floodmark {
namespace {

class FrameSource : public records::RecordSource {
 public:
  FrameSource(const Context& context, const Relation& relation, Schema columns)
      : RecordSource(context, "frame://", relation), columns_(std::move(columns)) {}

  SourceCapabilities capabilities() const override { return {.takes_sql = false}; }
  const Schema& columns() const override { return columns_; }
  const Names& key() const override { return no_key_; }

  Cursor cursor(const std::string& expression) override {
    const Type& type = column_named(expression).type;
    if (!cursor_kind(type))
      refuse("{} cannot be a cursor: its type has no usable order.", expression);
    return {expression, type, cursor_kind(type).value()};
  }

  std::optional<Bounds> bounds(const Query& /*query*/, const Cursor& /*cursor*/) override {
    refuse_reading();
  }
  std::unique_ptr<BatchStream> read(const Query& /*query*/,
                                    const WireSchema& /*columns*/) override {
    refuse_reading();
  }
  std::string explain(const Query& /*query*/) const override { return "the data frame"; }

 private:
  [[noreturn]] static void refuse_reading() {
    refuse("a data frame's rows are in other processes.");
  }

  void check_query(const Query& query) const override {
    if (!query.where.empty()) refuse("a data frame is written whole. Filter it before.");
  }

  Schema columns_;
  Names no_key_;
};

class FrameConnector : public Connector {
 public:
  FrameConnector(Schema columns, const Context& context)
      : Connector(context), columns_(std::move(columns)) {}

  std::string name_elsewhere(const std::string& /*typed*/) const override { return ""; }
  WriteStrategy usual_strategy() const override { return WriteStrategy::kAppend; }
  std::unique_ptr<Source> open_source(const Relation& relation) override {
    return std::make_unique<FrameSource>(context(), relation, columns_);
  }

 private:
  Schema columns_;
};

}  // namespace

std::shared_ptr<Connector> make_frame_connector(const Schema& columns, const Context& context) {
  return std::make_shared<FrameConnector>(columns, context);
}

}  // namespace floodmark
