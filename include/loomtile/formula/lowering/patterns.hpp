// Finds the nodes of a formula that say what a built-in operator does. It goes by their indices,
// and takes axes and factors in any order.
#pragma once

#include "loomtile/expr/number.hpp"
#include "loomtile/formula/derived.hpp"
#include "loomtile/ops/calling/options.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A formula whose static extents are settled, with the types of its operands.
struct typed_formula : formula_view {
  constexpr index_t extent(int variable) const { return variables[variable].extent; }
  constexpr index_t length(int read, int axis) const { return types[nodes[read].number][axis]; }

  /// Whether the variables have at least `least` values between them, or may have.
  constexpr bool have_values(variable_set set, index_t least) const {
    index_t count = 1;
    for (; set != 0; set &= set - 1) {
      const index_t own = extent(std::countr_zero(set));
      count = capped_product(count, own == dyn ? least : own);
    }
    return count >= least;
  }

  /// Whether an axis of a read has just a variable, which goes through all of it.
  constexpr bool is_whole(int read, int axis) const {
    const formula_node& index = argument(read, axis);
    if (index.kind != node_kind::variable) return false;
    const auto variable = static_cast<int>(index.number);
    return length(read, axis) == extent(variable) &&
           (extent(variable) != dyn || always_stands_alone(*this, variable));
  }

  /// Whether a node reads all of a tensor once, so that it is that tensor with its axes in some
  /// order.
  constexpr bool is_aligned(int node) const {
    bool is = nodes[node].kind == node_kind::read &&
              std::popcount(nodes[node].variables) == nodes[node].arity;
    for (int axis = 0; is && axis < nodes[node].arity; ++axis) is = is_whole(node, axis);
    return is;
  }

  /// Calls `visit(node)` for a node and each one under it, until that returns false.
  constexpr bool all_under(int node, auto visit) const {
    bool is_needed[most_nodes]{};
    is_needed[node] = true;
    for (; node >= 0; --node) {
      if (!is_needed[node]) continue;
      if (!visit(node)) return false;
      for (const int part : nodes[node]) is_needed[part] = true;
    }
    return true;
  }

  /// Whether a node is element-wise operators on whole tensors.
  constexpr bool is_elementwise(int node) const {
    return all_under(node, [&](int part) {
      const node_kind kind = nodes[part].kind;
      return kind == node_kind::read ? is_aligned(part)
                                     : kind != node_kind::coordinate && kind != node_kind::reduce;
    });
  }

  /// The variables of a node, in the order in which some tensor under it has them all, if one does.
  constexpr variable_list axes_of(variable_set set, int node) const {
    variable_list axes = list_of(set);
    all_under(node, [&](int part) {
      if (!is_aligned(part) || (nodes[part].variables & set) != set) return true;
      axes = {};
      for (const int index : nodes[part]) {
        if ((nodes[index].variables & set) != 0) axes.add(static_cast<int>(nodes[index].number));
      }
      return false;
    });
    return axes;
  }

  /// A formula with more nodes than this is run as it is written.
  static constexpr int most_nodes = 512;

  const tensor_type* types = nullptr;
};

/// A reduction of whole axes, of element-wise operators on a tensor that has all the variables.
constexpr bool is_plain_reduction(const typed_formula& formula, int node) {
  if (formula[node].kind != node_kind::reduce) return false;
  const int body = formula[node].arguments[0];
  const variable_set all =
      formula[node].variables | formula.variables_of_loop(formula[node].number);
  return formula.is_elementwise(body) && !formula.all_under(body, [&](int part) {
    return formula[part].kind != node_kind::read || formula[part].variables != all;
  });
}

/// The two factors of a sum of products, of floats or of bytes.
struct summed_factors {
  constexpr summed_factors(const typed_formula& formula, int node) {
    if (formula[node].kind != node_kind::reduce || formula[node].how != reduces_by::sum ||
        !applies(formula.argument(node, 0), "multiply"))
      return;
    summed = formula.variables_of_loop(formula[node].number);
    are_bytes = true;
    for (int place = 0; place < 2; ++place) {
      of[place] = formula.argument(node, 0).arguments[place];
      are_bytes = are_bytes && applies(formula[of[place]], "cast") &&
                  is_byte(formula.argument(of[place], 0).type);
    }
    // The built-in operators refuse a sum of bytes that could overflow.
    are_bytes =
        are_bytes && formula[node].type == dtype::i32 && !formula.have_values(summed, 1 << 15);
    for (int& factor : of) factor = are_bytes ? formula[factor].arguments[0] : factor;
    is_found = (are_bytes || formula[node].type == dtype::f32) && formula.have_values(summed, 1) &&
               (formula[of[0]].variables & formula[of[1]].variables & summed) == summed;
  }

