# The SDK: one shared library that shows only what services/api declares. shoal itself links the same objects
# statically, since loading a further library would slow every command.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(sdk SHARED)
add_library(Shoal::sdk ALIAS sdk)
# What every target here links, such as the sanitizers' options, is nothing that users' programs need.
set_property(TARGET sdk PROPERTY INTERFACE_LINK_LIBRARIES "")
foreach(layer IN ITEMS schema base records blocks wire groups files collective_io supersteps samples algorithms
                       programs executor operators sdk)
  set_target_properties(shoal_${layer} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(shoal_${layer} PRIVATE -fno-semantic-interposition)
  target_sources(sdk PRIVATE $<TARGET_OBJECTS:shoal_${layer}>)
endforeach()
target_link_libraries(sdk PRIVATE CapnProto::capnp fmt::fmt PkgConfig::isal PkgConfig::re2 PkgConfig::xxhash
                                  PkgConfig::zstd)
if(NOT SHOAL_SANITIZE)
  target_link_options(sdk PRIVATE LINKER:--no-undefined)
endif()

set(sdk_symbols ${PROJECT_SOURCE_DIR}/cmake/sdk.map)
target_link_options(sdk PRIVATE LINKER:--version-script=${sdk_symbols})
target_compile_features(sdk PUBLIC cxx_std_20)
target_include_directories(sdk INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/services/api>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(sdk PROPERTIES OUTPUT_NAME shoal LINKER_LANGUAGE CXX LINK_DEPENDS ${sdk_symbols}
                                     LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib VERSION ${PROJECT_VERSION}
                                     SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(sdk_package ${CMAKE_INSTALL_LIBDIR}/cmake/Shoal)
write_basic_package_version_file(ShoalConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS sdk EXPORT Shoal COMPONENT sdk)
install(DIRECTORY services/api/shoal TYPE INCLUDE COMPONENT sdk)
install(EXPORT Shoal NAMESPACE Shoal:: FILE ShoalConfig.cmake DESTINATION ${sdk_package} COMPONENT sdk)
install(FILES ${PROJECT_BINARY_DIR}/ShoalConfigVersion.cmake DESTINATION ${sdk_package} COMPONENT sdk)
