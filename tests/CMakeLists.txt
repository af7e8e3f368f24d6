find_package(doctest REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC doctest::doctest shoal_base)

# Makes one test program from the sources in a folder.
function(shoal_test name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(test_${name} ${sources})
    target_link_libraries(test_${name} PRIVATE test_support ${ARGN})
    add_test(NAME ${name} COMMAND test_${name})
  endif()
endfunction()

get_property(layers GLOBAL PROPERTY SHOAL_LAYERS)
foreach(layer IN LISTS layers)
  cmake_path(GET layer FILENAME name)
  shoal_test(${name} unit/${name} shoal_${name})
endforeach()
