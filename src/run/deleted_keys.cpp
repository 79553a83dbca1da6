#include "run/deleted_keys.h"

#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/prefetch.h"
#include "transform/cast.h"

namespace floodmark {
namespace {

// A longer list of ranges costs a server more than reading every key does.
constexpr std::size_t kMostRanges = 1000;
// Each of the source's keys takes eight bytes of memory.
constexpr std::int64_t kMostKeys = 8'000'000;

// The key's columns, in the order in which they are read: the one that the ranges are of comes
// first.
struct KeyColumns {
  std::vector<std::size_t> positions;  // Among the load's columns.
  Routes routes;
  WireSchema written;
};

KeyColumns key_columns_of(const Copy& copy) {
  KeyColumns key;
  for (const std::string& name : copy.source.info().key) {
    const std::size_t position =
        copy.job.selection.position_of(name, copy.source.columns()).value();
    key.positions.push_back(position);
    key.routes.push_back(copy.plan.routes[position]);
    key.written.push_back(copy.load.layout().columns[position]);
  }
  return key;
}

// A collision keeps a deleted row, which the run's final count then finds.
std::size_t hash_of(const std::vector<ColumnView>& views, const WireSchema& columns,
                    std::int64_t row) {
  const std::hash<std::string_view> hash_bytes;
  std::size_t hash = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Type& type = columns[i].type;
    const bool is_printed =
        columns[i].transport == Transport::kTyped && (type.kind == kBoolean || type.is_nested());
    hash = hash * 31 + (is_printed ? hash_bytes(cell_text(views[i], type, row))
                                   : hash_bytes(views[i].raw(row)));
  }
  return hash;
}

std::vector<CursorRange> conditions_for(const std::vector<Window>& ranges, const Column& column) {
  std::vector<CursorRange> conditions;
  conditions.reserve(ranges.size());
  for (const Window& range : ranges)
    conditions.push_back({{column.name, column.type, range.start.value.value().kind()}, range});
  return conditions;
}

// Says whether a key is in one of the ranges. The destination's own comparison is not relied on.
class RangeTest {
 public:
  RangeTest(const std::vector<Window>& ranges, Type type)
      : type_(std::move(type)), is_whole_(ranges.empty()) {
    for (const Window& range : ranges) {
      const Value& first = range.start.value.value();
      const std::string& last = range.stop.value.value().text();
      first.kind() == ValueKind::kInteger
          ? void(numbers_[parse_integer(last)] = parse_integer(first.text()))
          : void(texts_[last] = first.text());
    }
  }

  bool holds(const ColumnView& column, std::int64_t row) const {
    if (is_whole_) return true;
    return texts_.empty() ? is_within(numbers_, column.integer(row))
                          : is_within(texts_, cell_text(column, type_, row));
  }

 private:
  template <typename T>
  static bool is_within(const std::map<T, T>& firsts, const T& key) {
    const auto range = firsts.lower_bound(key);
    return range != firsts.end() && range->second <= key;
  }

  Type type_;
  bool is_whole_;
  // These map each range's last key to its first.
  std::map<std::int64_t, std::int64_t> numbers_;
  std::map<std::string, std::string> texts_;
};

// The ranges are of the source's values, so they mean nothing for a key that is stored as another.
bool can_use(const std::vector<Window>& ranges, const KeyColumns& key) {
  const ColumnRoute& route = key.routes[0];
  const TypeKind stored = key.written[0].carried_type().kind;
  return ranges.size() <= kMostRanges && ranges[0].start.value && !route.mask && !route.hint &&
         !route.source.type.padded &&
         (stored == route.source.type.kind || (route.source.type.kind == kUuid && stored == kText));
}

std::vector<std::size_t> source_hashes(const Copy& copy, ReadSnapshot& snapshot,
                                       const KeyColumns& key, const std::vector<Window>& ranges) {
  const Names& names = copy.source.info().key;
  const Query query{
      .columns = names,
      .alternatives = conditions_for(ranges, *find_column(copy.source.columns(), names[0]))};
  WireSchema read = read_columns(key.routes, key.written);
  for (std::size_t i = 0; i < names.size(); ++i) read[i].name = names[i];
  std::vector<std::size_t> hashes;
  for (const auto rows = convert(snapshot.read(query, read), key.routes, key.written);
       const Batch batch = rows->next();) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row)
      hashes.push_back(hash_of(views, key.written, row));
  }
  std::ranges::sort(hashes);
  return hashes;
}

