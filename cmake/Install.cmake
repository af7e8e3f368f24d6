# What `cmake --install` puts under its prefix, beside the SDK.
include(GNUInstallDirs)

# The program looks for its modules and DuckDB in lib/ beside its own folder. They get a private tree, where no other
# program's linker finds this DuckDB.
set(private_tree lib/shoal)
install(TARGETS shoal DESTINATION ${private_tree}/bin COMPONENT program)
install(TARGETS actors_module metrics_module DESTINATION ${private_tree}/lib COMPONENT program)
install(FILES ${caf_copies} ${duckdb_library} DESTINATION ${private_tree}/lib COMPONENT program)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
file(CREATE_LINK ../${private_tree}/bin/shoal ${PROJECT_BINARY_DIR}/links/shoal SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/links/shoal DESTINATION bin COMPONENT program)

# The program prints its completions, so they are made when it is installed.
function(shoal_install_completion shell folder name)
  set(script ${PROJECT_BINARY_DIR}/completions/${name})
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:shoal>]] completion ${shell} OUTPUT_FILE [[${script}]]
                                COMMAND_ERROR_IS_FATAL ANY)" COMPONENT program)
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} COMPONENT program)
endfunction()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/completions)
shoal_install_completion(bash bash-completion/completions shoal)
shoal_install_completion(zsh zsh/site-functions _shoal)
shoal_install_completion(fish fish/vendor_completions.d shoal.fish)

install(FILES deploy/systemd/shoal-scheduler.service deploy/systemd/shoal-worker.service
        DESTINATION lib/systemd/system COMPONENT program)
install(FILES deploy/slurm/workers.sbatch DESTINATION ${CMAKE_INSTALL_DATADIR}/shoal COMPONENT program)

set(licences ${CMAKE_INSTALL_DOCDIR}/licences)
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT program)
install(FILES ${duckdb_headers}/LICENSE DESTINATION ${licences} RENAME duckdb COMPONENT program)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC COMPONENT manual)
install(DIRECTORY dashboards docs examples TYPE DOC COMPONENT manual REGEX "/examples/algorithms$" EXCLUDE)
