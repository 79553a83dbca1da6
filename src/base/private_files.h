// The files that floodmark keeps beside a user's data hold that data too, so no one may read them
// who could not read it. Failures throw Error (kDestination).
#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace floodmark {

// Creates `path` empty if it is missing, and gives it the permissions and, as far as this user may,
// the owner and group of `model`. It is at no time more open than that. With no such model, this
// does nothing.
void create_like(const std::filesystem::path& path, const std::filesystem::path& model);

// A new folder in `parent` that only its owner may read, named `prefix` and six more characters. It
// is removed with the result. Those with this prefix that killed runs have left are removed now.
std::shared_ptr<const std::filesystem::path> spill_folder(const std::filesystem::path& parent,
                                                          const std::string& prefix);

// Removes all of this process's spill folders, for an exit that runs no destructors.
void remove_spill_folders();

}  // namespace floodmark
