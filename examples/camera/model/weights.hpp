// Written by loomtile_import.py. Include it in one file: it holds all of model.safetensors.
#pragma once

#include <loomtile/io.hpp>
#include <span>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"

namespace model {

inline loomtile::weights_file embedded_weights() {
  static const char bytes[] =
      "(\001\000\000\000\000\000\000{\042__metadata__\042: {\042producer\042: \042Written by loomtile_import.py\042}, \042luma\042: {\042dtype\042: \042F32\042, \042shape\042: [1, 3, 1, 1], \042data_offsets\042: [0, 12]}, \042sobel\042: {\042dtype\042: \042F32\042, \042shape\042: [4, 1, 3, 3], \042data_offsets\042: [12, 156]}, \042gains\042: {\042dtype\042: \042F32\042, \042shape\042"
      ": [1, 4, 1, 1], \042data_offsets\042: [156, 172]}}    \207\026\231>\242E\026\077\325x\351=\000\000\200\277\000\000\000\000\000\000\200\077\000\000\000\300\000\000\000\000\000\000\000@\000\000\200\277\000\000\000\000\000\000\200\077\000\000\200\077\000\000\000\000\000\000\200\277\000\000\000@\000\000\000\000\000\000\000\300\000\000\200\077\000\000\000\000\000\000\200\277\000\000\200\277\000\000\000\300\000\000\200\277\000\000\000\000\000\000\000\000\000\000\000\000\000\000\200\077\000\000\000@\000\000\200\077\000\000\200\077\000\000\000@\000\000\200\077\000\000\000\000\000\000\000\000\000\000\000\000\000\000\200\277\000\000\000\300\000\000\200\277\000\000\200>\000\000\200>\000\000\200>\000\000\200>";
  return loomtile::weights_in_memory(std::as_bytes(std::span(bytes, sizeof bytes - 1)));
}

}  // namespace model

#pragma GCC diagnostic pop
