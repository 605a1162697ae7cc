// Reads an einsum's equation, and checks it against the operands.
#pragma once

#include <initializer_list>
#include <string_view>

#include "loomtile/ops/calling/checks.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A character for each axis of a tensor. The axes of an ellipsis have digits, counted from its
/// end.
struct axis_labels {
  static constexpr int capacity = 64;  ///< for every letter and digit

  constexpr const char* begin() const { return of; }
  constexpr const char* end() const { return of + count; }
  constexpr void add(char label) { of[count++] = label; }

  /// The first axis with this label, or -1.
  constexpr int find(char label) const {
    for (int axis = 0; axis < count; ++axis) {
      if (of[axis] == label) return axis;
    }
    return -1;
  }
  constexpr bool has(char label) const { return find(label) >= 0; }

  /// Those that pass a test, each once.
  constexpr axis_labels filtered(auto test) const {
    axis_labels result;
    for (const char label : *this) {
      if (test(label) && !result.has(label)) result.add(label);
    }
    return result;
  }
  constexpr axis_labels within(const axis_labels& other) const {
    return filtered([&](char label) { return other.has(label); });
  }
  constexpr axis_labels without(const axis_labels& other) const {
    return filtered([&](char label) { return !other.has(label); });
  }
  /// Its own, and then those that only the other has.
  constexpr axis_labels operator+(const axis_labels& other) const {
    axis_labels result = *this;
    for (const char label : other.without(*this)) result.add(label);
    return result;
  }

  /// A bit for each axis whose label is not among `others`.
  constexpr unsigned axes_outside(const axis_labels& others) const {
    unsigned bits = 0;
    for (int axis = 0; axis < count; ++axis) bits |= others.has(of[axis]) ? 0 : 1U << axis;
    return bits;
  }

  char of[capacity]{};
  int count = 0;
};

template <int Count>
class einsum_equation {
 public:
  constexpr einsum_equation(std::string_view text, std::initializer_list<tensor_type> operands) {
    const std::size_t arrow = position_of("->", text);
    read_terms(text.substr(0, arrow), operands.begin());
    if (why.empty()) check_operands(operands.begin());
    if (!why.empty()) return;
    arrow == std::string_view::npos ? imply_result() : read_result(text.substr(arrow + 2));
    for (int place = 1; why.empty() && place < Count; ++place) {
      if (needed_after(place).count > max_rank)
        why.add(
            {"a product would have over ", max_rank, " axes. Reorder the operands, or merge axes"});
    }
  }

  /// The labels of the operands up to `place` that the result has, or a later operand.
  constexpr axis_labels needed_after(int place) const {
    axis_labels needed = result;
    axis_labels held;
    for (int other = 0; other < Count; ++other) {
      axis_labels& labels = other <= place ? held : needed;
      labels = labels + terms[other];
    }
    return needed.within(held);
  }

  axis_labels terms[Count]{};
  axis_labels result;
  message why;

 private:
  static constexpr bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  }

  /// As `text.find(part)`, which g++ cannot work out while compiling under -fsanitize=undefined.
  static constexpr std::size_t position_of(std::string_view part, std::string_view text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (text.substr(at).starts_with(part)) return at;
    }
    return std::string_view::npos;
  }

  /// An ellipsis stands for `spread` axes.
  constexpr axis_labels read(std::string_view term, int spread) {
    axis_labels labels;
    const std::size_t ellipsis = position_of("...", term);
    for (std::size_t at = 0; at < term.size() && why.empty(); ++at) {
      if (at == ellipsis) {
        while (spread > 0) labels.add(static_cast<char>('0' + --spread));
        at += 2;
      } else if (is_letter(term[at])) {
        labels.add(term[at]);
      } else if (term[at] != ' ') {
        why.add({"`", term, "` may hold only letters and one `...`. Write it as \"ij,jk->ik\""});
      }
      if (labels.count > max_rank)
        why.add({"`", term, "` has over ", max_rank, " axes. Merge some with reshape"});
    }
    return labels;
  }

  constexpr void read_terms(std::string_view text, const tensor_type* operands) {
    int count = 1;
    for (const char c : text) count += c == ',' ? 1 : 0;
    if (count != Count)
      why.add({"the equation names ", count, count == 1 ? " operand" : " operands",
               ", and the call has ", Count, ". Give each its letters, with commas between"});
    for (int place = 0; why.empty() && place < Count; ++place) {
      const std::string_view term = text.substr(0, position_of(",", text));
      text.remove_prefix(term.size() + (place + 1 < Count ? 1 : 0));
      const int rank = operands[place].rank();
      const int spread = rank - read(term, 0).count;
      terms[place] = read(term, spread);
      if (why.empty() && terms[place].count != rank)
        why.add({"`", term, "` does not fit its operand ", operands[place].shape, ". Give it ",
                 rank, rank == 1 ? " letter" : " letters", ", one for each axis"});
      if (spread > spread_) spread_ = spread;
    }
  }

  /// A static 1 broadcasts against another operand.
  constexpr void check_operands(const tensor_type* operands) {
    for (int place = 0; place < Count && check_same_element(why, *operands, operands[place]);
         ++place) {
      for (int other = 0; other <= place; ++other) {
        const tensor_type& a = operands[other];
        const tensor_type& b = operands[place];
        for (int axis = 0; axis < b.rank(); ++axis) {
          const char& label = terms[place].of[axis];
          const int match = terms[other].find(label);
          if (match < 0 || may_equal(a[match], b[axis])) continue;
          if (other != place && (a.broadcasts(match) || b.broadcasts(axis))) continue;
          why.add({"`", is_letter(label) ? std::string_view(&label, 1) : "...", "` is ", a[match],
                   " in ", a.shape, " and ", b[axis], " in ", b.shape, ". Make them equal"});
          return;
        }
      }
    }
    if (why.empty() && Count > 1 && is_narrow_integer(operands->element))
      why.add({"the operands hold ", operands->element, ". Add cast<i32>()"});
  }

  constexpr int uses_of(char label) const {
    int uses = 0;
    for (const axis_labels& term : terms) {
      for (const char own : term) uses += own == label ? 1 : 0;
    }
    return uses;
  }

  /// The ellipsis, and then each letter that appears once, in the order of ASCII.
  constexpr void imply_result() {
    result = read("...", spread_);
    for (char label = 'A'; label <= 'z' && result.count <= max_rank; ++label) {
      if (uses_of(label) == 1) result.add(label);
    }
    if (result.count > max_rank)
      why.add({"the result would have over ", max_rank, " axes. Name fewer after `->`"});
  }

  constexpr void read_result(std::string_view term) {
    result = read(term, spread_);
    for (int axis = 0; why.empty() && axis < result.count; ++axis) {
      const char& label = result.of[axis];
      if (result.find(label) != axis || uses_of(label) == 0)
        why.add({"the result's `", std::string_view(&label, 1),
                 uses_of(label) == 0 ? "` is in no operand. Use only their letters after `->`"
                                     : "` is repeated. Write it once after `->`"});
    }
  }

  int spread_ = 0;  ///< the most axes that an ellipsis stands for
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
