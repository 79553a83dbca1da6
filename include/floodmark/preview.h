// Reads a source's first rows as a load would write them, and changes nothing.
#pragma once

#include "floodmark/error.h"
#include "floodmark/request.h"

namespace floodmark {

struct Preview {
  struct Column {
    std::string name;
    std::string type;  // As a new table of the destination would declare it.
  };

  std::vector<Column> columns;
  std::vector<std::vector<std::optional<std::string>>> rows;  // Converted and masked, as text.
};

Preview preview(const Transfer& transfer, std::int64_t rows = 10, const Context& context = {});

}  // namespace floodmark
