// An Address is a parsed URI that names files. It may hold secrets, so it is never printed.
#pragma once

#include "base/text.h"
#include "base/uri.h"
#include "storage/object_store.h"

namespace floodmark::files {

// Holds a URI's options, and remembers which of them were asked for.
class Options {
 public:
  void set(const std::string& name, std::string value) { values_[name] = std::move(value); }
  std::optional<std::string> take(const std::string& name);
  // Lists the options that take() has returned so far, in that order. They may hold secrets.
  std::string taken() const;
  // Refuses any option that take() was never asked for.
  void refuse_unknown() const;

 private:
  std::map<std::string, std::string> values_;
  Names asked_;
};

struct Address {
  enum class Kind : std::uint8_t { kDisk, kS3, kGcs, kAzure, kWeb, kSftp };

  Kind kind = Kind::kDisk;
  std::string scheme;
  std::string server;  // This is host:port, for the web and SFTP.
  std::optional<std::string> user;
  std::optional<std::string> password;
  std::string path;   // In a bucket, it begins with the bucket's name.
  std::string query;  // A web address keeps its query as typed.
  Options options;    // These are the query and fragment. A bare "#csv" sets "format".

  static Address parse(const Uri& uri);
  // Takes a trailing "#name=value&..." off the text, into the options.
  std::string take_fragment(const std::string& text);
  bool is_writable() const { return kind != Kind::kWeb && kind != Kind::kSftp; }
  // Whether the path is -, for standard input or output.
  bool is_standard() const { return kind == Kind::kDisk && path == "-"; }
};

// Where a URL in a table's log points. Hadoop has schemes of its own for the stores, such as s3a.
struct Place {
  Address::Kind kind = Address::Kind::kDisk;
  std::string root;  // As ObjectStore::url() has it.
  std::string path;
  std::string account;  // Azure's, if the URL names it.
};
// Takes a URL, whose path is not decoded, or an absolute path. Returns nullopt for another store.
std::optional<Place> place_of(const std::string& url);

// The store takes the options that it knows from `address`, and connects on first use.
std::shared_ptr<ObjectStore> open_store(Address& address, const Context& context, ErrorKind kind);

std::shared_ptr<ObjectStore> open_disk(bool mapped, const Context& context, ErrorKind kind);
// Its one file has one of these paths.
inline constexpr std::string_view kStandardInput = "standard input";
inline constexpr std::string_view kStandardOutput = "standard output";
std::shared_ptr<ObjectStore> open_standard_stream(const Context& context, ErrorKind kind);
std::shared_ptr<ObjectStore> open_bucket(Address& address, const Context& context, ErrorKind kind);
std::shared_ptr<ObjectStore> open_server(Address& address, const Context& context, ErrorKind kind);

}  // namespace floodmark::files
