// What a target must provide. A target is an empty type that derives from `target_base` and has:
//
//   candidates_for(problem)           the ways in which it can run a step, with their costs
//   kernel<Step, Choice, Place>       see kernel.hpp, and step.hpp for `Step` and `Place`
//   name, describe()                  its name as a back end, and at length for `explain`
//   describe_loops(problem, choice, feeds)    `feeds` if the step is not the last of its stage
//   fuses                             false to run every operator alone and fold nothing
//
// A target that fuses also hides the members of `target_base`.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// A depthwise convolution whose value only one step reads, as that step's problem has it.
struct depthwise_producer {
  bool exists = false;
  window_spec window;
};

/// All that a target is told of a step. It holds no names, so equal layers are planned once.
struct step_problem {
  bool has_core = false;
  pattern form = pattern::none;   ///< of the core
  bool all_float = false;         ///< every operand and value
  bool in_lanes = false;          ///< vectors of floats can hold its values, or of i32 its sums
  dtype input_type = dtype::f32;  ///< of the core
  bool has_zeros = false;
  bool broadcasts = false;  ///< an operand is neither one number nor the size of the output
  int rank = 0;
  image_extents input;     ///< the core's first operand
  image_extents output;    ///< after the pool
  int inner_axis = 0;      ///< the output's last axis that is long enough for vectors
  unsigned lane_axes = 0;  ///< those of the core's that are long enough for vectors
  window_spec window;
  index_t groups = 1;
  bool gathers = false;      ///< the core is a stencil
  bool keeps_order = false;  ///< the core is a pool that takes the largest value
  own_kernels kernels;
  bool weights_vary = false;  ///< they depend on inputs, so each run must pack them
  window_spec pool;           ///< in the epilogue; a 1x1 window where there is none
  int epilogue_size = 0;
  depthwise_producer producer;
  settings demanded;  ///< with tiles counted in the output's rows and columns
};

/// Longer sums of products go in parts. Ordinary layers, up to 3x3 over 512 channels, keep the
/// faster plain loop. Their products mostly differ in sign, so their errors grow slowly.
inline constexpr index_t most_plain_products = index_t{3} * 3 * 512;

constexpr bool is_depthwise(const step_problem& problem) {
  return problem.form == pattern::convolution && problem.groups > 1 &&
         problem.groups == problem.input.c && problem.groups == problem.output.c;
}

/// How a block of a GPU's threads keeps its input in shared memory, and what it does with it.
enum class block_core : std::uint8_t {
  planar,    ///< a plane for each channel; for few of them
  gemm,      ///< channels in fours, summed as an implicit matrix product
  depthwise  ///< channels in fours, each for its own output
};

/// What a block of a GPU's threads computes, and how they share it out.
struct block_tile {
  block_core core = block_core::planar;
  arithmetic precision = arithmetic::f32;
  int images = 0;  ///< this and the next three: of the step's output
  int rows = 0;
  int columns = 0;
  int channels = 0;
  int thread_pixels = 0;  ///< before the pool
  int thread_channels = 0;
  int slice = 0;           ///< input channels that come to shared memory together
  int splits = 1;          ///< teams of threads, each of which sums a part of every slice
  int depth = 1;           ///< slices that shared memory has room for
  bool has_zeros = false;  ///< the weights have zero points
  bool is_long = false;    ///< its sums have so many terms that they go in parts
  bool is_fed = false;     ///< it computes its input with the step's `depthwise_producer`
};

/// How a core multiplies and adds.
enum class atom_kind : std::uint8_t {
  floats,  ///< for 8 bits too, where the sums stay below 2^24 and so are exact
  pairs,   ///< two channels of 16 bits in each lane
  quads    ///< four channels of 8 bits in each lane
};

constexpr int channels_in(atom_kind atom) { return 1 << static_cast<int>(atom); }

