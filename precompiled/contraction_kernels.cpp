// The common micro-kernels for convolutions and matrix products.
#define LOOMTILE_LINKS_LIBRARY
#include <loomtile/core/header_begin.inc>

#include <loomtile/cpu/common_kernels.hpp>

namespace loomtile::inline LOOMTILE_ISA::detail {

LOOMTILE_CONTRACTION_KERNELS(template)

}  // namespace loomtile::inline LOOMTILE_ISA::detail
