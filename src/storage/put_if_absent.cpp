#include "storage/put_if_absent.h"

#include <random>

#include "base/text.h"

namespace floodmark::files {
namespace {

// A round is a count and its caller's id, which sort as one text of a fixed length.
constexpr std::size_t kCountDigits = 8;
constexpr std::size_t kRoundBytes = kCountDigits + 32;

struct Ballot {
  std::string round = std::string(kRoundBytes, '0');
  std::string proposed_in = round;
  std::string proposal;
};

class Proposer {
 public:
  Proposer(ObjectStore& store, std::string path)
      : store_(store),
        path_(std::move(path)),
        folder_(path_.substr(0, path_.rfind('/'))),
        prefix_(join_path(folder_, "." + file_name(path_) + ".ballot-")) {}

  // Returns once the file exists.
  void settle(std::string_view bytes) {
    std::mt19937 random(std::random_device{}());
    while (!store_.stat(path_)) {
      own_.round = fmt::format("{:0{}}{}", std::stoi(latest_.round.substr(0, kCountDigits)) + 1,
                               kCountDigits, id_);
      if (is_latest()) {
        own_.proposal = latest_.proposed_in == Ballot{}.proposed_in ? bytes : latest_.proposal;
        own_.proposed_in = own_.round;
        if (is_latest()) return store_.put(path_, own_.proposal);
      }
      store_.context().cancel.sleep(std::chrono::milliseconds(random() % 200));
    }
  }

  void remove_ballots() {
    for (const FileEntry& file : ballots()) store_.remove(file.path);
  }

 private:
  std::vector<FileEntry> ballots() {
    std::vector<FileEntry> files = store_.list(folder_, Depth::kFolder);
    std::erase_if(files, [this](const FileEntry& file) { return !file.path.starts_with(prefix_); });
    return files;
  }

  // Writes this caller's ballot, reads all ballots, and says whether its round is the latest.
  bool is_latest() {
    store_.put(prefix_ + id_, own_.round + own_.proposed_in + own_.proposal);
    for (const FileEntry& file : ballots()) {
      std::string text;
      try {
        text = store_.read(file);
      } catch (const Error&) {
        if (store_.stat(file.path) == file) throw;
      }
      if (std::ssize(text) != file.size || store_.stat(file.path) != file) return false;
      if (text.size() < 2 * kRoundBytes) continue;
      latest_.round = std::max(latest_.round, text.substr(0, kRoundBytes));
      if (const std::string round = text.substr(kRoundBytes, kRoundBytes);
          round > latest_.proposed_in)
        latest_ = {latest_.round, round, text.substr(2 * kRoundBytes)};
    }
    // Ballots are removed only after the file is written, so one that is missing is noticed here.
    return latest_.round == own_.round && !store_.stat(path_);
  }

  ObjectStore& store_;
  std::string path_;
  std::string folder_;
  std::string prefix_;
  std::string id_ = random_id();
  Ballot own_;
  Ballot latest_;
};

}  // namespace

bool put_if_absent_by_listing(ObjectStore& store, const std::string& path, std::string_view bytes) {
  Proposer proposer(store, path);
  try {
    proposer.settle(bytes);
    proposer.remove_ballots();
  } catch (const Error&) {
    // Azure locks a ballot that another caller is removing. By then the file is written.
    if (!store.stat(path)) throw;
  }
  const auto file = store.stat(path);
  return file && store.read(*file) == bytes;
}

}  // namespace floodmark::files
