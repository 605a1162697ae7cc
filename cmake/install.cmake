# What `cmake --install` and `cpack` give. Nothing is built, and the result may be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder "${CMAKE_INSTALL_DATADIR}/cmake/loomtile")

install(DIRECTORY include/loomtile DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS loomtile EXPORT loomtile INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS loomtile_precompiled EXPORT loomtile)
install(EXPORT loomtile NAMESPACE loomtile:: FILE loomtileTargets.cmake DESTINATION "${package_folder}")

# Every release takes the programs of the earlier ones.
write_basic_package_version_file(loomtileConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/loomtileConfig.cmake "${PROJECT_BINARY_DIR}/loomtileConfigVersion.cmake"
  DESTINATION "${package_folder}")
install(DIRECTORY cmake/dispatch cmake/model precompiled DESTINATION "${package_folder}")

file(RELATIVE_PATH headers_from_here
  "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/loomtile.pc.in loomtile.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/loomtile.pc" DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")

install(PROGRAMS tools/loomtile_import.py DESTINATION "${CMAKE_INSTALL_DATADIR}/loomtile")
install(DIRECTORY tools/loomtile_onnx DESTINATION "${CMAKE_INSTALL_DATADIR}/loomtile"
  PATTERN __pycache__ EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "loomtile-${PROJECT_VERSION}")
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git/;/[.][a-z_]*cache/;/[.]venv/;/build/;/__pycache__/")
  include(CPack)
endif()
