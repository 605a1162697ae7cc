// What a user is told of an operator that a stream cannot run.
#pragma once

#include <cstdint>

#include "loomtile/expr/graph_view.hpp"
#include "loomtile/plan/stream/timeline.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

enum class stream_fault : std::uint8_t {
  none,
  looks_along,
  out_of_step,
  too_long,
  too_short,  ///< from here to `padding_varies`, the cure is another padding
  has_trail,
  crops_start,
  padding_varies,
  padding_is_unknown,
  padding_before_scan,
  state_in_branch,
  result_is_not_streamed
};

/// An operator by the name that users know.
constexpr message name_in_stream(const graph_node& node) {
  const bool on_row = node.type->rank() == 4 && node.type->broadcasts(2);
  std::string_view name = node.op->is("interleave_phases") ? "conv_transpose2d" : node.op->name;
  const bool is_1d = on_row && node.op->is_built_in && name.ends_with("2d");
  if (is_1d) name.remove_suffix(2);
  message text{name, is_1d ? "1d" : ""};
  return node.tag.empty() ? text : text.add({" `", node.tag, "`"});
}

/// `time` is the timeline of the tensor in which the fault showed.
constexpr message reason_for(stream_fault fault, const op_info& op, const timeline& time) {
  const slide& window = time.axis == 2 ? op.window.rows : op.window.columns;
  const index_t needed = window.reach() - window.stride;
  switch (fault) {
    case stream_fault::looks_along:
      return {
          "looks along the streamed axis, and is no causal window or forward scan",
          op.kind == op_kind::reducing && !op.contracts && !has_weights(op.form)
              ? ". So does any softmax or norm along that axis, which is made of such reductions"
              : ""};
    case stream_fault::out_of_step:
      return {
          "has operands that are not in step along the streamed axis. Each must have the same "
          "strides and padding behind it, and each input with that axis needs a streaming(...) "
          "of its own"};
    case stream_fault::too_short:
      if (op.kind != op_kind::windowed)
        return {
            "is not causal: it gives fewer elements than a block has, so it would need later "
            "ones. Pad its operand before the signal, or crop less"};
      return {"is not causal: its windows reach past the block. Along the streamed axis it needs ",
              needed, " of padding before and none after, as in padding<", needed, ", 0>"};
    case stream_fault::too_long:
      return {"has more padding before the signal than is used up, so the result would be ",
              time.lead, " longer than its blocks"};
    case stream_fault::has_trail:
      return {"is not causal: it gives elements past the end of the signal. ",
              op.is("interleave_phases")
                  ? "Crop them with padding<0, After>, for an After of its window less its stride"
                  : "Give it no padding after, as in padding<Before, 0>"};
    case stream_fault::crops_start:
      return {"is not causal: it crops the start of its result. Give it padding<0, After>"};
    case stream_fault::padding_varies:
      return {"is not causal with same_upper, same_lower or ceil_mode. Give it padding<Before, 0>"};
    case stream_fault::padding_is_unknown:
      return {"does not pad with a constant, which is what a stream starts with. ",
              op.skips_padding ? "Add count_padding"
              : op.arity > 1   ? "Make the value that it pads with a param"
                               : "Drop the border"};
    case stream_fault::padding_before_scan:
      return {
          "is given padding from before the signal, which only a window or a slice can use up. "
          "Pad after the scan"};
    case stream_fault::state_in_branch:
      return {
          "has a state, and would miss the blocks in which its branch of an if_else is not "
          "taken. Choose with `where`"};
    default:
      return {"is a result, and does not depend on a streamed input"};
  }
}

constexpr message refusal_of(const graph_node& node, stream_fault fault, const timeline& time) {
  const message name = name_in_stream(node);
  const message reason = reason_for(fault, *node.op, time);
  const bool advises_padding =
      fault >= stream_fault::too_short && fault <= stream_fault::padding_varies;
  message text{"streaming: ", name.view(), " ", reason.view()};
  if (node.type->rank() == 4 && !node.type->broadcasts(2) && advises_padding)
    text.add({". On an image, those are two of the four in padding<Top, Left, Bottom, Right>"});
  return text;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
