// Tensors in files: .npy, .npz and .safetensors. Needs only the standard library.
#pragma once

#include "loomtile/core/header_begin.inc"

// Programs may rely on this header for these three.
#include <functional>
#include <optional>
#include <set>

#include "loomtile/io/load_npy.hpp"
#include "loomtile/io/save_npy.hpp"
#include "loomtile/io/weights_file.hpp"

#include "loomtile/core/header_end.inc"
