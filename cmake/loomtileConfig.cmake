# find_package(loomtile) defines loomtile::loomtile, loomtile::precompiled, loomtile_add_model and
# loomtile_dispatch_sources.
# A project that includes loomtile only from .cu files may set LOOMTILE_USE_XSIMD to OFF first.
include("${CMAKE_CURRENT_LIST_DIR}/dispatch/dispatch.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/precompiled/precompiled.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/model/add_model.cmake")
set_property(GLOBAL PROPERTY _LOOMTILE_IMPORTER_FOLDER "${CMAKE_CURRENT_LIST_DIR}/../../loomtile")
if(TARGET loomtile::loomtile)
  return()
endif()

if(DEFINED LOOMTILE_USE_XSIMD AND NOT LOOMTILE_USE_XSIMD)
  include("${CMAKE_CURRENT_LIST_DIR}/loomtileTargets.cmake")
  return()
endif()

if(NOT TARGET xsimd)
  find_package(xsimd CONFIG QUIET)
endif()
if(NOT TARGET xsimd)
  set(loomtile_FOUND FALSE)
  set(loomtile_NOT_FOUND_MESSAGE
    "loomtile needs xsimd 8.1 or later. Install it (Debian's libxsimd-dev), or set xsimd_DIR")
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/loomtileTargets.cmake")
# Only its headers: Debian's target also names xtl, which would reach the linker as -lxtl.
get_target_property(loomtile_xsimd_headers xsimd INTERFACE_INCLUDE_DIRECTORIES)
set_property(TARGET loomtile::loomtile APPEND PROPERTY
  INTERFACE_INCLUDE_DIRECTORIES ${loomtile_xsimd_headers})
unset(loomtile_xsimd_headers)
