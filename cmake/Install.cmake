# What `cmake --install` puts under its prefix, beside the SDK.
include(GNUInstallDirs)

# The program looks for DuckDB in lib/ beside its own folder. Both get a private tree, where no other program's
# linker finds this DuckDB.
set(private_tree lib/shoal)
install(TARGETS shoal DESTINATION ${private_tree}/bin COMPONENT program)
install(FILES ${duckdb_library} DESTINATION ${private_tree}/lib COMPONENT program)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
file(CREATE_LINK ../${private_tree}/bin/shoal ${PROJECT_BINARY_DIR}/links/shoal SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/links/shoal DESTINATION bin COMPONENT program)

install(FILES deploy/systemd/shoal-scheduler.service deploy/systemd/shoal-worker.service
        DESTINATION lib/systemd/system COMPONENT program)
install(FILES deploy/slurm/workers.sbatch DESTINATION ${CMAKE_INSTALL_DATADIR}/shoal COMPONENT program)

set(licences ${CMAKE_INSTALL_DOCDIR}/licences)
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT program)
install(FILES ${duckdb_headers}/LICENSE DESTINATION ${licences} RENAME duckdb COMPONENT program)
install(FILES README.md TYPE DOC COMPONENT manual)
install(DIRECTORY docs examples TYPE DOC COMPONENT manual REGEX "/examples/algorithms$" EXCLUDE)
