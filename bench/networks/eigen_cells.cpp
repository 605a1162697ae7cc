// A recurrent cell in fixed-size Eigen: CELL is `gru` or `lstm`, and its sizes are STEPS, INPUTS
// and UNITS. It is written in several ways, which must agree, and the fastest is timed.
#define EIGEN_STACK_ALLOCATION_LIMIT 0
#include <Eigen/Core>
#include <algorithm>
#include <exception>
#include <filesystem>
#include <functional>
#include <iostream>
#include <loomtile/io.hpp>
#include <memory>
#include <stdexcept>
#include <vector>

#include "serving.hpp"

namespace {

namespace lt = loomtile;

constexpr int steps = STEPS;
constexpr int inputs = INPUTS;
constexpr int units = UNITS;

template <int Rows>
using vector = Eigen::Matrix<float, Rows, 1>;
/// Eigen wants a single column in column-major order.
template <int Rows, int Columns, int Order = Eigen::ColMajor>
using matrix =
    Eigen::Matrix<float, Rows, Columns,
                  Columns == 1 ? Eigen::ColMajor : (Rows == 1 ? Eigen::RowMajor : Order)>;

template <int Gate, int Count = 1>
auto gates_of(const auto& sums) {
  return sums.template segment<Count * units>(Gate * units).array();
}

/// A step takes the input's and the state's products, of which the first holds `bias()`.
struct lstm {
  static constexpr int rows = 4 * units;
  vector<2 * rows> b;
  vector<units> h, c;

  vector<rows> bias() const { return b.head<rows>() + b.tail<rows>(); }
  void reset() { h = c = vector<units>::Zero(); }
  void step(const auto& given, const vector<rows>& recurrent) {
    const vector<rows> sums = given + recurrent;
    const vector<3 * units> gates = gates_of<0, 3>(sums).logistic();
    c = gates_of<2>(gates) * c.array() + gates_of<0>(gates) * gates_of<3>(sums).tanh();
    h = gates_of<1>(gates) * c.array().tanh();
  }
};

/// With ONNX's `linear_before_reset`.
struct gru {
  static constexpr int rows = 3 * units;
  vector<2 * rows> b;
  vector<units> h;

  vector<rows> bias() const {
    vector<rows> both = b.head<rows>();
    both.head<2 * units>() += b.segment<2 * units>(rows);
    return both;
  }
  void reset() { h.setZero(); }
  void step(const auto& given, const vector<rows>& recurrent) {
    const vector<2 * units> gates = (gates_of<0, 2>(given) + gates_of<0, 2>(recurrent)).logistic();
    const auto kept = gates_of<1>(gates) * (gates_of<2>(recurrent) + gates_of<5>(b));
    const vector<units> candidate = (gates_of<2>(given) + kept).tanh();
    h = candidate.array() + gates_of<0>(gates) * (h - candidate).array();
  }
};

using cell = CELL;
using sequence = matrix<inputs, steps>;
using states = matrix<units, steps>;

/// A .npy file's elements, which are in row-major order.
template <int Rows, int Columns>
matrix<Rows, Columns> load(const std::filesystem::path& file) {
  const auto data = lt::load_npy<float>(file);
  if (data.size() != lt::index_t{Rows} * Columns)
    throw std::runtime_error(file.string() + " has another size");
  return Eigen::Map<const matrix<Rows, Columns, Eigen::RowMajor>>(data.data());
}

/// The weights lie in `Order`. `Hoists` multiplies all inputs at once, and `IsLazy` leaves out
/// Eigen's kernel for matrices times vectors, in favour of inlined loops.
template <int Order, bool Hoists, bool IsLazy>
class layer {
 public:
  explicit layer(const std::filesystem::path& folder)
      : w_(load<cell::rows, inputs>(folder / "w.npy")),
        r_(load<cell::rows, units>(folder / "r.npy")) {
    cell_.b = load<2 * cell::rows, 1>(folder / "b.npy");
    bias_ = cell_.bias();
  }

  void run(const sequence& x, states& y) {
    if constexpr (Hoists) given_.noalias() = w_ * x;
    cell_.reset();
    for (int t = 0; t < steps; ++t) {
      vector<cell::rows> recurrent;
      recurrent.noalias() = times(r_, cell_.h);
      if constexpr (Hoists) {
        cell_.step(given_.col(t) + bias_, recurrent);
      } else {
        vector<cell::rows> given = bias_;
        given.noalias() += times(w_, x.col(t));
        cell_.step(given, recurrent);
      }
      y.col(t) = cell_.h;
    }
  }

 private:
  static auto times(const auto& weights, const auto& values) {
    if constexpr (IsLazy)
      return weights.lazyProduct(values);
    else
      return weights * values;
  }

  matrix<cell::rows, inputs, Order> w_;
  matrix<cell::rows, units, Order> r_;
  vector<cell::rows> bias_;
  matrix<cell::rows, steps> given_;
  cell cell_;
};

using way = std::function<void()>;

template <int Order, bool Hoists>
void add_ways(std::vector<way>& all, const std::filesystem::path& folder, const sequence& x,
              states& y) {
  const auto add = [&](const auto& net) { all.emplace_back([net, &x, &y] { net->run(x, y); }); };
  add(std::make_shared<layer<Order, Hoists, false>>(folder));
  add(std::make_shared<layer<Order, Hoists, true>>(folder));
}

void require_agreement(const std::vector<way>& all, states& y) {
  all[0]();
  const states first = y;
  for (const way& each : all) {
    y.setZero();
    each();
    if (!y.isApprox(first, 1e-5F)) throw std::runtime_error("Eigen's ways disagree");
  }
}

const way& fastest(const std::vector<way>& all) {
  std::vector<double> least(all.size(), 1);
  for (int round = 0; round < 20; ++round) {
    for (std::size_t i = 0; i < all.size(); ++i)
      least[i] = std::min(least[i], serving::seconds_of(all[i], 5));
  }
  return all[static_cast<std::size_t>(std::ranges::min_element(least) - least.begin())];
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  const std::filesystem::path folder = argv[1];
  const sequence x = load<steps, inputs>(folder / "input_0.npy").transpose();
  states y;
  std::vector<way> all;
  add_ways<Eigen::ColMajor, true>(all, folder, x, y);
  add_ways<Eigen::ColMajor, false>(all, folder, x, y);
  add_ways<Eigen::RowMajor, true>(all, folder, x, y);
  add_ways<Eigen::RowMajor, false>(all, folder, x, y);
  require_agreement(all, y);
  serving::serve(fastest(all), [&] {
    lt::save_npy(folder / "result_0.npy", lt::view(y.data(), lt::extents{steps, units}));
  });
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
