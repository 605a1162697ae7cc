// Calls a function that the library has, and is quick to compile.
#include <loomtile/core/tensor.hpp>

extern "C" bool CHAIN() try {
  const loomtile::tensor<float> impossible(loomtile::extents{-2});
  return false;
} catch (const loomtile::error&) {
  return true;
}
