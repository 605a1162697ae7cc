// What a target must provide. A target is an empty type that derives from `target_base` and has:
//
//   fuses                     false to run every operator alone and fold nothing
//   offer(problem)            the ways in which it can run a step, with their costs
//   kernel<Step, Choice>      a type with the functions of `kernel_entry`; see lower.hpp for `Step`
//   describe()                its name, for `explain`
//   describe_loops(problem, choice)
#pragma once

#include <cstddef>
#include <type_traits>

#include "loomtile/core/tensor_ref.hpp"
#include "loomtile/plan/steps.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct target_base {};

/// N, C, H, W. A tensor of another rank is seen through an `image_axes`.
struct image_extents {
  index_t n = 1, c = 1, h = 1, w = 1;
};

/// For each of N, C, H, W, the axis of a tensor that plays that part, or -1.
struct image_axes {
  constexpr int operator[](dim part) const { return of[static_cast<int>(part)]; }

  constexpr image_extents pick(const extents& shape) const {
    const auto extent = [&](int part) { return of[part] < 0 ? 1 : shape[of[part]]; };
    return {extent(0), extent(1), extent(2), extent(3)};
  }

  int of[4];
};

/// A matrix product is a 1x1 convolution whose channels come last and whose pixels are its rows.
constexpr image_axes image_axes_for(pattern form, int rank) {
  if (form != pattern::matrix_product) {
    return {{rank > 0 ? 0 : -1, rank > 1 ? 1 : -1, rank > 2 ? 2 : -1, rank > 3 ? 3 : -1}};
  }
  if (rank <= 2) return {{-1, rank - 1, rank - 2, -1}};
  return {{0, rank - 1, 1, rank > 3 ? 2 : -1}};
}

/// All that a target is told of a step. It holds no names, so equal layers are planned once.
struct step_problem {
  bool has_core = false;
  pattern form = pattern::none;  ///< of the core
  bool all_float = false;
  int rank = 0;
  image_extents input;   ///< the core's first operand
  image_extents output;  ///< after the pool
  int inner_axis = 0;    ///< the output's last axis whose extent is not 1
  window_spec window;
  index_t groups = 1;
  window_spec pool;  ///< in the epilogue; a 1x1 window where there is none
  int epilogue_size = 0;
  settings demanded;  ///< with tiles counted in the output's rows and columns
};

/// One way to run a step. Zero means "not applicable".
struct core_choice {
  core_kind core = core_kind::generic;
  int vector_axis = 0;  ///< a `dim`; for the generic core, an axis of the tensor
  int lanes = 0;
  int sites = 0;             ///< a register tile's positions: pixels, or vectors along a row
  int slots = 0;             ///< its channels: vectors of them, or single ones
  int run = 0;               ///< adjacent input cells that one turn of the inner loop takes
  bool per_channel = false;  ///< each output channel reads only the same input channel
  index_t band_rows = 0;     ///< zero to fit the cache
  unsigned parallel = 0;     ///< a bit for each `dim`

  constexpr bool vectorizes(dim axis) const { return vector_axis == static_cast<int>(axis); }
  constexpr bool packs_weights(pattern form) const {
    return core != core_kind::generic && form != pattern::pooling;
  }
};

/// Costs are estimates, in cycles.
struct core_offer {
  core_choice choice;
  double cost = 0;
  int unit_axis = -1;       ///< the tensors' axis that should have stride 1; -1 for any
  double read_penalty = 0;  ///< if the core's operand has another
  double write_penalty =
      0;  ///< for the output and each full-size epilogue operand that has another
};

/// The best offer for each layout, or why the demands cannot be met.
struct core_offers {
  constexpr void add(const core_offer& offer) { list[count++] = offer; }

  /// No offer, because of the directive that made the setting `culprit`.
  static constexpr core_offers refuse(setting culprit, phrases reason) {
    return {{}, 0, culprit, reason};
  }

  core_offer list[2];
  int count = 0;
  setting culprit = setting::placement;
  message error;
};

/// The nodes whose tensors a step touches.
struct step_links {
  int core = -1;
  int output = -1;
  int operands[max_operands]{};        ///< the core's
  int sides[max_epilogue_operands]{};  ///< the epilogue's
  int operand_count = 0;
  int side_count = 0;
};

/// A kernel's arguments. Only extents are valid when it is asked for sizes.
struct step_call {
  const tensor_ref* tensors;  ///< by node
  const step_links* links;
  const std::byte* packed;
  std::byte* scratch;

  const tensor_ref& operand(int place) const { return tensors[links->operands[place]]; }
  const tensor_ref& side(int place) const { return tensors[links->sides[place]]; }
  const tensor_ref& output() const { return tensors[links->output]; }
  const extents& core_extents() const { return tensors[links->core].shape; }
};

/// For kernels that need no packed weights or no scratch memory to derive from.
struct kernel_base {
  static index_t packed_bytes(const step_call& /*call*/) { return 0; }
  /// Rearranges operand 1. It runs in `compile`, or before each run if the weights are inputs.
  static void pack(const step_call& /*call*/, std::byte* /*packed*/) {}
  /// Must not shrink as extents grow.
  static index_t scratch_bytes(const step_call& /*call*/) { return 0; }
};

struct kernel_entry {
  index_t (*packed_bytes)(const step_call&);
  void (*pack)(const step_call&, std::byte*);
  index_t (*scratch_bytes)(const step_call&);
  void (*run)(const step_call&);
};

template <class Kernel>
inline constexpr kernel_entry entry_of{&Kernel::packed_bytes, &Kernel::pack, &Kernel::scratch_bytes,
                                       &Kernel::run};

}  // namespace detail

/// `target::cpu` or `target::reference`.
template <class T>
concept compile_target = std::is_base_of_v<detail::target_base, std::remove_cvref_t<T>>;

}  // namespace loomtile::inline LOOMTILE_ISA
