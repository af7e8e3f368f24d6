# CPack runs this on the staged files. It adds the licences of others' code and, to the archive, the shared
# libraries and a search path for them.
cmake_policy(VERSION 3.25)
set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(libraries ${prefix}/${CPACK_SHOAL_PRIVATE_TREE}/lib)
set(licences ${prefix}/${CPACK_SHOAL_LICENCES})

# Copies a Debian package's copyright file, and the standard texts to which it only refers.
function(add_licence package)
  execute_process(COMMAND dpkg-query --show "--showformat=\${source:Package}" ${package} OUTPUT_VARIABLE project
                  COMMAND_ERROR_IS_FATAL ANY)
  file(READ /usr/share/doc/${package}/copyright notice)
  file(WRITE ${licences}/${project} "${notice}")
  string(REGEX MATCHALL "/usr/share/common-licenses/[-.A-Za-z0-9]*[A-Za-z0-9]" texts "${notice}")
  foreach(text IN LISTS texts)
    file(COPY ${text} DESTINATION ${licences}/common-licenses FOLLOW_SYMLINK_CHAIN)
  endforeach()
endfunction()

function(bundle_library library)
  cmake_path(GET library FILENAME soname)
  file(REAL_PATH ${library} file)
  if(EXISTS ${libraries}/${soname})
    return()
  endif()
  file(COPY_FILE ${file} ${libraries}/${soname})
  # dpkg knows some under /lib and others under /usr/lib, though these are one folder.
  string(REGEX REPLACE "^/usr" "" tail ${file})
  execute_process(COMMAND dpkg-query --search *${tail} OUTPUT_VARIABLE owner COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  add_licence(${package})
endfunction()

function(bundle_libraries_of binary)
  # The C and C++ runtimes belong to the system, and users' programs share them with the SDK.
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${binary} RESOLVED_DEPENDENCIES_VAR needed
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|gcc_s|m|pthread|rt|stdc\\+\\+)\\.so")
  foreach(library IN LISTS needed)
    bundle_library(${library})
  endforeach()
  # An RPATH, unlike a RUNPATH, also serves the libraries' own needs.
  cmake_path(GET binary PARENT_PATH folder)
  file(RELATIVE_PATH way ${folder} ${libraries})
  execute_process(COMMAND patchelf --force-rpath --set-rpath "$ORIGIN/${way}" ${binary} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

foreach(package IN LISTS CPACK_SHOAL_COMPILED_IN)
  add_licence(${package})
endforeach()
if(CPACK_GENERATOR STREQUAL "DEB")
  # Debian's zsh looks for site-functions only under /usr/local.
  file(RENAME ${prefix}/share/zsh/site-functions ${prefix}/share/zsh/vendor-completions)
else()
  bundle_libraries_of(${prefix}/${CPACK_SHOAL_PRIVATE_TREE}/bin/shoal)
  bundle_libraries_of(${libraries}/libshoal-actors.so)
  bundle_libraries_of(${libraries}/libshoal-metrics.so)
  bundle_libraries_of(${prefix}/${CPACK_SHOAL_SDK})
  foreach(library IN LISTS CPACK_SHOAL_OPENSSL)
    bundle_library(${library})
  endforeach()
  # The SDK's search path does not serve the needs of what it loads at run time.
  execute_process(COMMAND patchelf --set-rpath "$ORIGIN" ${libraries}/libssl.so.3 COMMAND_ERROR_IS_FATAL ANY)
endif()
