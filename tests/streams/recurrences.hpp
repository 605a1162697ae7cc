// Scans that tests of several targets run.
#pragma once

#include "loomtile/loomtile.hpp"

namespace streams_test {

namespace lt = loomtile;

template <int Gates, int Inputs, int Units>
struct weights_of {
  static constexpr auto w = lt::param<"w", float, Gates * Units, Inputs>;
  static constexpr auto r = lt::param<"r", float, Gates * Units, Units>;
  static constexpr auto b = lt::param<"b", float, 2 * Gates * Units>;
};

inline constexpr auto gru = [](auto... arguments) { return lt::gru(arguments...); };
inline constexpr auto lstm = [](auto... arguments) { return lt::lstm(arguments...); };

/// It rises by half of the gap, and falls by an eighth.
constexpr auto envelope_of(lt::expression auto signal) {
  const auto step = [](auto x, auto level) {
    return level + lt::where(x > level, lt::lit<0.5F>, lt::lit<0.125F>) * (x - level);
  };
  return lt::scan(signal, step, lt::lit<0>, lt::axis<-1>);
}

/// For steps, items and 3 features. Where the first feature is negative, the state stays.
constexpr auto masked_rnn_of(lt::expression auto steps) {
  using layer = weights_of<1, 3, 19>;
  const auto step = [](auto x, auto h) {
    const auto gate = lt::sigmoid(lt::linear(h, lt::param<"gate", float, 1, 19>));
    const auto fresh = lt::tanh(lt::linear(x, layer::w) + lt::matmul(h * gate, layer::r));
    return lt::where((x | lt::slice(lt::axis<2>, lt::range<0, 1>)) < lt::lit<0>, h, fresh);
  };
  return steps | lt::scan(step, lt::param<"h0", float, 1, 19>);
}

}  // namespace streams_test
