cmake_minimum_required(VERSION 3.20)
project(z_scores CXX)

find_package(Shoal REQUIRED)
add_executable(z_scores z_scores.cpp)
target_link_libraries(z_scores PRIVATE Shoal::sdk)
