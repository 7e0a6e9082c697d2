# At install time: copies beside `library` what it needs, but for the C and C++ runtimes that a process shares.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc..)[.]so")
foreach(link ${needed})
  get_filename_component(name ${link} NAME)
  file(REAL_PATH ${link} file)
  file(INSTALL ${file} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib RENAME ${name})
endforeach()

# Their licences ask to travel with them.
file(GLOB notices /usr/share/doc/libz3-[0-9]*/copyright /usr/share/doc/libfmt[0-9]*/copyright
     /usr/share/doc/libyaml-cpp[0-9]*/copyright /usr/share/doc/libcli11-dev/copyright
     /usr/share/doc/nlohmann-json3-dev/copyright /usr/share/doc/libeigen3-dev/copyright)
foreach(notice ${notices})
  get_filename_component(folder ${notice} DIRECTORY)
  get_filename_component(package ${folder} NAME)
  file(INSTALL ${notice} DESTINATION ${CMAKE_INSTALL_PREFIX}/share/licenses RENAME ${package})
endforeach()
