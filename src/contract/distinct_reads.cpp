#include "contract/distinct_reads.h"

#include <set>

namespace floodmark {

Query without_repeats(Query query) {
  std::set<std::string> seen;
  std::erase_if(query.columns,
                [&seen](const std::string& item) { return !seen.insert(item).second; });
  return query;
}

std::unique_ptr<BatchStream> read_distinct(const Query& query, const WireSchema& columns,
                                           const ReadRows& read) {
  if (query.columns.size() != columns.size() || contains(query.columns, "*"))
    return read(query, columns);
  Query distinct = query;
  distinct.columns.clear();
  WireSchema wire;
  std::vector<std::size_t> positions;
  std::map<std::pair<std::string, Transport>, std::size_t> known;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::size_t& position =
        known.try_emplace({query.columns[i], columns[i].transport}, wire.size()).first->second;
    if (position == wire.size() || wire[position].type != columns[i].type) {
      position = wire.size();
      distinct.columns.push_back(query.columns[i]);
      wire.push_back(columns[i]);
    }
    positions.push_back(position);
  }
  if (wire.size() == columns.size()) return read(query, columns);
  return map_batches(
      read(distinct, wire), [positions, layout = layout_of(columns)](const Batch& batch) {
        arrow::ArrayDataVector arrays;
        for (const std::size_t position : positions)
          arrays.push_back(batch->column_data()[position]);
        return arrow::RecordBatch::Make(layout, batch->num_rows(), std::move(arrays));
      });
}

}  // namespace floodmark
