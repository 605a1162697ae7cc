// Puts a step of the Winograd core together from shared parts. Nothing here has code of its own.
#pragma once

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/contraction/outer_product.hpp"
#include "loomtile/cpu/contraction/rounded_terms.hpp"
#include "loomtile/cpu/direct/converting_reader.hpp"
#include "loomtile/cpu/direct/reader.hpp"
#include "loomtile/cpu/simd/vector.hpp"
#include "loomtile/cpu/tile/split_epilogue.hpp"
#include "loomtile/cpu/winograd/driver.hpp"
#include "loomtile/cpu/winograd/packing.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Step, processor Processor, cpu_choice Choice>
class winograd_parts {
  using V = vector_for<Processor, Choice.lanes>;
  using loop =
      in_parts_if<outer_product<atom<float_atom>, V, float, Choice.tile(), true>, Choice.in_parts>;
  using split = split_epilogue<Step, V, dim::c, Choice.has_short_sums>;

  static constexpr band_reader reader() {
    if constexpr (Choice.rounds) {
      return &converting_reader<
          rounded_terms<atom<float_atom>, vector_for<Processor>>>::read_channels_last;
    } else {
      return &read_channels_last<vector_for<Processor>>;
    }
  }

 public:
  using driver = winograd_driver;
  static constexpr winograd_config config{
      .patch = Choice.patch,
      .tile = Choice.tile(),
      .window = Choice.border.around(Step::core::op::window),
      .border = Choice.border.kind,
      .pool = pool_window<typename Step::pool>,
      .in_parts = Choice.in_parts,
      .rounds = Choice.rounds,
      .band_rows = Choice.band_rows,
      .l2_bytes = Processor.l2_bytes,
      .pack = &pack_winograd_weights<Choice.patch, std::conditional_t<Choice.rounds, bf16, float>>,
      .read = reader(),
      .write_border = border_writer_for(Choice.border.kind),
      .copy_input = matrix_copy_of<float>,
      .transform_input = &transform_input<V, Choice.patch>,
      .multiply = &micro_kernel<loop, plain_epilogue<V, dim::c>>,
      .transform_output = &transform_output<V, Choice.patch, typename split::inlined>,
      .epilogue = split::description};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
