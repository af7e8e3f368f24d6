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

# shoal_module(FOLDER LIBRARY) makes lib/libshoal-<last part of FOLDER>.so from FOLDER/module. The program loads it,
# and with it the library, only when it needs them.
function(shoal_module folder library)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/module/*.cpp)
  add_library(${name}_module MODULE ${sources})
  target_include_directories(${name}_module PRIVATE $<TARGET_PROPERTY:shoal_api,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(${name}_module PRIVATE ${library})
  set_target_properties(${name}_module PROPERTIES OUTPUT_NAME shoal-${name} CXX_VISIBILITY_PRESET hidden
                                                  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()