  bool is_found = false;
  bool are_bytes = false;
  int of[2]{};
  variable_set summed = 0;
};

/// A matrix product, or a stack of them. Its factors need not be whole tensors yet.
struct product_match : summed_factors {
  constexpr product_match(const typed_formula& formula, int node) : summed_factors(formula, node) {
    constexpr index_t worth_tiles = 8;
    if (!is_found) return;
    const variable_set sets[] = {formula[of[0]].variables, formula[of[1]].variables};
    const bool has_sides = formula.have_values(sets[0] & ~sets[1], worth_tiles) &&
                           formula.have_values(sets[1] & ~sets[0], worth_tiles);
    const bool are_aligned = formula.is_aligned(of[0]) && formula.is_aligned(of[1]);
    is_found = std::popcount(sets[0]) <= max_rank && std::popcount(sets[1]) <= max_rank &&
               (has_sides ||
                (are_aligned && sets[0] != sets[1] && formula.have_values(summed, worth_tiles)));
    if (!are_bytes) return;
    // Only `linear` takes bytes, with a static matrix second.
    const auto is_weights = [&](int place) {
      return std::popcount(sets[place]) == 2 && (sets[0] & sets[1]) == summed &&
             std::popcount(summed) == 1 && formula.have_values(sets[place], 1) &&
             !formula.have_values(sets[place], max_elements);
    };
    if (!is_weights(1)) std::swap(of[0], of[1]);
    is_found = is_found && (is_weights(0) || is_weights(1));
  }
};

/// A convolution or a pool. Its *roles* are N, C, H and W.
class window_match {
 public:
  static constexpr int roles = 4;

  constexpr window_match(const typed_formula& formula, int node) {
    const summed_factors factors(formula, node);
    for (int place = 0; factors.is_found && place < 2; ++place) {
      if (formula.is_aligned(factors.of[1 - place]) &&
          match(formula, factors.of[place], factors.of[1 - place], factors.summed))
        return;
    }
    is_mean = takes_mean(formula, node);
    const formula_node& reduction = is_mean ? formula.argument(node, 0) : formula[node];
    const bool takes_largest = reduction.kind == node_kind::reduce &&
                               reduction.how == reduces_by::max &&
                               (reduction.type == dtype::f32 || is_narrow_integer(reduction.type));
    if (is_mean || takes_largest)
      match(formula, reduction.arguments[0], -1, formula.variables_of_loop(reduction.number));
  }

  struct image_axis {
    int axis = -1;     ///< of the image; -1 where it has none
    int result = -1;   ///< the variable of the result that moves along it
    int reduced = -1;  ///< the one that goes through the window, or through the input channels
    slide window{};
    index_t offset = 0;
  };

  bool is_found = false;
  bool is_mean = false;
  int image = -1;
  int weights = -1;  ///< -1 for a pool
  int groups = 1;
  image_axis of[roles]{};

 private:
  /// A sum of floats, over its count or times the inverse of that.
  static constexpr bool takes_mean(const typed_formula& formula, int node) {
    const bool divides = applies(formula[node], "divide");
    if (formula[node].type != dtype::f32 || (!divides && !applies(formula[node], "multiply")))
      return false;
    const formula_node& sum = formula.argument(node, 0);
    const formula_node& factor = formula.argument(node, 1);
    if (sum.kind != node_kind::reduce || sum.how != reduces_by::sum ||
        factor.kind != node_kind::literal)
      return false;
    index_t count = 1;
    for (const int variable : list_of(formula.variables_of_loop(sum.number)))
      count = capped_product(count, max_of(formula.extent(variable), 0));
    message text{", "};
    describe_number(
        text, divides || count == 0 ? static_cast<float>(count) : 1 / static_cast<float>(count));
    return factor.op->options == text.view();
  }

  constexpr bool match(const typed_formula& formula, int read, int filters, variable_set reduced) {
    for (image_axis& role : of) role = {};
    image = read, weights = filters, groups = 1;
    const variable_set of_filters = filters < 0 ? reduced : formula[filters].variables;
    const variable_set outputs = of_filters & ~reduced;
    if (formula[read].kind != node_kind::read || std::popcount(outputs) > 1 ||
        (formula[read].variables & reduced) != reduced || !formula.have_values(of_filters, 1) ||
        formula.have_values(of_filters, index_t{1} << 31))
      return false;
    if (outputs != 0) of[1].result = std::countr_zero(outputs);

    image_axis others[max_rank]{};
    int count = 0;
    variable_set seen = 0;
    for (int axis = 0; axis < formula[read].arity; ++axis) {
      const formula_node& index = formula.argument(read, axis);
      if (!index.is_index() || index.variables == 0 || (index.variables & seen) != 0) return false;
      seen |= index.variables;
      const bool is_channel = (index.variables & ~of_filters) == 0;
      if (is_channel ? !take_channels(formula, axis, reduced)
                     : !slides(formula, axis, reduced, others[count++]))
        return false;
    }
    return is_found = deal_out(formula, others, count);
  }

