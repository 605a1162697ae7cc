// The run time, messages, `explain`, and the CPU's drivers, readers, packers and transforms.
#define LOOMTILE_BUILDS_LIBRARY
#include <loomtile/loomtile.hpp>
