// ADBC's handles and errors as C++ objects.
#pragma once

#include <arrow-adbc/adbc.h>

#include <cstring>
#include <memory>
#include <optional>
#include <string>

namespace floodmark {

struct AdbcFailure {
  std::string state;  // A SQLSTATE, or empty.
  std::string message;
};

template <typename Call>
std::optional<AdbcFailure> failure_of(Call adbc_call) {
  AdbcError error{};
  const AdbcStatusCode status = adbc_call(&error);
  AdbcFailure failure{
      {error.sqlstate, strnlen(error.sqlstate, sizeof error.sqlstate)},
      error.message != nullptr ? error.message : "the driver failed without a message"};
  if (error.release != nullptr) error.release(&error);
  if (status == ADBC_STATUS_OK) return std::nullopt;
  return failure;
}

// A zeroed ADBC handle, which is released if it was ever set up.
template <typename Handle>
std::shared_ptr<Handle> new_handle(AdbcStatusCode (*release)(Handle*, AdbcError*)) {
  return {new Handle{}, [release](Handle* handle) {
            const std::unique_ptr<Handle> owner(handle);
            failure_of([&](AdbcError* error) { return release(handle, error); });
          }};
}

}  // namespace floodmark
