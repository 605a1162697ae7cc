// Puts a step of the Winograd core together from shared parts. Nothing here has code of its own.
#pragma once

#include <type_traits>

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/contraction/rounded_terms.hpp"
#include "loomtile/cpu/direct/byte_terms.hpp"
#include "loomtile/cpu/direct/converting_reader.hpp"
#include "loomtile/cpu/direct/reader.hpp"
#include "loomtile/cpu/simd/vector.hpp"
#include "loomtile/cpu/tile/split_epilogue.hpp"
#include "loomtile/cpu/winograd/driver.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Step, processor Processor, cpu_choice Choice>
class winograd_parts {
  using V = vector_for<Processor, Choice.lanes>;
  using X = typename Step::core::template element_at<0>;
  static constexpr bool reads_bytes = std::is_integral_v<X>;
  using instruction = atom<reads_bytes ? pairs_atom : float_atom>;
  using stored = typename instruction::template input<X>;
  using sums = typename V::template register_of<typename instruction::sum>;
  // The loop over a patch's rows is short, so any epilogue is inlined in it. Sums of bytes are
  // scaled up, and so have no room for a bias.
  using split = split_epilogue<Step, sums, dim::c, true, true, !reads_bytes>;
  static constexpr winograd_patch patch{Step::core::op::window, Choice.patch};
  static constexpr winograd_axis rows = patch.rows;
  static constexpr winograd_axis columns = patch.columns;

  /// The first and the last part along each axis are all the kinds that there are.
  template <int Down, int Across>
  static constexpr input_transform transform_for = &transform_input<
      typename vector_for<Processor, Choice.input_lanes>::template register_of<stored>,
      rows.points_in(Down), columns.points_in(Across)>;

  static constexpr band_reader reader() {
    if constexpr (reads_bytes) {
      using words = typename vector_for<Processor>::template register_of<i32>;
      return &converting_reader<term_packer<words, X, stored, 2>>::read_channels_last;
    } else if constexpr (Choice.rounds) {
      return &converting_reader<
          rounded_terms<atom<float_atom>, vector_for<Processor>>>::read_channels_last;
    } else {
      return &read_channels_last<vector_for<Processor>>;
    }
  }

 public:
  using driver = winograd_driver;
  static constexpr winograd_config config{
      .patch = patch,
      .tile = Choice.tile(),
      .input_lanes = Choice.input_lanes,
      .window = undilated(Choice.border.around(Step::core::op::window)),
      .border = Choice.border.kind,
      .pool = pool_window<typename Step::pool>,
      .in_parts = Choice.in_parts,
      .converts = reads_bytes || Choice.rounds,
      .depth = instruction::info.depth,
      .band_rows = Choice.band_rows,
      .l2_bytes = Processor.l2_bytes,
      .pack = &pack_winograd_weights<X, typename Step::core::template element_at<1>>,
      .read = reader(),
      .write_border = border_writer_for(Choice.border.kind),
      .copy_input = matrix_copy_of<float>,
      .transform_input = {{transform_for<0, 0>, transform_for<0, columns.parts - 1>},
                          {transform_for<rows.parts - 1, 0>,
                           transform_for<rows.parts - 1, columns.parts - 1>}},
      .kernel_of_height =
          &point_kernel_of_height<V, Choice.mr, Choice.nr, Choice.in_parts, instruction>,
      .transform_output = &transform_output<sums, rows.patch, rows.points, columns.patch,
                                            columns.points, typename split::inlined>,
      .epilogue = split::description};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
