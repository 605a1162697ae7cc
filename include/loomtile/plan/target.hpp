// What a target must provide. A target is an empty type that derives from `target_base` and has:
//
//   candidates_for(problem)           the ways in which it can run a step, with their costs
//   kernel<Step, Choice, Place>       see kernel.hpp, and step.hpp for `Step` and `Place`
//   name, describe()                  its name as a back end, and at length for `explain`
//   describe_loops(problem, choice, place)    `place` is the step's `step_place`
//   fuses                             false to run every operator alone and fold nothing
//
// With `has_device`, a stage is one launch, and the target forms its stages itself:
//
//   form_stages(graph, roles, steps, problems, links, cores)
//
// It may hide the members of `target_base`, such as its `problem` and `choice` types.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "loomtile/plan/kernel.hpp"
#include "loomtile/plan/map_kind.hpp"
#include "loomtile/plan/variations.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The axes that a core of the reduction class reduces. Other cores have none.
struct reduced_axes {
  constexpr bool reduces(int axis) const { return ((bits >> axis) & 1U) != 0; }

  int rank = -1;  ///< of the operand; -1 if the core is of another class
  unsigned bits = 0;
};

/// What every target is told of a step. It holds no names, so equal layers are planned once.
struct step_problem {
  bool has_core = false;
  bool is_in_stream = false;      ///< so it runs on short blocks
  pattern form = pattern::none;   ///< of the core
  bool all_float = false;         ///< every operand and value
  bool in_lanes = false;          ///< `runs_in_lanes` holds for each of its nodes
  dtype input_type = dtype::f32;  ///< of the core
  dtype weight_type = dtype::f32;
  bool input_is_finite = false;  ///< whatever the inputs of the run hold
  bool broadcasts = false;       ///< an operand is neither one number nor the size of the output
  int rank = 0;
  image_extents input;   ///< the core's first operand
  image_extents output;  ///< after the pool
  int inner_axis = 0;    ///< the output's last axis that is long enough for vectors
  map_problem map;
  reduced_axes reduction;
  bool is_formula = false;
  const formula_view* formula = nullptr;
  index_t contraction_terms = -1;  ///< of each sum, or a guess, for `matmul` and `linear`
  window_spec window;
  image_border border;  ///< if it is given, `window` has it as padding, and `input` is without it
  index_t groups = 1;
  bool gathers = false;      ///< the core is a stencil
  bool keeps_order = false;  ///< the core is a pool that takes the largest value
  own_kernels kernels;
  bool weights_vary = false;  ///< they depend on inputs, so each run must pack them
  bool has_pool = false;      ///< in the epilogue
  window_spec pool;           ///< its window, which is 1x1 where there is none
  int epilogue_size = 0;
  settings demanded;                 ///< with tiles counted in the output's rows and columns
  bool precision_is_wished = false;  ///< it comes from `everywhere`
};

/// A sum with more products than this is added up in parts, to limit rounding errors. Ordinary
/// layers, up to 3x3 over 512 channels, keep the faster plain loop. Their products mostly differ in
/// sign, so their errors grow slowly.
inline constexpr index_t most_plain_products = index_t{3} * 3 * 512;

constexpr bool is_depthwise(const step_problem& problem) {
  return problem.form == pattern::convolution && problem.groups > 1 &&
         problem.groups == problem.input.c && problem.groups == problem.output.c;
}

/// What the planner, the run time and `explain` know of the way in which a step runs. A target
/// derives its own `choice` from this.
struct core_choice {
  core_kind core = core_kind::generic;
  int vector_axis = 0;  ///< a `dim`; for the generic core, an axis of the tensor
  int lanes = 0;        ///< zero for no vectors
  int row_granule = 1;  ///< output rows, or columns, that can only be computed together
  /// Unless they are zero, it computes a patch of so many outputs from so many products for each
  /// input channel, and packs a weight for each of those products.
  int patch_outputs = 0;
  int patch_products = 0;
  /// Unless it is zero, the kernel reads the input of whole periods of this many output columns,
  /// though it writes only those that are wanted.
  int column_period = 0;
  int channel_granule = 1;  ///< output channels that are computed together
  index_t band_rows = 0;    ///< zero to fit the cache
  unsigned parallel = 0;    ///< a bit for each `dim`
  /// The kernel can compute an element-wise operand 0 as it reads it. See `step_call::producer`.
  bool takes_prologue = false;
  bool skips_padding = false;  ///< it never reads its window's, so a buffer need not hold that
  bool reduces = false;        ///< it is of the reduction class
  /// It multiplies two operands that both vary. Its scratch is its own, and holds one of them,
  /// packed, from one band to the next.
  bool contracts = false;
  /// A bit for each axis of a formula that its register tiles span, and that stages should not cut.
  unsigned whole_axes = 0;
  bool is_own = false;  ///< the operator's own kernel, which computes all of its output at once

