#include "sql/write/short_read.h"

#include "data/cell_text.h"
#include "data/cells.h"

namespace floodmark {
namespace {

constexpr std::int64_t kFewRows = 64;

// A row of the table that cannot be read differs from the source's, which could.
class DifferentRows : public BadRowSink {
  void take(const WireSchema& /*columns*/, const Batch& /*row*/, const BadRow& /*cause*/) override {
  }
};

}  // namespace

ShortRead::ShortRead(BatchStream& rows) : rest_(&rows) {
  while (rest_ != nullptr && rows_ <= kFewRows) {
    const Batch batch = rows.next();
    if (!batch) rest_ = nullptr;
    if (batch) rows_ += first_.emplace_back(batch)->num_rows();
  }
}

bool ShortRead::is_held(SqlReader& reader, const std::string& select, const WireSchema& columns,
                        const LoadSpec& spec) const {
  if (rows_ == 0) return true;
  const Dialect& dialect = reader.dialect();
  struct Wanted {
    std::vector<ColumnView> views;
    std::int64_t row;
  };
  std::vector<Wanted> wanted;
  Names keys;
  for (const Batch& batch : first_) {
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      const std::vector<ColumnView>& views = wanted.emplace_back(views_of(*batch), row).views;
      Names parts;
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if (!contains(spec.key, columns[i].name)) continue;
        if (views[i].is_null(row)) return false;
        const std::string text = cell_text(views[i], columns[i].type, row);
        if (text.find('\0') != std::string::npos) return false;
        parts.push_back(columns[i].type.kind == kInteger ? text : dialect.text_literal(text));
        parts.back() = dialect.quote_all({columns[i].name}, "t") + " = " + parts.back();
      }
      keys.push_back("(" + all_of(parts) + ")");
    }
  }
  DifferentRows different;
  WireSchema lenient = columns;
  for (WireColumn& column : lenient) column.bad_rows = &different;
  const auto held = reader.read(select + where(any_of(keys)), lenient);
  while (const Batch batch = held->next()) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      std::erase_if(wanted, [&](const Wanted& one) {
        for (std::size_t i = 0; i < columns.size(); ++i) {
          if (!spec.stamps.contains(columns[i].name) &&
              !one.views[i].identical(one.row, views[i], row))
            return false;
        }
        return true;
      });
    }
  }
  return wanted.empty();
}

Batch ShortRead::next() {
  if (first_.empty()) return rest_ != nullptr ? rest_->next() : nullptr;
  Batch batch = std::move(first_.front());
  first_.pop_front();
  return batch;
}

}  // namespace floodmark
