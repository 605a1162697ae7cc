// Tensors in files: .npy, .npz and .safetensors. Needs only the standard library.
#pragma once

#include "loomtile/io/load_npy.hpp"
#include "loomtile/io/save_npy.hpp"
#include "loomtile/io/weights_file.hpp"