  /// The index is `c`, `o`, or with groups `o / m * k + c`.
  constexpr bool take_channels(const typed_formula& formula, int axis, variable_set reduced) {
    const int index = formula[image].arguments[axis];
    const variable_set inputs = formula[index].variables & reduced;
    if (weights < 0 || of[1].axis >= 0 || std::popcount(inputs) > 1) return false;
    of[1].axis = axis;
    index_t each = 1;
    if (inputs != 0) {
      of[1].reduced = std::countr_zero(inputs);
      each = formula.extent(of[1].reduced);
      if (repetition_of(formula, index, of[1].reduced) != repetition{1, 1}) return false;
    }
    variable_ranges box;
    if (formula[index].variables != inputs) {
      const auto [period, advance] = repetition_of(formula, index, of[1].result);
      if (advance != each || formula.extent(of[1].result) % period != 0) return false;
      groups = static_cast<int>(formula.extent(of[1].result) / period);
      box[of[1].result].high = period - 1;
    }
    return range_of(formula, index, box) == index_range{} &&
           formula.length(image, axis) == groups * each;
  }

  /// The index is `stride * i + dilation * r + offset`.
  constexpr bool slides(const typed_formula& formula, int axis, variable_set reduced,
                        image_axis& found) const {
    const int index = formula[image].arguments[axis];
    const variable_set taps = formula[index].variables & reduced;
    const variable_set moving = formula[index].variables & ~reduced;
    if (std::popcount(taps) > 1 || std::popcount(moving) > 1) return false;
    found = {axis,
             std::countr_zero(moving),
             taps == 0 ? -1 : std::countr_zero(taps),
             {},
             offset_of(formula, index)};
    const repetition stride = repetition_of(formula, index, found.result);
    const repetition dilation =
        taps == 0 ? repetition{1, 1} : repetition_of(formula, index, found.reduced);
    found.window = {taps == 0 ? 1 : static_cast<int>(formula.extent(found.reduced)),
                    static_cast<int>(stride.advance), static_cast<int>(dilation.advance)};
    return stride.period == 1 && dilation.period == 1 && stride.advance > 0 &&
           dilation.advance > 0 &&
           (formula.extent(found.result) == dyn) == (formula.length(image, axis) == dyn) &&
           formula.extent(found.result) != 0 && formula.length(image, axis) < to_end;
  }

  /// Windows become rows and columns. So does the plain axis after a lone window, and the last ones
  /// if they follow the channels or no other role is left for them. A pool's channels are the last
  /// of the others. The batch must come before the windows, or their rows would be strided.
  constexpr bool deal_out(const typed_formula& formula, const image_axis* others, int count) {
    const auto is_plain = [&](const image_axis& own) {
      return own.reduced < 0 && formula.argument(image, own.axis).kind == node_kind::variable &&
             formula.length(image, own.axis) == formula.extent(own.result);
    };
    int plain = 0;
    int first_window = count;
    for (int i = count - 1; i >= 0; --i) {
      plain += is_plain(others[i]) ? 1 : 0;
      first_window = is_plain(others[i]) ? first_window : i;
    }
    const int windows = count - plain;
    int spare = 2 - windows;
    int next = 3;
    for (int i = count - 1; spare >= 0 && i >= 0; --i) {
      const image_axis& own = others[i];
      const bool follows_channels = of[1].axis >= 0 && weights >= 0 && own.axis > of[1].axis;
      const bool has_no_role = i < first_window && plain > (weights < 0 ? 2 : 1);
      if (!is_plain(own)) {
        of[next--] = own;
      } else if (spare > 0 && (i == first_window + 1 || follows_channels || has_no_role)) {
        of[next--] = own, --spare, --plain;
      } else if (weights < 0 && of[1].axis < 0 && formula.extent(own.result) != dyn) {
        of[1] = own;
      } else if (of[0].axis < 0 && i < first_window &&
                 (next < 3 || weights < 0 || of[1].axis >= 0)) {
        of[0] = own;
      } else {
        return false;
      }
    }
    // With no window it is a matrix product, unless it has an image's planes.
    return spare >= 0 && (windows > 0 || (next == 1 && of[1].result >= 0 && of[1].reduced >= 0));
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
