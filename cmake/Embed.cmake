# shoal_embed(FILE...) makes each text file a C++ string literal, for `#include <embedded/NAME.inc>`.
# It does so while configuring, so that clang-tidy finds them without a build.
function(shoal_embed)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file FILENAME name)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${name}.inc CONTENT [[R"embedded(@text@)embedded"]] @ONLY)
  endforeach()
endfunction()
