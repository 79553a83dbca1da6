// A database file keeps deleted values in its free space, so a load that must erase old values is
// followed by a rewrite of the file. A note, FILE.floodmark-erase, is written before the load
// commits and removed after the rewrite, so that the next run can finish an interrupted one.
#pragma once

#include <filesystem>
#include <functional>

#include "contract/query.h"

namespace floodmark {

std::filesystem::path erasure_note_of(const std::filesystem::path& database);

struct Erasure {
  std::filesystem::path database;
  // Refuses a file that cannot be rewritten.
  std::function<void(const TableName&)> check;
  // Rewrites the file and has the note removed. It is called outside any load.
  std::function<void()> rewrite;

  // The note has a line for each table that waits for the rewrite. Other tables load without it.
  bool is_noted(const TableName& table) const;
  void note(const TableName& table) const;
  // Rewrites the file if one of these tables waits for that.
  void finish(const std::vector<TableName>& tables) const;
};

}  // namespace floodmark
