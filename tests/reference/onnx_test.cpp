// ONNX's own test vectors, on the reference, and for convolutions and pools on the CPU target too.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "loomtile/io.hpp"
#include "loomtile/loomtile.hpp"
#include "support/any_pipeline.hpp"
#include "support/compare.hpp"
#include "support/shared_data.hpp"

namespace reference_test::onnx_test {
namespace {

namespace fs = std::filesystem;
namespace lt = loomtile;

using lt::avg_pool2d, lt::conv2d, lt::max_pool2d;
using lt::axis, lt::dyn, lt::padding, lt::stride, lt::window;

/// The suite's own. Some of its outputs are written to four digits.
constexpr support::tolerance onnx_tolerance{.absolute = 1e-7, .of_each = 1e-3};

fs::path suite() { return support::shared_data().value_or("") / "onnx-conformance"; }

/// A case's folder, where each leaf's data is in the file of its name.
struct case_files {
  bool contains(std::string_view name) const { return fs::exists(path_of(name)); }

  template <class T>
  lt::tensor<T> read(std::string_view name, const lt::extents& /*shape*/ = {}) const {
    return lt::load_npy<T>(path_of(name));
  }

  fs::path path_of(std::string_view name) const { return folder / (std::string(name) + ".npy"); }

  fs::path folder;
};

void check_output(support::any_pipeline& net, const case_files& files, const std::string& target) {
  INFO(files.folder.filename().string(), " on ", target);
  std::vector<support::placed_tensor> inputs;
  for (const lt::detail::graph_node& input : net.input_nodes()) {
    const lt::tensor<double> values = files.read<double>(input.op->name);
    inputs.push_back(support::placed_input(input.type->element, values));
  }
  const bool rounds = net.result_type(0) == lt::detail::dtype::f32;
  support::check_close(net(inputs)[0].values(), files.read<double>("output_0"),
                       rounds ? onnx_tolerance : support::exact);
}

/// Runs cases, and then proves that they were all that the suite has of their kind.
template <auto... Targets>
class checklist {
 public:
  void check(std::initializer_list<const char*> names, auto y) {
    for (const char* name : names) {
      const case_files files{suite() / name};
      (check_output(*support::compile_any(y, Targets, lt::empty_schedule, files), files,
                    Targets.describe()),
       ...);
      done_.insert(name);
    }
  }

  /// `rank` is that of the first input, or 0 for any.
  void check_complete(const std::set<std::string>& operators, int rank = 0) const {
    std::size_t listed = 0;
    for (const support::tsv_row& row : support::read_tsv(suite() / "cases.tsv")) {
      const std::string input = support::split(row.at("inputs"), ';')[0];
      if (!operators.contains(row.at("op"))) continue;
      if (rank != 0 && std::count(input.begin(), input.end(), ',') != rank - 1) continue;
      CHECK_MESSAGE(done_.contains(row.at("case")), row.at("case"), " is left out");
      ++listed;
    }
    CHECK(listed == done_.size());
  }

