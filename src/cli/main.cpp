#include "cli/command.h"

int main(int argc, char** argv) { return floodmark::cli::run_process(argc, argv, {}); }
