#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <mutex>
#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "base/printable.h"

namespace floodmark::cli {
namespace {

struct Screen {
  std::mutex mutex;
  Names live;
};

Screen& screen() {
  static auto* const one = new Screen;  // Never destroyed: the signal thread may print at exit.
  return *one;
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string coloured(const std::string& line) {
  if (!is_interactive() || !variable("NO_COLOR").empty()) return line;
  for (const auto& [label, colour] :
       {std::pair<std::string_view, int>{"error:", 31}, {"warning:", 33}}) {
    if (line.starts_with(label))
      return fmt::format("\033[1;{}m{}\033[0m{}", colour, label, line.substr(label.size()));
  }
  return line;
}

// The cursor rests below the live lines. One that wrapped or scrolled away could not be erased.
void redraw(const std::string& permanent, Names live) {
  std::string text =
      screen().live.empty() ? "" : fmt::format("\r\033[{}A\033[J", screen().live.size());
  text += permanent;
  winsize size{};
  if (!live.empty() &&
      (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col < 2 || size.ws_row < 2))
    size = {24, 80, 0, 0};
  if (!live.empty()) live.resize(std::min<std::size_t>(live.size(), size.ws_row - 1));
  for (const std::string& line : live)
    text.append(utf8_prefix(printable(line), size.ws_col - 1)).append("\n");
  screen().live = std::move(live);
  // fmt::print would throw if standard error is closed.
  std::fputs(text.c_str(), stderr);
}

}  // namespace

bool is_interactive() { return isatty(STDERR_FILENO) != 0 && variable("TERM") != "dumb"; }

void say(const std::string& line) {
  const std::scoped_lock lock(screen().mutex);
  redraw(coloured(printable(line)) + "\n", screen().live);
}

void show_live(Names lines) {
  const std::scoped_lock lock(screen().mutex);
  redraw("", std::move(lines));
}

void print_line(const std::string& line) { fmt::print("{}\n", printable(line)); }

// JSON's own escapes do not cover all of a terminal's control characters.
void show_json(const nlohmann::ordered_json& json) {
  print_line(
      with_unicode_escapes(json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)));
}

std::string with_commas(std::int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string size_text(std::int64_t bytes) {
  auto size = static_cast<double>(bytes) / 1024;
  for (const std::string_view unit : {"kB", "MB", "GB"}) {
    if (size < 1000)
      return fmt::format("{:.{}f} {}", size, size < 10 && unit != "kB" ? 1 : 0, unit);
    size /= 1024;
  }
  return fmt::format("{:.1f} TB", size);
}

void print_table(std::vector<Names> rows) {
  std::vector<bool> to_right;
  for (std::string& heading : rows.at(0)) {
    to_right.push_back(heading.starts_with('>'));
    if (to_right.back()) heading.erase(0, 1);
  }
  std::vector<std::size_t> widths(to_right.size());
  for (Names& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = excerpt(row[i], 300);
      widths[i] = std::max(widths[i], utf8_length(row[i]));
    }
  }
  for (const Names& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - utf8_length(row[i]), ' ');
      line += (to_right[i] ? padding + row[i] : row[i] + padding) + "  ";
    }
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace floodmark::cli
