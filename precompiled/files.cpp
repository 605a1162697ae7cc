// The readers and writers of files.
#define LOOMTILE_BUILDS_LIBRARY
#include <loomtile/io.hpp>
