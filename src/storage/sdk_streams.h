// Wraps an SDK's streams so that each use, on any thread, happens inside an SdkCall.
#pragma once

#include <arrow/io/interfaces.h>

#include "floodmark/context.h"

namespace floodmark::files {

std::shared_ptr<arrow::io::RandomAccessFile> watched(
    std::shared_ptr<arrow::io::RandomAccessFile> file, const Context& context);
std::shared_ptr<arrow::io::OutputStream> watched(std::shared_ptr<arrow::io::OutputStream> stream,
                                                 const Context& context);

}  // namespace floodmark::files
