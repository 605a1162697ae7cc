// A back end on Eigen's matrix product, which walks the function that it is given.
#include <Eigen/Core>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "../classifier.hpp"
#include "../support.hpp"

namespace lt = loomtile;

namespace {

class eigen_program {
 public:
  explicit eigen_program(auto function, const auto&... params) {
    (take(params), ...);
    lt::for_each_operator(function, [&](auto result, auto op, auto... operands) {
      steps_.emplace_back([=](values& all) {
        all[lt::id_of(result)] = compute(op, all.at(lt::id_of(operands))...);
      });
    });
  }

  /// Inputs are read-only, and results writable.
  void run(const auto&... bindings) {
    (take(bindings), ...);
    for (const auto& step : steps_) step(values_);
    (give(bindings), ...);
  }

 private:
  using values = std::map<std::uint64_t, Eigen::MatrixXf>;

  static Eigen::MatrixXf compute(lt::is<lt::op::linear> auto /*op*/, const Eigen::MatrixXf& x,
                                 const Eigen::MatrixXf& w) {
    return x * w.transpose();
  }
  static Eigen::MatrixXf compute(lt::is<lt::op::bias_add> auto /*op*/, const Eigen::MatrixXf& x,
                                 const Eigen::MatrixXf& b) {
    return x.rowwise() + b.row(0);
  }

  /// Visits a matrix's elements, or a vector's as one row. Views may have any strides.
  static void for_each_element(auto view, auto visit) {
    const bool is_row = view.rank() == 1;
    for (lt::index_t row = 0; row < (is_row ? 1 : view.extent(0)); ++row) {
      for (lt::index_t column = 0; column < view.extent(view.rank() - 1); ++column)
        visit(row, column, is_row ? view(column) : view(row, column));
    }
  }

  template <class Binding>
  void take(const Binding& binding) {
    if constexpr (!Binding::writable) {
      const auto view = lt::view_of(binding);
      Eigen::MatrixXf& held = values_[lt::id_of(binding)];
      held.resize(view.rank() == 1 ? 1 : view.extent(0), view.extent(view.rank() - 1));
      for_each_element(view,
                       [&](auto row, auto column, float value) { held(row, column) = value; });
    }
  }

  template <class Binding>
  void give(const Binding& binding) const {
    if constexpr (Binding::writable) {
      const Eigen::MatrixXf& held = values_.at(lt::id_of(binding));
      for_each_element(lt::view_of(binding),
                       [&](auto row, auto column, float& value) { value = held(row, column); });
    }
  }

  values values_;
  std::vector<std::function<void(values&)>> steps_;
};

struct eigen {
  static constexpr std::string_view name = "eigen";

  static constexpr bool supports(lt::is<lt::op::linear> auto /*op*/, auto x, auto /*w*/) {
    return lt::rank_v<decltype(x)> == 2;
  }
  static constexpr bool supports(lt::is<lt::op::bias_add> auto op, auto x, auto /*b*/) {
    return lt::rank_v<decltype(x)> == 2 && decltype(op)::vector_axis == 1 &&
           std::same_as<lt::element_t<decltype(x)>, float>;
  }

  eigen_program prepare(auto function, const auto&... params) const {
    return eigen_program(function, params...);
  }
};

constexpr auto split = lt::partition(example::classifier, lt::offload<eigen>());

}  // namespace

int main(int argc, char** argv) {
  example::draw_if_asked(argc, argv, lt::to_dot(split, lt::target::cpu));
  example::show("before", lt::to_string(example::classifier));
  example::show("after", lt::to_string(split));

  const lt::tensor<float> pixels = example::made_up("image", {1, 3, 32, 32});
  auto original =
      lt::compile(example::classifier, lt::target::reference, example::made_up_params{});
  auto net = lt::compile(split, lt::target::cpu, example::made_up_params{});
  example::require_close("The partition", net(example::image = pixels),
                         original(example::image = pixels));
}
