// The release of these headers. CMake reads its own version from here.
#pragma once

/// The first number of the release.
#define LOOMTILE_VERSION_MAJOR 0
/// The second number of the release.
#define LOOMTILE_VERSION_MINOR 2
/// The third number of the release.
#define LOOMTILE_VERSION_PATCH 0

/// One number to compare in `#if`: 1.2.3 is 10203.
#define LOOMTILE_VERSION \
  (LOOMTILE_VERSION_MAJOR * 10000 + LOOMTILE_VERSION_MINOR * 100 + LOOMTILE_VERSION_PATCH)
