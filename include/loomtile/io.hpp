// Tensors in files: .npy, .npz and .safetensors. Needs only the standard library.
#pragma once

// As in loomtile.hpp.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wshadow"
#endif

#include "loomtile/io/load_npy.hpp"
#include "loomtile/io/save_npy.hpp"
#include "loomtile/io/weights_file.hpp"

#pragma GCC diagnostic pop
