# CAF 0.17 has no CMake package, and Debian has no static build of it.
find_path(CAF_INCLUDE_DIR caf/actor_system.hpp REQUIRED)
find_library(CAF_CORE_LIBRARY caf_core REQUIRED)
find_library(CAF_IO_LIBRARY caf_io REQUIRED)
add_library(caf INTERFACE IMPORTED)
target_include_directories(caf INTERFACE ${CAF_INCLUDE_DIR})
target_link_libraries(caf INTERFACE ${CAF_IO_LIBRARY} ${CAF_CORE_LIBRARY} Threads::Threads)

# Puts copies of CAF beside the module that uses it, which show only what is imported and so load three times as
# fast. Sets caf_copies to their paths.
function(shoal_bind_caf module)
  set(users $<TARGET_FILE:${module}>)
  foreach(library IN ITEMS ${CAF_IO_LIBRARY} ${CAF_CORE_LIBRARY})
    file(REAL_PATH ${library} original)
    cmake_path(GET original FILENAME name)
    set(copy ${PROJECT_BINARY_DIR}/lib/${name})
    add_custom_command(TARGET ${module} POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy ${original} ${copy}
                       COMMAND bind_locally ${copy} 3caf ${users})
    list(APPEND users ${copy})
    list(APPEND caf_copies ${copy})
  endforeach()
  set(caf_copies ${caf_copies} PARENT_SCOPE)
endfunction()