std::unique_ptr<Source> open_for_reading(Connector& destination, const TableName& table) {
  try {
    return destination.open_source(
        {.table = table, .without_children = true, .is_destination = true});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    throw CompareInstead("the destination's keys could not be read on a second connection");
  }
}

// Reads the table's keys, and gives those that the source lacks as deletes.
class MissingKeys : public BatchStream {
 public:
  MissingKeys(const Copy& copy, Connector& destination, const KeyColumns& key,
              const std::vector<Window>& ranges, std::vector<std::size_t> hashes)
      : key_(key),
        hashes_(std::move(hashes)),
        ranges_(ranges, key.written[0].carried_type()),
        width_(copy.load.layout().columns.size()),
        output_(copy.load.layout().columns),
        table_(open_for_reading(destination, copy.job.request.table)),
        snapshot_(table_->begin(Completeness::kEveryRow)) {
    WireSchema wanted = key.written;
    if (const std::string end = copy.plan.spec.end_column(); !end.empty()) wanted.push_back({end});
    Query query;
    Schema stored;
    WireSchema read;
    for (WireColumn& column : wanted) {
      stored.push_back(table_->columns().at(
          column_position(names_of(table_->columns()), column.name, "the key")));
      if (stored.size() > key.written.size()) column.type = stored.back().type;
      query.columns.push_back(stored.back().name);
      read.push_back({stored.back().name, stored.back().type, column.transport});
      stored.back().type = read.back().carried_type();
    }
    // A server finds the ranges by its index. Reading all of a local file's keys is quicker than
    // testing each.
    if (destination.catalog() != nullptr && !destination.traits().loads_one_at_a_time &&
        !ranges.empty())
      query.alternatives = conditions_for(ranges, stored[0]);
    rows_ = std::make_unique<Prefetch>(cast_rows(snapshot_->read(query, read), stored, wanted));
  }

  Batch next() override {
    while (rows_ && !output_.full()) {
      if (const Batch batch = rows_->next()) {
        add_missing(*batch);
      } else {
        rows_.reset();
        snapshot_->end();
      }
    }
    return output_.finish();
  }

  std::int64_t count() const { return output_.row(); }

 private:
  void add_missing(const arrow::RecordBatch& batch) {
    const std::vector<ColumnView> views = views_of(batch);
    const std::size_t parts = key_.positions.size();
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      const bool is_current = views.size() == parts || views.back().is_null(row);
      if (!is_current || !ranges_.holds(views[0], row) ||
          std::ranges::binary_search(hashes_, hash_of(views, key_.written, row)))
        continue;
      for (std::size_t i = 0; i + 1 < width_; ++i) {
        const auto part =
            static_cast<std::size_t>(std::ranges::find(key_.positions, i) - key_.positions.begin());
        part < parts ? output_.column(i).append_from(views[part], row)
                     : output_.column(i).append_null();
      }
      append_text(output_.column(width_ - 1), "true");
      output_.end_row();
    }
  }

  const KeyColumns& key_;
  std::vector<std::size_t> hashes_;
  RangeTest ranges_;
  std::size_t width_;
  BatchBuilder output_;
  std::unique_ptr<Source> table_;
  std::unique_ptr<ReadSnapshot> snapshot_;
  std::unique_ptr<BatchStream> rows_;
};

}  // namespace

std::int64_t write_deleted_keys(const Copy& copy, ReadSnapshot& snapshot, Connector& destination,
                                const VersionScan& scan) {
  const KeyColumns key = key_columns_of(copy);
  const std::vector<Window> ranges =
      can_use(scan.shrunken, key) ? scan.shrunken : std::vector<Window>{};
  if ((ranges.empty() ? scan.rows : scan.shrunken_rows) > kMostKeys)
    throw CompareInstead("rows were deleted from too large a part of it");
  MissingKeys deletes(copy, destination, key, ranges, source_hashes(copy, snapshot, key, ranges));
  copy.load.write(deletes, ReadKind::kNew);
  return deletes.count();
}

}  // namespace floodmark
