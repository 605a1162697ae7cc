// What the CUDA target knows of a step, and how it runs one.
#pragma once

#include <cstdint>

#include "loomtile/plan/target.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// A depthwise convolution that computes a step's input. Nothing else reads it, so the step's
/// blocks may compute it themselves.
struct depthwise_producer {
  bool exists = false;
  window_spec window{};
  int expanded_from = 0;  ///< as in `gpu_problem`
};

/// A contraction as a stack of matrix products. Any extent may be `dyn`.
struct product_problem {
  int row_axis = -1;  ///< this and the next are -1 where the result has no such axis
  int column_axis = -1;
  index_t matrices = 0;  ///< a guess, if an extent is `dyn`; zero if the step is no contraction
  index_t rows = 1, columns = 1, terms = 0;
  index_t last_extent = 0;         ///< of the result
  bool follows_nan_guard = false;  ///< see `is_nan_guard`
};

struct gpu_problem : step_problem {
  bool has_zeros = false;        ///< the core's operands have zero points
  bool is_strided_copy = false;  ///< see map/candidates.hpp
  dtype input_stored_as = dtype::f32;
  /// The 16-bit arithmetic that it takes unless a directive says otherwise, or else f32.
  arithmetic usual_precision = arithmetic::f32;
  depthwise_producer producer{};
  /// For a depthwise convolution: the input channels of a 1x1 convolution that computes its input
  /// for it alone, or zero.
  int expanded_from = 0;
  product_problem product{};
};

/// The kernels of the target, by the class of step that each is for.
enum class kernel_class : std::uint8_t { definition, map, rows, contraction, convolution };

/// How a block of a GPU's threads keeps its input in shared memory, and what it does with it.
enum class block_core : std::uint8_t {
  planar,    ///< a plane for each channel, for inputs with few channels, in any precision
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
  int slice = 0;   ///< words of input channels that come to shared memory together
  int splits = 1;  ///< warp groups, each of which sums a part of every slice
  int depth = 1;   ///< slices that shared memory has room for
  /// The blocks that a multiprocessor must have registers for. nvcc would otherwise take all it
  /// may.
  int resident = 1;
  bool has_zeros = false;  ///< the weights have zero points
  bool is_long = false;    ///< its sums have so many terms that they need `running_totals`
  /// It computes its own input, with the step's `depthwise_producer`.
  bool fuses_producer = false;
  /// Unless it is zero, it also computes that one's input, from so many channels.
  int expanded_from = 0;
  bool has_one_slice = false;  ///< so it needs no loop over them
  /// Each of its layers' inputs fills its last chunk, so channels need no test one by one.
  bool has_whole_chunks = false;
};

/// What a block of a contraction computes.
struct product_tile {
  static constexpr int slice = 32;  ///< terms that come to shared memory together
  /// The most features that attention's queries and values may have.
  static constexpr int most_features = 128;

  constexpr int threads() const { return side > 64 ? 256 : 128; }

  arithmetic precision = arithmetic::f32;
  int side = 0;
  int row_axis = -1;
  int column_axis = -1;
  bool is_long = false;  ///< its sums may have so many terms that they go in parts
  /// For attention: the features of the queries if this is its first product, and those of the
  /// values if it is the second. Zero says that it cannot be that product.
  int query_features = 0;
  int value_features = 0;
  bool follows_nan_guard = false;
};

struct gpu_choice : core_choice {
  kernel_class kind = kernel_class::definition;
  bool sums_in_double = false;  ///< as the reference target does
  block_tile block{};
  product_tile product{};

  constexpr bool same_loops(const gpu_choice& other) const {
    return core_choice::same_loops(other) && block.channels == other.block.channels &&
           block.thread_pixels == other.block.thread_pixels &&
           block.thread_channels == other.block.thread_channels;
  }
};

using gpu_candidate = candidate_for<gpu_choice>;
using gpu_candidate_list = candidate_list<gpu_choice>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
