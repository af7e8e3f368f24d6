# The built-in algorithms as a program of your own. Their sources get none of Shoal but the SDK.
cmake_minimum_required(VERSION 3.20)
project(algorithms CXX)

if(NOT TARGET Shoal::sdk)
  find_package(Shoal REQUIRED)
endif()
find_package(fmt REQUIRED)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

# A link keeps the folder's neighbours, which are private to Shoal, off the include path.
set(include_dir ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${include_dir})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/../../services/algorithms ${include_dir}/algorithms SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS ${include_dir}/algorithms/*.cpp)
# It includes itself once for each instruction set.
set_source_files_properties(${include_dir}/algorithms/dense_kernels_simd.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(algorithms main.cpp ${sources})
target_include_directories(algorithms PRIVATE ${include_dir} ${HIGHWAY_INCLUDE_DIR})
target_link_libraries(algorithms PRIVATE Shoal::sdk fmt::fmt)
