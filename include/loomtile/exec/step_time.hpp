// Estimates the time that a thread takes for a part of a step.
#pragma once

#include "loomtile/exec/stage.hpp"
#include "loomtile/plan/work.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The shares of a step's output that a task computes, each from 0 to 1.
struct step_part {
  double items = 1;
  double pixels = 1;  ///< of each item
  double channels = 1;
};

/// The unit is one multiply-add of floats, at the speed of a tuned core. The planner's costs would
/// not do, since they are for guessed extents, and do not say what every task must repeat.
class step_time {
 public:
  step_time() = default;
  LOOMTILE_COMPACT step_time(const stage& work, int number) {
    const step_links& links = work.code.links[number];
    const tensor_ref& output = work.tensors[links.output];
    pixels_ = real(element_count(output.shape)) / real(max_of(work.output_of(number).c, 1));
    outputs_ = write * real(element_count(output.shape));
    if (links.core < 0) return;

    const node_work core = work_of(work.code.graph, links.core, extents_in{work.tensors});
    has_weights_ = core.weights > 0;
    double terms = real(core.terms);
    inputs_ = read * real(core.inputs);
    if (core.is_contraction) {
      const index_t weight_size = size_of(work.code.graph[links.operands[1]].type->element);
      weights_ = fetch * real(core.weights) * real(weight_size);
      weights_have_items_ = !core.is_layer;
      reads_all_channels_ = !is_per_channel(work, links);
      if (weight_size == 1) terms /= 2;
    }
    // Winograd multiplies less, but transforms its inputs and outputs, and has larger weights.
    if (const staged_step& step = work.code.steps[number]; step.patch_outputs > 0) {
      const window_spec& window = links.op->window;
      const double growth = real(step.patch_products) / (window.rows.size * window.columns.size);
      terms = terms * growth / step.patch_outputs + transform;
      inputs_ += transform * real(core.inputs);
      weights_ *= growth;
    }
    outputs_ = (write + terms) * real(core.results);
  }

  /// Cut by channels, every task of a layer reads all its input. Cut in any other way, every
  /// task reads all the weights.
  double of(const step_part& part) const {
    const double input_channels = reads_all_channels_ ? 1 : part.channels;
    const double for_each_pixel = outputs_ * part.channels + inputs_ * input_channels +
                                  (part.channels < 1 ? seam * pixels_ : 0);
    return for_each_pixel * part.items * part.pixels +
           weights_ * part.channels * (weights_have_items_ ? part.items : 1);
  }

  bool has_weights() const { return has_weights_; }

 private:
  static constexpr double write = 8;  ///< an element
  static constexpr double read = 4;
  static constexpr double transform = 16;
  static constexpr double fetch = 1.5;  ///< a byte of weights, which seldom stay in a core's cache
  /// For each pixel that is cut between channels, since its cache lines then go to and fro.
  static constexpr double seam = 512;

  static double real(index_t value) { return static_cast<double>(value); }

  static bool is_per_channel(const stage& work, const step_links& links) {
    return links.op->form == pattern::convolution &&
           work.tensors[links.operands[1]].shape[1] == 1 &&
           work.tensors[links.operands[0]].shape[1] > 1;
  }

  double pixels_ = 0;
  double outputs_ = 0;  ///< this and the next two: the times for all of them
  double inputs_ = 0;
  double weights_ = 0;
  bool reads_all_channels_ = false;  ///< whichever of them it computes
  bool has_weights_ = false;
  bool weights_have_items_ = false;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