  constexpr bool vectorizes(dim axis) const { return vector_axis == static_cast<int>(axis); }
  constexpr bool packs_weights(pattern form) const {
    return core != core_kind::generic && form != pattern::pooling;
  }
  /// Whether `tune` would learn nothing by timing both. A target's choice adds its tile.
  constexpr bool same_loops(const core_choice& other) const {
    return core == other.core && vector_axis == other.vector_axis && lanes == other.lanes &&
           is_own == other.is_own;
  }
};

/// The bits of `core_choice::parallel` that a step's directives set.
constexpr unsigned parallel_axes(const settings& demanded) {
  return demanded.given >> settings::bit(setting::parallel_n);
}

/// One way to run a step. Costs are estimates, in cycles.
template <class Choice>
struct candidate_for {
  Choice choice;
  double cost = 0;
  int unit_axis = -1;        ///< the tensors' axis that should have stride 1; -1 for any
  double read_penalty = 0;   ///< added if the core's operand has another layout
  double write_penalty = 0;  ///< the same for the output and each full-size epilogue operand
};

/// The best candidate for each layout, or why the demands cannot be met.
template <class Choice>
struct candidate_list {
  constexpr void add(const candidate_for<Choice>& candidate) { list[count++] = candidate; }

  /// No candidate, because of the directive that made the setting `culprit`.
  static constexpr candidate_list refuse(setting culprit, phrases reason) {
    return {{}, 0, culprit, reason};
  }

  candidate_for<Choice> list[2];
  int count = 0;
  setting culprit = setting::placement;
  message error;
};

/// A step in its graph, for a target that needs to know more than a `step_problem` says.
struct step_site {
  const graph_view& graph;
  const node_role* roles;  ///< by node
  const step_nodes& nodes;
};

/// Where a step comes in its stage.
enum class step_place : std::uint8_t { alone, before_others, after_others };

/// A step, with the way in which it will run.
template <class Choice>
struct planned_step {
  const step_problem& problem;
  const Choice& choice;
};

/// How much a stage holds.
struct stage_load {
  /// A step with more bytes of weights than this is a *layer*. Any other mostly moves data.
  static constexpr index_t filter_bytes = 1024;

  constexpr void add(index_t step_weights) {
    ++steps;
    layers += step_weights > filter_bytes ? 1 : 0;
    weight_bytes += step_weights;
  }

  int steps = 0;
  int layers = 0;
  index_t weight_bytes = 0;
};

/// A step that could join the stage of one of its consumers.
template <class Choice>
struct chain_fusion {
  planned_step<Choice> producer;
  planned_step<Choice> consumer;
  const tensor_type& value;  ///< the producer's
  stage_load stage;          ///< without the producer
  stored_because stored;     ///< why the two are not one step
  bool feeds_window;         ///< nothing but the consumer's window reads the value
  bool demanded;
};

struct target_base {
  using problem = step_problem;
  using choice = core_choice;

  /// The target's own problem for a step. `producer` is the step that computes a convolution's
  /// input, if that step has no pool and nothing else reads its value; otherwise it is empty.
  static constexpr problem problem_for(const step_problem& step, const step_site& /*site*/,
                                       const step_problem& /*producer*/) {
    return step;
  }
  /// What keeps a pool out of a convolution's epilogue, if anything does.
  static constexpr stored_because obstacle_to_fusing(const pool_fusion& /*pool*/) {
    return stored_because::target_never_fuses;
  }
  /// The bytes of weights that a step reads for each band.
  static constexpr index_t weight_bytes(const auto& /*step*/) { return 0; }

  /// What keeps a step out of a stage, if anything does.
  static constexpr stored_because obstacle_to_chaining(const auto& /*chain*/) {
    return stored_because::target_never_fuses;
  }
  /// Whether a step can be a companion of `leader`. See companions.hpp.
  static constexpr bool can_accompany(const auto& /*step*/, const auto& /*leader*/,
                                      bool /*has_same_input*/) {
    return false;
  }
  /// Whether a step can be part of a row chain. See row_chains.hpp.
  static constexpr bool can_join_row_chain(const auto& /*step*/) { return false; }
  /// What `tune` may try in place of a step's choice.
  static constexpr variation_list variations_for(const auto& /*step*/) {
    return variation_list("this target has one way to run each step");
  }
  /// The same for the bands of a stage, which has these `rows`. They go on its last step.
  static constexpr variation_list band_variations(index_t /*rows*/, bool /*contracts*/) {
    return {};
  }
  /// What tuning records call the processor that it compiles for.
  static constexpr std::string_view processor_name = "none";
  /// Whether its epilogues read literals from memory, so that steps that differ only in literals
  /// share a kernel. Otherwise a literal is part of the step's type.
  static constexpr bool loads_literals = false;
  /// Whether its tuned cores can read a pad as their padding. See `step_problem::border`.
  static constexpr bool takes_borders = false;
  /// Whether its kernels run in a memory of their own.
  static constexpr bool has_device = false;
  /// The room for one stage's row buffers.
  static constexpr index_t band_bytes = 0;
};

}  // namespace detail

/// `target::cpu`, `target::cuda` or `target::reference`.
template <class T>
concept compile_target = std::is_base_of_v<detail::target_base, std::remove_cvref_t<T>>;

}  // namespace loomtile::inline LOOMTILE_ISA
