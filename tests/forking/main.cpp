// The command, for tests that run it thousands of times. Loading its libraries takes longer than
// most of those runs, so this program loads them once, and forks for each request on its input.
//
// A request is three lists: the working folder with the files for the output and the errors; the
// environment; and the arguments. Each list is its length and its items, and each of those ends in
// a NUL. The reply is the child's process id and then its wait status, each on a line.
//
// A child kills itself at the failure point that its variable KILL_AT names. At the one that
// PAUSE_AT names, it removes the file PAUSE_FILE, and waits until that is there again.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iostream>
#include <utility>

#include "cli/command.h"

namespace {

using List = std::vector<std::string>;

List read_list() {
  std::string length;
  List items(std::getline(std::cin, length, '\0') ? std::stoul(length) : 0);
  for (std::string& item : items) std::getline(std::cin, item, '\0');
  return items;
}

void redirect(int descriptor, const std::string& path, int mode) {
  const int opened = open(path.c_str(), mode);
  if (dup2(opened, descriptor) < 0) std::abort();
  close(opened);
}

int run_child(const List& places, List& environment, List& arguments) {
  std::filesystem::current_path(places.at(0));
  redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
  redirect(STDOUT_FILENO, places.at(1), O_WRONLY | O_APPEND);
  redirect(STDERR_FILENO, places.at(2), O_WRONLY | O_APPEND);
  clearenv();
  for (std::string& variable : environment) putenv(variable.data());
  tzset();
  std::vector<char*> words;
  for (std::string& argument : arguments) words.push_back(argument.data());
  floodmark::Context context;
  context.on_failure_point = [](std::string_view point) {
    static bool has_paused = false;
    if (const char* wanted = std::getenv("KILL_AT"); wanted != nullptr && point == wanted)
      std::raise(SIGKILL);
    if (const char* wanted = std::getenv("PAUSE_AT"); wanted != nullptr && point == wanted) {
      const std::filesystem::path file = std::getenv("PAUSE_FILE");
      if (!std::exchange(has_paused, true)) std::filesystem::remove(file);
      while (!std::filesystem::exists(file)) usleep(5000);
    }
  };
  return floodmark::cli::run_process(static_cast<int>(words.size()), words.data(), context);
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): a test fails on a reply that never comes.
  if (dlopen("libduckdb.so", RTLD_NOW | RTLD_LOCAL) == nullptr) std::abort();
  for (List places; !(places = read_list()).empty();) {
    List environment = read_list();
    List arguments = read_list();
    const pid_t child = fork();
    // With exit(), the environment outlives the libraries' destructors.
    if (child == 0) std::exit(run_child(places, environment, arguments));
    std::cout << child << '\n' << std::flush;
    int status = 0;
    waitpid(child, &status, 0);
    std::cout << status << '\n' << std::flush;
  }
}
