// Convolutions and `linear` as the planner sees them: which tiled cores can obey a step's
// directives, at what cost, and what fuses.
#pragma once

#include "loomtile/cuda/convolution/search.hpp"
#include "loomtile/reference/generic_candidates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// A producer can join a step's blocks unless a directive gives it tiles of its own. One that has a
/// producer of its own is the end of another launch.
constexpr void note_producers(gpu_problem& problem, const gpu_problem& producer) {
  if (!producer.all_float || producer.form != pattern::convolution ||
      producer.demanded.has_any(setting::vector_axis, setting::tile_w) ||
      !producer.demanded.allows(setting::algorithm, core_kind::direct))
    return;
  if (is_depthwise(producer)) {
    problem.producer = {true, producer.window, producer.expanded_from};
  } else if (is_depthwise(problem) && producer.window.is_pointwise() && producer.groups == 1 &&
             !producer.producer.exists && !producer.demanded.has(setting::precision)) {
    problem.expanded_from = static_cast<int>(producer.input.c);
  }
}

/// Tensor cores take 32 channels of 8 bits at a time, so layers with few channels use dp4a instead.
/// The depthwise core has floats alone.
constexpr arithmetic precision_of(const gpu_problem& problem) {
  const settings& asked = problem.demanded;
  if (asked.has(setting::precision)) return static_cast<arithmetic>(asked[setting::precision]);
  if (is_depthwise(problem)) return arithmetic::f32;
  const bool is_planar = asked.is(setting::vector_axis, dim::w);
  if (problem.input_type == dtype::f32)
    return is_planar || problem.input.c / problem.groups < 8 ? arithmetic::f32
                                                             : problem.usual_precision;
  return input_words(problem, arithmetic::int8) >= 6 && !is_planar ? arithmetic::int8
                                                                   : arithmetic::dp4a;
}

/// Refuses a directive that no tile could obey. If there is none, the result's `error` is empty.
constexpr gpu_candidate_list check_demands(const gpu_problem& problem) {
  const settings& asked = problem.demanded;
  const bool is_product = problem.form == pattern::matrix_product;
  const bool tensor_cores = on_tensor_cores(precision_of(problem));
  if (problem.input_type != dtype::f32 && asked.has(setting::precision)) {
    return gpu_candidate_list::refuse(setting::precision,
                                      {"sums of 8 bits are always exact. Drop the directive"});
  }
  if (!asked.allows(setting::algorithm, core_kind::direct)) {
    return gpu_candidate_list::refuse(
        setting::algorithm, {"the CUDA target has no Winograd core. Use algorithm::direct"});
  }
  if (tensor_cores && is_depthwise(problem)) {
    return gpu_candidate_list::refuse(
        setting::precision,
        {"a depthwise convolution has no matrix product for tensor cores. Drop the directive"});
  }
  const bool channels_only = is_product || tensor_cores;
  if (!asked.allows(setting::vector_axis, dim::c) &&
      (channels_only || !asked.is(setting::vector_axis, dim::w))) {
    return gpu_candidate_list::refuse(
        setting::vector_axis,
        {"the tiled cores vectorize only dim::c", channels_only ? " here" : " or dim::w"});
  }
  for (const setting which :
       {setting::tile_h, setting::tile_w, setting::parallel_h, setting::parallel_w}) {
    if (is_product && asked.has(which))
      return gpu_candidate_list::refuse(which, {product_has_two_axes});
  }
  if (const index_t own = asked[setting::thread_tile]; own != 0) {
    if (channels_in(own) % 4 != 0 || (tensor_cores && pixels_in(own) % 2 != 0)) {
      return gpu_candidate_list::refuse(
          setting::thread_tile, {"a thread takes channels in fours",
                                 tensor_cores ? ", and on tensor cores pixels in twos" : ""});
    }
    if (index_t{pixels_in(own)} * channels_in(own) > most_sums) {
      return gpu_candidate_list::refuse(
          setting::thread_tile,
          {"a thread has registers for ", most_sums, " sums at most. Use a smaller tile"});
    }
  }
  if (asked[setting::pipeline_depth] > (is_depthwise(problem) ? 1 : deepest_pipeline)) {
    return is_depthwise(problem)
               ? gpu_candidate_list::refuse(
                     setting::pipeline_depth,
                     {"a depthwise block has only one slice. Drop the directive"})
               : gpu_candidate_list::refuse(setting::pipeline_depth,
                                            {"the depth may be ", deepest_pipeline, " at most"});
  }
  if (is_depthwise(problem) && asked[setting::tile_c] % 4 != 0) {
    return gpu_candidate_list::refuse(
        setting::tile_c, {"a depthwise block takes channels in fours. Use a multiple of 4"});
  }
  return {};
}

