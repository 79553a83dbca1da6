# Arrow brings over a hundred shared libraries, and at each start the loader looks up 48,000 symbols
# in one library after another. Naming the ones that define most of them first saves two thirds of
# that search. A library that this Arrow does not have is left out.
add_library(quick_start INTERFACE)
set(first -lstdc++ -lc)
get_target_property(arrow Arrow::arrow_shared LOCATION)
cmake_path(GET arrow PARENT_PATH folder)
foreach(name protobuf orc aws-cpp-sdk-core arrow aws-cpp-sdk-s3 crypto google_cloud_cpp_storage parquet
    aws-c-common google_cloud_cpp_common thrift xml2 icuuc opentelemetry_proto aws-crt-cpp
    google_cloud_cpp_rest_internal krb5)
  file(GLOB found ${folder}/lib${name}.so*)
  list(POP_FRONT found library)
  list(APPEND first ${library})
endforeach()
# A sanitizer's runtime must come before all others.
if(NOT FLOODMARK_SANITIZE)
  target_link_libraries(quick_start INTERFACE
    -Wl,--push-state,--no-as-needed ${first} -Wl,--pop-state)
endif()
