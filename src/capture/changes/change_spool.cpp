#include "capture/changes/change_spool.h"

#include <fcntl.h>

#include <cstring>

#include "base/failure.h"

namespace floodmark {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 19;
// A cell is its length and its bytes, or else one of these.
constexpr std::uint32_t kNullCell = 0xFFFFFFFF;
constexpr std::uint32_t kUnsentCell = 0xFFFFFFFE;

template <typename T>
void put(char*& at, T value) {
  std::memcpy(at, &value, sizeof value);
  at += sizeof value;
}

void put_bytes(char*& at, std::string_view bytes) {
  put(at, static_cast<std::uint32_t>(bytes.size()));
  at = std::ranges::copy(bytes, at).out;
}

void put_cells(char*& at, const std::vector<LogCell>& cells) {
  put(at, static_cast<std::uint32_t>(cells.size()));
  for (const auto& [state, bytes] : cells)
    state == LogCell::State::kValue
        ? put_bytes(at, bytes)
        : put(at, state == LogCell::State::kNull ? kNullCell : kUnsentCell);
}

std::size_t size_of(const std::vector<LogCell>& cells) {
  std::size_t size = sizeof(std::uint32_t) * (cells.size() + 1);
  for (const LogCell& cell : cells) size += cell.bytes.size();
  return size;
}

}  // namespace

std::int64_t SpillFile::append(std::string_view bytes) {
  if (!file_) file_.emplace(*temporary_folder() / "changes", O_RDWR | O_CREAT | O_EXCL);
  file_->write(size_, bytes);
  return std::exchange(size_, size_ + std::ssize(bytes));
}

std::string SpillFile::read(std::int64_t offset, std::size_t size) const {
  std::string bytes = file_.value().read(offset, size);
  if (bytes.size() != size)
    fail(ErrorKind::kDestination, "the temporary file of changes was cut short.");
  return bytes;
}

std::size_t ChangeSpool::add(const SpooledChange& change) {
  const std::size_t size = sizeof change.operation + sizeof change.micros + sizeof(std::uint32_t) +
                           change.position.size() + size_of(change.cells) +
                           size_of(change.former_key);
  if (pieces_.size() == spilled_ || pieces_.back().size + size > kPieceBytes)
    pieces_.emplace_back();
  Piece& piece = pieces_.back();
  piece.bytes.resize(piece.size += size);
  char* at = piece.bytes.data() + piece.size - size;
  put(at, change.operation);
  put(at, change.micros);
  put_bytes(at, change.position);
  put_cells(at, change.cells);
  put_cells(at, change.former_key);
  ++rows_;
  return size;
}

void ChangeSpool::spill() {
  for (; spilled_ < pieces_.size(); ++spilled_) {
    Piece& piece = pieces_[spilled_];
    piece.offset = file_->append(piece.bytes);
    std::string().swap(piece.bytes);
  }
}

std::string ChangeSpool::read(const Place& place) const {
  const Piece& piece = pieces_.at(place.piece);
  return place.piece < spilled_ ? file_->read(piece.offset + place.start, place.size)
                                : piece.bytes.substr(place.start, place.size);
}

template <typename T>
T ChangeSpool::Reader::take() {
  T value;
  std::memcpy(&value, piece_.data() + std::exchange(at_, at_ + sizeof value), sizeof value);
  return value;
}

void ChangeSpool::Reader::take_cells(std::vector<LogCell>& cells) {
  cells.resize(take<std::uint32_t>());
  for (LogCell& cell : cells) {
    const auto size = take<std::uint32_t>();
    cell = size < kUnsentCell
               ? LogCell{LogCell::State::kValue,
                         {piece_.data() + std::exchange(at_, at_ + size), size}}
               : LogCell{size == kNullCell ? LogCell::State::kNull : LogCell::State::kUnsent};
  }
}

SpooledChange* ChangeSpool::Reader::next() {
  const auto& retractions = spool_.retractions_;
  while (rows_read_ < spool_.rows_) {
    if (at_ == piece_.size()) {
      const Piece& piece = spool_.pieces_.at(pieces_read_);
      piece_ = pieces_read_++ < spool_.spilled_
                   ? loaded_ = spool_.file_->read(piece.offset, piece.size)
                   : piece.bytes;
      at_ = 0;
    }
    change_.operation = take<Operation>();
    change_.micros = take<std::int64_t>();
    const auto size = take<std::uint32_t>();
    change_.position = piece_.substr(std::exchange(at_, at_ + size), size);
    take_cells(change_.cells);
    take_cells(change_.former_key);
    const std::int64_t row = rows_read_++;
    while (retractions_passed_ < retractions.size() &&
           retractions[retractions_passed_].second <= row)
      ++retractions_passed_;
    if (retractions_passed_ == retractions.size() || row < retractions[retractions_passed_].first)
      return &change_;
  }
  return nullptr;
}

ChangeSpool::Place ChangeSpool::Reader::place_of(const LogCell& cell) const {
  return {static_cast<std::uint32_t>(pieces_read_ - 1),
          static_cast<std::uint32_t>(cell.bytes.data() - piece_.data()),
          static_cast<std::uint32_t>(cell.bytes.size())};
}

}  // namespace floodmark