/// One way to run a step. Zero means "not applicable".
struct core_choice {
  core_kind core = core_kind::generic;
  int vector_axis = 0;  ///< a `dim`; for the generic core, an axis of the tensor
  int lanes = 0;
  int sites = 0;               ///< a register tile's positions: pixels, or vectors along a row
  int slots = 0;               ///< its channels: vectors of them, or single ones
  int run = 0;                 ///< adjacent input cells that one turn of the inner loop takes
  bool in_row = false;         ///< a tile never runs on into the next row
  bool per_channel = false;    ///< each output channel reads only the same input channel
  bool fetches_ahead = false;  ///< the next block's weights come to the cache meanwhile
  bool in_parts = false;       ///< its sums are too long for one float
  int patch = 0;               ///< the rows and columns of a Winograd core's output patch
  int row_granule = 1;         ///< output rows that can only be computed together
  index_t band_rows = 0;       ///< zero to fit the cache
  unsigned parallel = 0;       ///< a bit for each `dim`
  block_tile block{};
  atom_kind atom = atom_kind::floats;
  bool is_own = false;  ///< the operator's own kernel, which computes all of its output at once

  constexpr bool vectorizes(dim axis) const { return vector_axis == static_cast<int>(axis); }
  /// Output channels that are computed together.
  constexpr int channel_granule() const {
    return core == core_kind::generic ? 1 : slots * (vectorizes(dim::c) ? lanes : 1);
  }
  constexpr bool packs_weights(pattern form) const {
    return core != core_kind::generic && form != pattern::pooling;
  }
};

/// The bits of `core_choice::parallel` that a step's directives set.
constexpr unsigned parallel_axes(const settings& demanded) {
  return demanded.given >> settings::bit(setting::parallel_n);
}

/// Costs are estimates, in cycles.
struct core_candidate {
  core_choice choice;
  double cost = 0;
  int unit_axis = -1;       ///< the tensors' axis that should have stride 1; -1 for any
  double read_penalty = 0;  ///< if the core's operand has another
  double write_penalty =
      0;  ///< for the output and each full-size epilogue operand that has another
};

/// The best offer for each layout, or why the demands cannot be met.
struct core_candidates {
  constexpr void add(const core_candidate& candidate) { list[count++] = candidate; }

  /// No offer, because of the directive that made the setting `culprit`.
  static constexpr core_candidates refuse(setting culprit, phrases reason) {
    return {{}, 0, culprit, reason};
  }

  core_candidate list[2];
  int count = 0;
  setting culprit = setting::placement;
  message error;
};

/// A step, with the way in which it will run.
struct planned_step {
  const step_problem& problem;
  const core_choice& choice;
};

/// Two steps that could be one kernel: only the consumer's window reads the producer's value.
struct chain_fusion {
  planned_step producer;
  planned_step consumer;
  int depth;  ///< the steps in the producer's stage so far
  bool demanded;
};

struct target_base {
  /// What keeps a pool out of a convolution's epilogue, if anything does.
  static constexpr stored_because obstacle_to_folding(const pool_fusion& /*pool*/) {
    return stored_because::target_never_fuses;
  }
  /// What keeps two steps from being one stage, if anything does.
  static constexpr stored_because obstacle_to_chaining(const chain_fusion& /*chain*/) {
    return stored_because::target_never_fuses;
  }
  /// What tuning records call the processor that it compiles for.
  static constexpr std::string_view processor_name = "none";
  /// Whether its kernels run in a memory of their own.
  static constexpr bool has_device = false;
  /// How the steps of a stage pass values on, for `explain`.
  static constexpr std::string_view passing = "in bands, through a rolling buffer of rows";
  /// The room for one stage's row buffers.
  static constexpr index_t band_bytes = 0;
};

}  // namespace detail

/// `target::cpu`, `target::cuda` or `target::reference`.
template <class T>
concept compile_target = std::is_base_of_v<detail::target_base, std::remove_cvref_t<T>>;

}  // namespace loomtile::inline LOOMTILE_ISA
