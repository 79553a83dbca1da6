#include "lake/scan.h"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>

#include <arrow/datum.h>
#include <deque>

namespace floodmark::lake {
namespace {

using Span = std::pair<std::int64_t, std::int64_t>;  // The rows from the first up to the second.

// Keeps the chosen rows of a stream that gives these spans of a file.
class ChosenRows : public BatchStream {
 public:
  ChosenRows(std::unique_ptr<BatchStream> input, std::deque<Span> spans, const Positions& chosen)
      : input_(std::move(input)), spans_(std::move(spans)), chosen_(chosen) {}

  Batch next() override {
    while (Batch batch = input_->next()) {
      std::vector<std::int32_t> kept;
      for (std::int64_t done = 0; done < batch->num_rows();) {
        auto& [start, end] = spans_.at(0);
        const std::int64_t rows = std::min(end - start, batch->num_rows() - done);
        for (const std::int64_t row : chosen_.some(start, chosen_.count(start, start + rows)))
          kept.push_back(static_cast<std::int32_t>(done + row - start));
        done += rows;
        start += rows;
        if (start == end) spans_.pop_front();
      }
      if (std::ssize(kept) == batch->num_rows()) return batch;
      if (kept.empty()) continue;
      const arrow::Int32Array positions(std::ssize(kept), arrow::Buffer::Wrap(kept));
      return unwrap(arrow::compute::Take(arrow::Datum(batch), arrow::Datum(positions.data())))
          .record_batch();
    }
    return nullptr;
  }

 private:
  std::unique_ptr<BatchStream> input_;
  std::deque<Span> spans_;
  const Positions& chosen_;
};

// A file with only some of its rows. It reads no row group that has none of them.
class PartOfFile : public files::TableFile {
 public:
  PartOfFile(std::shared_ptr<TableFile> file, Positions chosen)
      : file_(std::move(file)), chosen_(std::move(chosen)) {}

  const Schema& columns() const override { return file_->columns(); }

  std::unique_ptr<BatchStream> read(const Schema& wanted) override {
    if (file_->parquet() == nullptr)
      return std::make_unique<ChosenRows>(file_->read(wanted), std::deque<Span>{{0, INT64_MAX}},
                                          chosen_);
    std::vector<int> groups;
    std::deque<Span> spans;
    std::int64_t start = 0;
    int group = 0;
    for (const std::int64_t rows : file_->parquet()->group_rows) {
      if (chosen_.count(start, start + rows) > 0) {
        groups.push_back(group);
        spans.emplace_back(start, start + rows);
      }
      start += rows;
      ++group;
    }
    return std::make_unique<ChosenRows>(file_->read_groups(wanted, groups), std::move(spans),
                                        chosen_);
  }

 private:
  std::shared_ptr<TableFile> file_;
  Positions chosen_;
};

class NoRows : public files::TableFile {
 public:
  const Schema& columns() const override { return none_; }
  std::unique_ptr<BatchStream> read(const Schema& /*wanted*/) override { return nullptr; }

 private:
  Schema none_;
};

// The log's count is not trusted here: if it were too low, rows would be lost.
std::int64_t counted_rows(files::TableFile& file) {
  std::int64_t rows = 0;
  if (file.parquet() != nullptr) {
    for (const std::int64_t group : file.parquet()->group_rows) rows += group;
    return rows;
  }
  if (file.columns().empty()) return 0;
  for (const auto stream = file.read({file.columns().at(0)}); const Batch batch = stream->next();)
    rows += batch->num_rows();
  return rows;
}

}  // namespace

files::Input input_of_live_file(const std::shared_ptr<files::ObjectStore>& store,
                                const files::FileEntry& file) {
  files::Input input = files::input_of(store, file);
  input.open = [store, file] {
    try {
      return store->open(file);
    } catch (const Error& error) {
      if (error.transient() || error.kind() == ErrorKind::kCancelled || store->stat(file.path))
        throw;
      throw Error(error.kind(),
                  fmt::format("{} is gone, although the table lists it.", store->url(file.path)),
                  Persistence::kTransient);
    }
  };
  return input;
}

std::int64_t stored_rows(const TableFormat& format, const DataFile& file) {
  return file.rows ? *file.rows : counted_rows(*format.open(file));
}

Positions live_positions(const TableFormat& format, const DataFile& file) {
  Positions live = Positions::first(counted_rows(*format.open(file)));
  if (file.has_deletes()) live -= format.deleted_rows(file);
  return live;
}

std::int64_t live_rows(const TableFormat& format, const DataFile& file) {
  return stored_rows(format, file) - (file.has_deletes() ? format.deleted_rows(file).size() : 0);
}

bool has_rows(const TableFormat& format, const Snapshot& table) {
  const auto surely_has = [](const DataFile& file) {
    return file.shared_deletes == 0 && file.rows.value_or(INT64_MAX) > file.deleted_rows;
  };
  return std::ranges::any_of(table.files, surely_has) ||
         std::ranges::any_of(
             table.files, [&format](const DataFile& file) { return live_rows(format, file) > 0; });
}

std::unique_ptr<BatchStream> scan(const TableFormat& format, std::vector<DataFile> files,
                                  Schema columns, RowChoice choose) {
  if (!choose) {
    choose = [&format](const DataFile& file) {
      return file.has_deletes() ? std::optional(live_positions(format, file)) : std::nullopt;
    };
  }
  const auto open = [&format, choose](const DataFile& file) -> std::shared_ptr<files::TableFile> {
    std::optional<Positions> chosen = choose(file);
    if (chosen && chosen->empty()) return std::make_shared<NoRows>();
    auto opened = format.open(file);
    if (!chosen) return opened;
    return std::make_shared<PartOfFile>(opened, *std::move(chosen));
  };
  return files::read_data_files(std::move(files), open, std::move(columns));
}

}  // namespace floodmark::lake
