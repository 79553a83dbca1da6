// The files that floodmark keeps beside a user's data hold that data too, so no one may read them
// who could not read it. Failures throw Error (kDestination).
#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace floodmark {

// Creates `path` if it is missing, and gives it the permissions and, where allowed, the owner and
// group of `model`. It is never more accessible than that. Does nothing if `model` is missing.
void create_like(const std::filesystem::path& path, const std::filesystem::path& model);

// Creates an owner-only folder in `parent`, named `prefix` plus six characters, which is removed
// when the result is destroyed. Also removes folders with this prefix that killed runs left.
std::shared_ptr<const std::filesystem::path> spill_folder(const std::filesystem::path& parent,
                                                          const std::string& prefix);

// Removes all of this process's spill folders, for an exit that runs no destructors.
void remove_spill_folders();

}  // namespace floodmark
