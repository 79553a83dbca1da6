// An SDK's streams, with each use made inside an SdkCall, on whichever thread that is.
#pragma once

#include <arrow/io/interfaces.h>

#include "floodmark/context.h"

namespace floodmark::files {

std::shared_ptr<arrow::io::RandomAccessFile> watched(
    std::shared_ptr<arrow::io::RandomAccessFile> file, const Context& context);
std::shared_ptr<arrow::io::OutputStream> watched(std::shared_ptr<arrow::io::OutputStream> stream,
                                                 const Context& context);

}  // namespace floodmark::files
