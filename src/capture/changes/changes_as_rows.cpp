#include "capture/changes/changes_as_rows.h"

namespace floodmark {
namespace {

class SpooledRows : public BatchStream {
 public:
  SpooledRows(const FlushRows& rows, const Names& wanted, const WireSchema& columns) {
    if (rows.spool == nullptr) return;
    reader_.emplace(*rows.spool);
    decoder_ = rows.decoder(wanted, columns);
    for (const std::string& name : wanted)
      places_.push_back(std::ranges::find(rows.columns, name) - rows.columns.begin());
  }

  Batch next() override {
    if (!reader_) return nullptr;
    std::vector<LogCell> cells(places_.size());
    for (const SpooledChange* change = nullptr;
         !decoder_->full() && (change = reader_->next()) != nullptr;) {
      for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = change->cells[places_[i]];
      decoder_->add(cells);
    }
    return decoder_->finish();
  }

 private:
  std::optional<ChangeSpool::Reader> reader_;
  std::unique_ptr<CellDecoder> decoder_;
  std::vector<std::size_t> places_;
};

class FlushSource : public Source {
 public:
  FlushSource(std::unique_ptr<Source> table, FlushRows rows)
      : Source(table->info()), table_(std::move(table)), rows_(std::move(rows)) {
    info_.holds_its_rows = true;
  }

  const Schema& columns() const override { return table_->columns(); }
  Schema schema(const Query& query) override { return table_->schema(query); }
  Cursor cursor(const std::string& expression) override { return table_->cursor(expression); }
  std::optional<Bounds> bounds(const Query& query, const Cursor& cursor) override {
    return table_->bounds(query, cursor);
  }
  std::string explain(const Query& query) const override { return table_->explain(query); }
  Resumable* resumable() override { return table_->resumable(); }
  void release() override { table_->release(); }

  std::unique_ptr<ReadSnapshot> begin(Completeness /*completeness*/) override {
    return std::make_unique<PlainReads>([this](const Query& query, const WireSchema& wire) {
      Names wanted;
      for (const std::string& item : expanded(query.columns, columns()))
        wanted.push_back(origin_of(item, columns()));
      return std::make_unique<SpooledRows>(rows_, wanted, wire);
    });
  }

 private:
  std::unique_ptr<Source> table_;
  FlushRows rows_;
};

}  // namespace

std::unique_ptr<Source> with_changes_as_rows(std::unique_ptr<Source> source, FlushRows rows) {
  return std::make_unique<FlushSource>(std::move(source), std::move(rows));
}

}  // namespace floodmark
