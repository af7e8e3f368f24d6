# CPack's settings for the Debian package and the relocatable archive. scripts/package makes both.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_VENDOR Shoal)
set(CPACK_PACKAGE_CONTACT "The Shoal project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "distributed pipelines of commands, SQL and C++ operators")
set(CPACK_PACKAGE_DESCRIPTION "One program that is the scheduler, the worker and the client of a cluster, or
runs a job on one machine. It comes with its C++ SDK and a private DuckDB.")
set(CPACK_PACKAGE_FILE_NAME shoal-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# It is loaded at run time, so no binary names it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libssl3)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++")

set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/Bundle.cmake)
set(CPACK_SHOAL_PRIVATE_TREE ${private_tree})
set(CPACK_SHOAL_SDK ${CMAKE_INSTALL_LIBDIR}/libshoal.so.${PROJECT_VERSION})
set(CPACK_SHOAL_OPENSSL ${OPENSSL_SSL_LIBRARY}.3 ${OPENSSL_CRYPTO_LIBRARY}.3)
set(CPACK_SHOAL_LICENCES ${licences})
# Debian's packages of the libraries that are linked statically, or whose headers hold much of their code.
set(CPACK_SHOAL_COMPILED_IN libabsl-dev libcaf-dev libcapnp-dev libcli11-dev libfmt-dev libhwy-dev libpugixml-dev
                            libre2-dev libspdlog-dev libsqlite3-dev libtomlplusplus-dev libxxhash-dev libzstd-dev
                            nlohmann-json3-dev)
include(CPack)
