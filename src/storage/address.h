// A URI that names files. It may hold secrets, so nothing prints one.
#pragma once

#include "base/text.h"
#include "base/uri.h"
#include "storage/object_store.h"

namespace floodmark::files {

// Settings by name, which remember which of them were asked for.
class Options {
 public:
  void set(const std::string& name, std::string value) { values_[name] = std::move(value); }
  std::optional<std::string> take(const std::string& name);
  // Those that take() has given so far, in that order. They may hold secrets.
  std::string taken() const;
  // Refuses any that take() was never asked for.
  void refuse_unknown() const;

 private:
  std::map<std::string, std::string> values_;
  Names asked_;
};

struct Address {
  enum class Kind : std::uint8_t { kDisk, kS3, kGcs, kAzure, kWeb, kSftp };

  Kind kind = Kind::kDisk;
  std::string scheme;
  std::string server;  // host:port, for the web and SFTP.
  std::optional<std::string> user;
  std::optional<std::string> password;
  std::string path;   // In a bucket, it begins with the bucket's name.
  std::string query;  // A web address's, as typed.
  Options options;    // From the query and the fragment. A bare "#csv" is the "format".

  static Address parse(const Uri& uri);
  // Takes a trailing "#name=value&..." off the text, into the options.
  std::string take_fragment(const std::string& text);
  bool is_writable() const { return kind != Kind::kWeb && kind != Kind::kSftp; }
};

// Takes the options that it knows. It connects on first use.
std::shared_ptr<ObjectStore> open_store(Address& address, const Context& context, ErrorKind kind);

std::shared_ptr<ObjectStore> open_disk(bool mapped, const Context& context, ErrorKind kind);
std::shared_ptr<ObjectStore> open_bucket(Address& address, const Context& context, ErrorKind kind);
std::shared_ptr<ObjectStore> open_server(Address& address, const Context& context, ErrorKind kind);

}  // namespace floodmark::files
