# shoal_layer(FOLDER [USES name...]) makes the library shoal_<last part of FOLDER> from the folder's sources.
# A name in USES is an earlier layer or an outside target.
function(shoal_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(sources)
    add_library(shoal_${name} STATIC ${sources})
    set(scope PUBLIC)
  else()
    add_library(shoal_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(shoal_${name} ${scope} ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/services
                                                    ${PROJECT_SOURCE_DIR}/services/api)
  foreach(used IN LISTS arg_USES)
    if(TARGET shoal_${used})
      set(used shoal_${used})
    endif()
    target_link_libraries(shoal_${name} ${scope} ${used})
  endforeach()

  # These files include themselves once for each instruction set.
  list(FILTER sources INCLUDE REGEX "_simd\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_property(GLOBAL APPEND PROPERTY SHOAL_LAYERS ${folder})
endfunction()
