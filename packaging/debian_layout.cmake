# Moves the files that Debian looks for elsewhere, in the tree that CPack is about to pack.
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
file(CREATE_LINK LICENSE ${share}/doc/graphrun/copyright SYMBOLIC)
execute_process(COMMAND gzip -9 --no-name ${share}/man/man1/graphrun.1)
