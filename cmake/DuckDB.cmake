# DuckDB's own build, which its makers publish on npm. The library comes without a header, and every C symbol
# of an older release's header holds in it. Shoal loads it at run time, from lib/ beside bin/.
set(SHOAL_DUCKDB_DIR "" CACHE PATH "A folder with DuckDB 2.0's libduckdb.so, duckdb.h and LICENSE, to save the download")

function(shoal_fetch_from_npm package sha256 member destination)
  if(EXISTS ${destination})
    return()
  endif()
  find_program(NPM npm REQUIRED)
  set(work ${PROJECT_BINARY_DIR}/duckdb/download)
  file(REMOVE_RECURSE ${work})
  file(MAKE_DIRECTORY ${work})
  execute_process(COMMAND ${NPM} pack --ignore-scripts --loglevel=error ${package} WORKING_DIRECTORY ${work}
                  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB archive ${work}/*.tgz)
  file(SHA256 ${archive} found)
  if(NOT found STREQUAL sha256)
    message(FATAL_ERROR "${package} has the SHA-256 ${found}, not ${sha256}")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${work} PATTERNS package/${member})
  file(RENAME ${work}/package/${member} ${destination})
  file(REMOVE_RECURSE ${work})
endfunction()

set(duckdb_headers ${PROJECT_BINARY_DIR}/duckdb)
set(duckdb_library ${PROJECT_BINARY_DIR}/lib/libduckdb.so)
file(MAKE_DIRECTORY ${duckdb_headers} ${PROJECT_BINARY_DIR}/lib)
if(SHOAL_DUCKDB_DIR)
  set(duckdb_headers ${SHOAL_DUCKDB_DIR})
  file(COPY_FILE ${SHOAL_DUCKDB_DIR}/libduckdb.so ${duckdb_library} ONLY_IF_DIFFERENT)
else()
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    set(bindings arm64@2.0.0-r.1 7beb1a3497a24a5ae4de0fbd530d369ef32c557e64fef2ccf332ae4e1308a2d5)
  else()
    set(bindings x64@2.0.0-r.1 2f9b6e86ad150db10be37ba9488840ef80d13e5bc19cc9c38a67f0969ef3e556)
  endif()
  list(POP_FRONT bindings version sha256)
  shoal_fetch_from_npm(@duckdb/node-bindings-linux-${version} ${sha256} libduckdb.so ${duckdb_library})
  shoal_fetch_from_npm(@duckdb/node-bindings-linux-${version} ${sha256} LICENSE ${duckdb_headers}/LICENSE)
  shoal_fetch_from_npm(duckdb@1.4.4 5bb967dcbcd517670ba5f169f238fb9d6787e53752c60ebe24386169d76941ed
                       src/duckdb/src/include/duckdb.h ${duckdb_headers}/duckdb.h)
endif()

# See services/tables/duckdb.cpp.
set(replaced_symbol _ZN11duckdb_zstd15ZSTD_decompressEPvmPKvm)
file(READ services/tables/duckdb.cpp loader_source)
string(REGEX MATCHALL "_ZN6duckdb[A-Za-z0-9]+" called_symbols "${loader_source}")

add_custom_command(OUTPUT duckdb/bound DEPENDS bind_locally ${duckdb_library}
                   COMMAND bind_locally ${duckdb_library} duckdb ${replaced_symbol} ${called_symbols}
                   COMMAND ${CMAKE_COMMAND} -E touch duckdb/bound)
add_custom_target(duckdb_bound DEPENDS duckdb/bound)

add_library(duckdb INTERFACE IMPORTED)
add_dependencies(duckdb duckdb_bound)
target_include_directories(duckdb INTERFACE ${duckdb_headers})
target_link_libraries(duckdb INTERFACE ${CMAKE_DL_LIBS} Static::zstd)
target_link_options(duckdb INTERFACE LINKER:--export-dynamic-symbol=${replaced_symbol})
