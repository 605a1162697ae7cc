// Tensors in files: load_npy, save_npy and load_weights. Needs only the standard library.
#pragma once

#include "loomtile/io/load_npy.hpp"
#include "loomtile/io/save_npy.hpp"
#include "loomtile/io/weights_file.hpp"
