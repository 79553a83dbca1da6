#pragma once

#include "contract/change_log.h"

namespace floodmark {

// Writes down what a log's decoder gives it.
class Transcript : public ChangeSink {
 public:
  void begin(const LoggedCommit& commit) override { lines.push_back("begin " + commit.position); }
  void change(std::size_t /*table*/, Operation /*operation*/, LogRow before,
              LogRow after) override {
    lines.push_back(shown(before) + " > " + shown(after));
  }
  void lose(std::size_t /*table*/, const std::string& reason) override { lines.push_back(reason); }
  void reach(const LogPosition& position) override { lines.push_back("reach " + position); }

  Names lines;

 private:
  static std::string shown(LogRow row) {
    Names cells;
    for (const auto& [state, bytes] : row)
      cells.emplace_back(state == LogCell::State::kValue
                             ? bytes
                             : (state == LogCell::State::kNull ? "NULL" : "?"));
    return join(cells, ",");
  }
};

}  // namespace floodmark
