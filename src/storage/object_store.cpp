#include "storage/object_store.h"

#include <openssl/evp.h>

#include "base/text.h"
#include "data/number_text.h"

namespace floodmark::files {
namespace {

constexpr std::string_view kOnlySource = "it can only be a source";

}  // namespace

std::optional<std::int64_t> FileEntry::written_at() const {
  return second ? second : try_parse_integer(modified.substr(0, modified.find('.')));
}

std::vector<FileEntry> ObjectStore::list_from(const std::string& folder, const std::string& first) {
  std::vector<FileEntry> files = list(folder, Depth::kFolder);
  std::erase_if(files, [&first](const FileEntry& file) { return file_name(file.path) < first; });
  return files;
}

std::string ObjectStore::content_id(const FileEntry& file) {
  constexpr std::int64_t kPiece = 1 << 20;
  const auto input = open(file);
  std::int64_t at = 0;
  return sha256([&] {
    context_.cancel.throw_if_cancelled();
    if (at % kPiece != 0) return std::make_shared<arrow::Buffer>("");
    auto bytes = must(input->ReadAt(at, kPiece), "read", file.path);
    at += bytes->size();
    return bytes;
  });
}

std::string ObjectStore::read(const FileEntry& file) {
  return must(open(file)->ReadAt(0, file.size), "read", file.path)->ToString();
}

std::optional<std::string> ObjectStore::read_if_present(const std::string& path) {
  const auto file = stat(path);
  return file ? std::optional(read(*file)) : std::nullopt;
}

std::unique_ptr<Upload> ObjectStore::create(const std::string& path) {
  fail_to("write", path, kOnlySource);
}

bool ObjectStore::put_if_absent(const std::string& path, std::string_view /*bytes*/) {
  fail_to("write", path, kOnlySource);
}

void ObjectStore::remove(const std::string& path) { fail_to("remove", path, kOnlySource); }

void ObjectStore::put(const std::string& path, std::string_view bytes) {
  const auto upload = create(path);
  must(upload->stream()->Write(bytes), "write", path);
  upload->finish();
}

void ObjectStore::fail_to(std::string_view action, const std::string& path, std::string_view cause,
                          Persistence persistence) const {
  context_.cancel.throw_if_cancelled();
  throw Error(kind_, fmt::format("cannot {} {}: {}.", action, url(path), cause), persistence);
}

void ObjectStore::must(const arrow::Status& status, std::string_view action,
                       const std::string& path) const {
  if (!status.ok()) fail_to(action, path, status.ToStringWithoutContextLines());
}

std::string join_path(const std::string& folder, std::string_view name) {
  if (name.empty()) return folder;
  return fmt::format("{}{}{}", folder, folder.empty() || folder.ends_with('/') ? "" : "/", name);
}

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string result;
  for (const char c : text) {
    if ((is_ascii(c) && is_word_char(c)) || c == '-' || c == '.' || c == '~' ||
        kept.find(c) != std::string_view::npos) {
      result += c;
    } else {
      result += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return result;
}

std::string sha256(std::string_view bytes) {
  return sha256([&bytes] { return std::make_shared<arrow::Buffer>(std::exchange(bytes, {})); });
}

std::string sha256(const std::function<std::shared_ptr<arrow::Buffer>()>& read) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state(EVP_MD_CTX_new(),
                                                                      EVP_MD_CTX_free);
  EVP_DigestInit(state.get(), EVP_sha256());
  for (auto bytes = read(); bytes->size() > 0; bytes = read())
    EVP_DigestUpdate(state.get(), bytes->data(), bytes->size());
  std::string digest(32, '\0');
  EVP_DigestFinal(state.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return to_hex(digest);
}

}  // namespace floodmark::files