/// Says which limit every tile exceeded, and blames the directive that did most to cause that.
constexpr gpu_candidate_list explain_no_tile(const settings& asked, const tile_search& search) {
  setting largest = setting::tile_n;
  for (const setting which : {setting::tile_c, setting::tile_h, setting::tile_w}) {
    if (asked[which] > asked[largest]) largest = which;
  }
  const auto blame = [&](setting first) {
    for (const setting which : {first, largest, setting::thread_tile, setting::pipeline_depth,
                                setting::precision, setting::vector_axis}) {
      if (asked.has(which)) return which;
    }
    return setting::algorithm;
  };
  if (search.fewest_threads > index_t{1} << 30) {
    return gpu_candidate_list::refuse(
        blame(largest),
        {"a block would have over ", most_pixels,
         " pixels, which is past the limits on threads and shared memory. Use a smaller tile"});
  }
  if (search.fewest_threads > most_threads) {
    return gpu_candidate_list::refuse(
        blame(setting::thread_tile),
        {"a block would need ", search.fewest_threads, " threads, and may have ", most_threads,
         ". Use a smaller tile, or a larger thread_tile"});
  }
  return gpu_candidate_list::refuse(
      blame(asked[setting::pipeline_depth] > 2 ? setting::pipeline_depth : largest),
      {"a block would need ", search.least_bytes, " bytes of shared memory, and may have ",
       most_shared_bytes, ". Use a smaller tile or pipeline_depth"});
}

/// Every core reads and writes any layout, at a penalty. That is larger for the reader than for the
/// writer.
constexpr gpu_candidate candidate_from(const gpu_problem& problem, const tile_search& search,
                                       dim lanes) {
  const gpu_choice choice{{.core = core_kind::direct,
                           .vector_axis = static_cast<int>(lanes),
                           .parallel = parallel_axes(problem.demanded)},
                          kernel_class::convolution,
                          false,
                          search.best};
  return {choice, search.cost, image_axes_for(problem.form, problem.rank)[lanes], search.cost / 4,
          search.cost / 50};
}

/// A 1x1 convolution with its depthwise producer, and with that one's producer too if that fits.
/// Each block then expands its halo anew, in f32. That is left out where it would take over twice
/// as long as a launch of its own, as it does for a small image with many channels.
constexpr tile_search search_with_producers(const gpu_problem& problem, arithmetic precision) {
  block_tile kind{.core = block_core::gemm, .precision = precision, .fuses_producer = true};
  const tile_search pair(problem, kind);
  kind.expanded_from = problem.producer.expanded_from;
  if (!pair.found() || kind.expanded_from == 0) return pair;
  const tile_search triple(problem, kind);
  constexpr gpu_rates rates;
  const image_extents image = assumed(problem.input);
  const slide& rows = problem.producer.window.rows;
  const auto expanded = static_cast<double>(image.n * image.c * rows.span(image.h) *
                                            problem.producer.window.columns.span(image.w));
  const double apart =
      2 * rates.launch + pair.cost +
      expanded * (4 * cycles_for_byte + kind.expanded_from * rates.issue / (4 * warp_size)) /
          multiprocessors;
  return triple.found() && rates.launch + triple.cost < 2 * apart ? triple : pair;
}

/// Whether a convolution of floats has too few channels for one multiplication on tensor cores, and
/// is free to take the planar core.
constexpr bool has_few_channels(const gpu_problem& problem) {
  return problem.form == pattern::convolution && problem.input_type == dtype::f32 &&
         problem.input.c / problem.groups < 8 && !problem.demanded.has(setting::vector_axis) &&
         problem.demanded[setting::pipeline_depth] <= 1;
}

