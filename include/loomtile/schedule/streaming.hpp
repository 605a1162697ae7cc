// The schedules that are about a run as a whole, and no node of it.
#pragma once

#include "loomtile/ops/reindexing/parts.hpp"
#include "loomtile/schedule/schedule.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Its directive's value is the axis.
template <class Input, int Axis>
struct stream_entry {
  static constexpr schedule_entry value{{selector::by::stream, Input::id, Input::op::name},
                                        {setting::placement, Axis}};
};

struct flush_entry {
  static constexpr schedule_entry value{{selector::by::flush, 0, {}}, {}};
};

constexpr message flaw_in_stream(const basic_node_info<node_id>& x, known along, int axis) {
  if (x.op->kind != op_kind::input)
    return {instance_label(x).view(), " is no input. Name the input that comes in blocks"};
  if (along.is_dyn) return {"axis", needs_a_number};
  message why;
  if (check_axis(why, axis, *x.type) && !x.type->is_dyn(axis))
    why.add({"axis ", axis, " of ", instance_label(x).view(),
             " must be dyn, since blocks may have any length"});
  return why;
}

}  // namespace detail

/// Makes each run take the next block of the input `x` along an axis, and give the next block of
/// each result. The pipeline keeps what windows and scans need of the blocks before. Inputs that
/// come in step each have one: `streaming(x, axis<2>) + streaming(gain, axis<2>)`.
template <expression X, detail::axis_option Along>
constexpr auto streaming(X /*x*/, Along /*along*/) {
  if constexpr (detail::refused<X>) {
    return empty_schedule;
  } else {
    constexpr index_t written = detail::axis_in(Along{}).value;
    constexpr auto along =
        static_cast<int>(written < 0 && written >= -rank_v<X> ? written + rank_v<X> : written);
    if constexpr (detail::flaw_in_stream(X::root::info, detail::axis_in(Along{}), along).empty()) {
      return detail::schedule_list<detail::stream_entry<typename X::root, along>>{};
    } else {
      detail::refusal<detail::message{
          "streaming: ",
          detail::flaw_in_stream(X::root::info, detail::axis_in(Along{}), along).view()}>::report();
      return empty_schedule;
    }
  }
}

/// Makes the processor take subnormal floats for zero during each run, on each of its threads. Many
/// processors are far slower on them, and a signal that decays ends in them. The caller's mode is
/// restored afterwards.
inline constexpr detail::schedule_list<detail::flush_entry> flush_subnormals{};

}  // namespace loomtile::inline LOOMTILE_ISA
