#include "cluster/frame_source.h"

#include "base/failure.h"
#include "records/record_source.h"

namespace floodmark {
namespace {

class FrameSource : public records::RecordSource {
 public:
  FrameSource(const Context& context, const Relation& relation, Schema columns)
      : RecordSource(context, {.location = "frame://", .relation = relation, .is_readable = false}),
        columns_(std::move(columns)) {}

  const Schema& columns() const override { return columns_; }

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
    if (!query.where.empty()) refuse("a data frame is written whole. Filter it first.");
  }

  Schema columns_;
};

class FrameConnector : public Connector {
 public:
  FrameConnector(Schema columns, const Context& context)
      : Connector(context, {.default_strategy = kAppend}), columns_(std::move(columns)) {}

  std::string default_dest_table(const std::string& /*typed*/) const override { return ""; }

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