/// The best tile for channels-last input, and the best for planar input where that may do better.
constexpr gpu_candidate_list tiled_candidates(const gpu_problem& problem) {
  if (gpu_candidate_list refused = check_demands(problem); !refused.error.empty()) return refused;
  const settings& asked = problem.demanded;
  const arithmetic precision = precision_of(problem);
  const bool depthwise = is_depthwise(problem);
  const int inputs = input_words(problem, precision);
  const bool channels_only = problem.form == pattern::matrix_product || on_tensor_cores(precision);

  gpu_candidate_list candidates;
  if (problem.producer.exists && problem.input_type == dtype::f32 &&
      problem.window.is_pointwise() && problem.groups == 1 &&
      asked.allows(setting::vector_axis, dim::c)) {
    const tile_search with_producer = search_with_producers(problem, precision);
    if (with_producer.found()) {
      candidates.add(candidate_from(problem, with_producer, dim::c));
      return candidates;
    }
  }
  if (on_tensor_cores(precision) && has_few_channels(problem)) {
    const tile_search flat(problem, {.core = block_core::planar, .precision = arithmetic::tf32});
    if (flat.found()) {
      candidates.add(candidate_from(problem, flat, dim::w));
      if (problem.precision_is_wished) {
        const tile_search plain(problem, {.core = block_core::planar});
        if (plain.found() && plain.cost < flat.cost)
          candidates.list[0] = candidate_from(problem, plain, dim::w);
      }
      return candidates;
    }
  }
  gpu_candidate_list refused;
  for (const dim lanes : {dim::c, dim::w}) {
    const bool suits =
        lanes == dim::c ? channels_only || depthwise || inputs >= 4 : !channels_only && inputs < 16;
    if (asked.has(setting::vector_axis) ? !asked.is(setting::vector_axis, lanes) : !suits) continue;
    gpu_problem narrowed = problem;
    narrowed.demanded.set({setting::vector_axis, static_cast<index_t>(lanes)});
    const block_core core = depthwise         ? block_core::depthwise
                            : lanes == dim::c ? block_core::gemm
                                              : block_core::planar;
    const tile_search search(
        narrowed,
        {.core = core, .precision = precision, .has_zeros = problem.has_zeros && !depthwise});
    if (search.found()) {
      candidates.add(candidate_from(problem, search, lanes));
    } else {
      refused = explain_no_tile(asked, search);
    }
  }
  if (candidates.count > 0) return candidates;
  // A window that is too large for any tile runs on the generic core, unless a directive forbids
  // that.
  return asked.has_any(setting::algorithm, setting::tile_w)
             ? refused
             : generic_candidates<gpu_choice>(problem, "");
}

constexpr gpu_candidate_list convolution_candidates(const gpu_problem& problem) {
  if (!problem.in_lanes)
    return generic_candidates<gpu_choice>(problem, "a kernel with no vector form");
  // Floats hold a sum of this many products of bytes exactly.
  constexpr int most_exact_taps = (1 << 24) / (255 * 255);
  if (is_byte(problem.input_type) && is_depthwise(problem) &&
      index_t{problem.window.rows.size} * problem.window.columns.size > most_exact_taps)
    return generic_candidates<gpu_choice>(problem, "so large a depthwise window of 8 bits");
  return tiled_candidates(problem);
}

/// Other channels for a block, other tiles for a thread, and the other core.
constexpr variation_list convolution_variations(const step_problem& problem,
                                                const gpu_choice& choice) {
  variation_list list;
  for (const int channels : {8, 16, 32, 48, 64, 128}) {
    if (channels < assumed(problem.output).c + 16) list.add({set_to(setting::tile_c, channels)});
  }
  for (const int pixels : {2, 4, 8}) {
    for (const int channels : {4, 8})
      list.add({set_to(setting::thread_tile, thread_tile_value(pixels, channels))});
  }
  list.add({set_to(setting::vector_axis, choice.vectorizes(dim::c) ? dim::w : dim::c)});
  return list;
}

/// A block can pool its sums with any window. Where windows overlap, neighbouring blocks both
/// compute the sums at their border, so the pool is fused only if that adds little work.
constexpr stored_because obstacle_to_fusing(const pool_fusion& fusion) {
  const slide& rows = fusion.pool.rows;
  const slide& columns = fusion.pool.columns;
  const auto repeats = [](const slide& axis) {
    const index_t windows = max_of(1, 16 / axis.stride);
    return static_cast<double>(axis.span(windows)) / static_cast<double>(windows * axis.stride);
  };
  const bool fits =
      rows.reach() * columns.reach() <= 256 && (!fusion.gathers || rows.size * columns.size <= 25);
  return fits && (fusion.demanded || repeats(rows) * repeats(columns) < 1.6)
             ? stored_because::it_is_not
             : stored_because::pool_is_too_wide;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