 private:
  std::set<std::string> done_;
};

using on_reference = checklist<lt::target::reference>;
#if defined(__SANITIZE_ADDRESS__)
// So many tuned kernels take minutes to build with sanitizers, which tests/cpu puts to better use.
using on_both = on_reference;
#else
using on_both = checklist<lt::target::reference, lt::target::cpu>;
#endif

template <lt::index_t... Extents>
constexpr auto x = lt::input<"input_0", float, Extents...>;
template <lt::index_t... Extents>
constexpr auto other = lt::input<"input_1", float, Extents...>;
template <int... Extents>
constexpr auto w = lt::param<"init_1", float, Extents...>;
template <int Channels>
constexpr auto plus_bias = lt::bias_add(lt::param<"init_2", float, Channels>);

TEST_CASE("ONNX's 2-D convolutions" * support::needs_shared_data()) {
  on_both cases;
  constexpr auto filter = other<1, 1, 3, 3>;
  cases.check({"basic_conv_with_padding"}, x<1, 1, 5, 5> | conv2d(filter, padding<1>));
  cases.check({"basic_conv_without_padding"}, x<1, 1, 5, 5> | conv2d(filter));
  cases.check({"conv_with_autopad_same"},
              x<1, 1, 5, 5> | conv2d(filter, lt::same_lower, stride<2>));
  cases.check({"conv_with_strides_and_asymmetric_padding"},
              x<1, 1, 7, 5> | conv2d(filter, padding<1, 0, 1, 0>, stride<2>));
  cases.check({"conv_with_strides_padding"}, x<1, 1, 7, 5> | conv2d(filter, padding<1>, stride<2>));

  cases.check({"pt_Conv2d"}, x<2, 3, 7, 5> | conv2d(w<4, 3, 3, 2>) | plus_bias<4>);
  cases.check({"pt_Conv2d_no_bias"}, x<2, 3, 6, 5> | conv2d(w<4, 3, 3, 2>));
  cases.check({"pt_Conv2d_padding"},
              x<2, 3, 6, 6> | conv2d(w<4, 3, 3, 3>, padding<1>, stride<2>) | plus_bias<4>);
  cases.check({"pt_Conv2d_strided"},
              x<2, 3, 6, 6> | conv2d(w<4, 3, 3, 3>, stride<2>) | plus_bias<4>);
  cases.check(
      {"pt_Conv2d_dilated"},
      x<2, 3, 8, 8> | conv2d(w<2, 3, 3, 3>, lt::dilation<2>, padding<1>, stride<2>) | plus_bias<2>);
  cases.check({"pt_Conv2d_groups"},
              x<2, 4, 6, 5> | conv2d(w<6, 2, 3, 2>, lt::groups<2>) | plus_bias<6>);

  constexpr auto depthwise = [](auto... options) {
    return x<2, 4, 6, 6> | conv2d(w<4, 1, 3, 3>, lt::groups<4>, options...) | plus_bias<4>;
  };
  cases.check({"pt_Conv2d_depthwise"}, depthwise());
  cases.check({"pt_Conv2d_depthwise_padded"}, depthwise(padding<1>));
  cases.check({"pt_Conv2d_depthwise_strided"}, depthwise(stride<2>));
  cases.check_complete({"Conv"}, 4);
}

TEST_CASE("ONNX's 2-D max pools" * support::needs_shared_data()) {
  on_both cases;
  constexpr auto large = x<1, 3, 32, 32>;
  cases.check({"maxpool_2d_default"}, large | max_pool2d(window<2>, stride<1>));
  cases.check({"maxpool_2d_same_lower"}, large | max_pool2d(window<2>, stride<1>, lt::same_lower));
  cases.check({"maxpool_2d_same_upper"}, large | max_pool2d(window<2>, stride<1>, lt::same_upper));
  cases.check({"maxpool_2d_strides"}, large | max_pool2d(window<5>, stride<3>));
  cases.check({"maxpool_2d_ceil"}, x<1, 1, 4, 4> | max_pool2d(window<3>, stride<2>, lt::ceil_mode));
  cases.check({"maxpool_2d_pads"}, x<1, 3, 28, 28> | max_pool2d(window<3>, stride<1>, padding<2>));
  cases.check({"pt_MaxPool2d"}, x<1, 3, 7, 7> | max_pool2d(window<3>, stride<2>, padding<1>));

  constexpr auto wide = max_pool2d(window<5>, stride<1>, padding<2>);
  cases.check({"maxpool_2d_precomputed_pads"}, x<1, 1, 5, 5> | wide);
  cases.check({"maxpool_2d_uint8"}, lt::input<"input_0", lt::u8, 1, 1, 5, 5> | wide);
  cases.check_complete({"MaxPool"}, 4);
}

TEST_CASE("ONNX's 2-D average pools" * support::needs_shared_data()) {
  using lt::ceil_mode, lt::count_padding;
  on_both cases;
  cases.check({"averagepool_2d_default"}, x<1, 3, 32, 32> | avg_pool2d(window<2>, stride<1>));
  cases.check({"averagepool_2d_strides"}, x<1, 3, 32, 32> | avg_pool2d(window<5>, stride<3>));
  cases.check({"averagepool_2d_ceil"}, x<1, 1, 4, 4> | avg_pool2d(window<3>, stride<2>, ceil_mode));
  cases.check({"averagepool_2d_ceil_last_window_starts_on_pad"},
              x<1, 3, 2, 2> | avg_pool2d(window<3>, padding<1>, ceil_mode, count_padding));
  cases.check({"averagepool_2d_pads"},
              x<1, 3, 28, 28> | avg_pool2d(window<3>, stride<1>, padding<2>));
  cases.check({"averagepool_2d_pads_count_include_pad"},
              x<1, 3, 28, 28> | avg_pool2d(window<3>, stride<1>, padding<2>, count_padding));

  constexpr auto small = x<1, 1, 5, 5>;
  cases.check({"averagepool_2d_precomputed_pads"},
              small | avg_pool2d(window<5>, stride<1>, padding<2>));
  cases.check({"averagepool_2d_precomputed_pads_count_include_pad"},
              small | avg_pool2d(window<5>, stride<1>, padding<2>, count_padding));
  cases.check({"averagepool_2d_precomputed_same_upper"},
              small | avg_pool2d(window<3>, stride<2>, lt::same_upper));

  cases.check({"pt_AvgPool2d", "pt_AvgPool2d_stride"}, x<2, 3, 6, 6> | avg_pool2d(window<2>));
  cases.check({"globalaveragepool"}, x<1, 3, 5, 5> | lt::global_avg_pool());
  cases.check_complete({"AveragePool", "GlobalAveragePool"}, 4);
}

TEST_CASE("ONNX's arithmetic and relu" * support::needs_shared_data()) {
  on_reference cases;
  constexpr auto a = x<3, 4, 5>;
  constexpr auto b = other<3, 4, 5>;
  cases.check({"add"}, a + b);
  cases.check({"sub"}, a - b);
  cases.check({"mul"}, a * b);
  cases.check({"div"}, a / b);
  cases.check({"add_bcast"}, a + other<5>);
  cases.check({"sub_bcast"}, a - other<5>);
  cases.check({"mul_bcast"}, a * other<5>);
  cases.check({"div_example"}, x<2> / other<2>);
  cases.check({"relu"}, a | lt::relu());
  cases.check_complete({"Add", "Sub", "Mul", "Div", "Relu"});
}

TEST_CASE("ONNX's flatten" * support::needs_shared_data()) {
  on_reference cases;
  constexpr auto a = x<dyn, dyn, dyn, dyn>;
  cases.check({"flatten_axis0", "flatten_negative_axis4"}, a | lt::flatten(axis<-4>));
  cases.check({"flatten_axis1", "flatten_negative_axis3", "flatten_default_axis"},
              a | lt::flatten());
  cases.check({"flatten_negative_axis2"}, a | lt::flatten(axis<-2>));
  cases.check({"flatten_axis3"}, a | lt::flatten(axis<3>));
  cases.check_complete({"Flatten"});
}

TEST_CASE("ONNX's argmax" * support::needs_shared_data()) {
  using lt::argmax;
  on_reference cases;
  constexpr auto last = lt::select_last_index;
  constexpr auto dropped = lt::keep_dims<false>;
  constexpr auto matrix = x<2, 2>;
  cases.check({"argmax_default_axis_example"}, matrix | argmax());
  cases.check({"argmax_default_axis_example_select_last_index"}, matrix | argmax(last));
  cases.check({"argmax_keepdims_example", "argmax_negative_axis_keepdims_example"},
              matrix | argmax(axis<1>));
  cases.check({"argmax_keepdims_example_select_last_index",
               "argmax_negative_axis_keepdims_example_select_last_index"},
              matrix | argmax(axis<-1>, last));
  cases.check({"argmax_no_keepdims_example_select_last_index"},
              matrix | argmax(axis<1>, dropped, last));

  constexpr auto cube = x<2, 3, 4>;
  cases.check({"argmax_default_axis_random_select_last_index"}, cube | argmax(last));
  cases.check({"argmax_keepdims_random_select_last_index"}, cube | argmax(axis<1>, last));
  cases.check({"argmax_negative_axis_keepdims_random"}, cube | argmax(axis<-1>));
  cases.check({"argmax_no_keepdims_random"}, cube | argmax(axis<1>, dropped));
  cases.check({"argmax_no_keepdims_random_select_last_index"},
              cube | argmax(axis<1>, dropped, last));
  cases.check_complete({"ArgMax"});
}

}  // namespace
}  // namespace reference_test::onnx_test
