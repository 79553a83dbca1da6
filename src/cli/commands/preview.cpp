#include "cli/command.h"
#include "options/reports.h"

namespace floodmark::cli {
namespace {

struct PreviewOptions {
  Transfer transfer;
  std::int64_t rows = 10;
};

void print_preview(const Preview& preview) {
  constexpr std::size_t kCellBytes = 60;
  std::vector<Names> lines(2);
  for (const auto& [name, type] : preview.columns) {
    // A heading that begins with > would lose it.
    lines[0].push_back(name.starts_with('>') ? ">" + name : name);
    lines[1].push_back(excerpt(type, kCellBytes));
  }
  for (const auto& cells : preview.rows) {
    Names& line = lines.emplace_back();
    for (const auto& cell : cells) line.push_back(cell ? excerpt(*cell, kCellBytes) : "NULL");
  }
  print_table(lines);
}

}  // namespace

Command preview_command() {
  const auto options = std::make_shared<PreviewOptions>();
  const auto run = [options](const Invocation& invocation) {
    const Preview rows = preview(options->transfer, options->rows, invocation.context);
    invocation.json ? show_json(report_json(rows)) : print_preview(rows);
    return kExitDone;
  };
  return {
      .name = "preview",
      .help = "Print a source's first rows, masked, with the types that they would get",
      .flags = preview_flags(options->transfer, options->rows),
      .run = run,
      .examples = {"floodmark preview --source-uri sqlite:///shop.db --source-table customers \\\n"
                   "  --mask email:hash"}};
}

}  // namespace floodmark::cli
