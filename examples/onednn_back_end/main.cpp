// A back end on oneDNN's primitives. Values stay in oneDNN's layouts inside a function, and are
// reordered only at its borders.
#include <cstdint>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>
#include <vector>

#include "../classifier.hpp"
#include "../support.hpp"

namespace lt = loomtile;

namespace {

using dnnl::memory;

template <class E>
constexpr bool is_static_image =
    lt::rank_v<E> == 4 && std::same_as<lt::element_t<E>, float> && lt::extent_v<0, E> != lt::dyn &&
    lt::extent_v<-2, E> != lt::dyn && lt::extent_v<-1, E> != lt::dyn;

template <class E>
memory::desc any_layout(E /*image*/) {
  return {{lt::extent_v<0, E>, lt::extent_v<1, E>, lt::extent_v<2, E>, lt::extent_v<3, E>},
          memory::data_type::f32,
          memory::format_tag::any};
}

class onednn_program {
 public:
  explicit onednn_program(auto function, const auto&... params) {
    (values_.emplace(lt::id_of(params), wrapped(params)), ...);
    lt::for_each_operator(
        function, [&](auto result, auto op, auto... operands) { add(result, op, operands...); });
    stream_.wait();
  }
  // Copies of oneDNN's handles would share their memory.
  onednn_program(onednn_program&&) = default;

  void run(const auto&... bindings) {
    (transfer<false>(bindings), ...);
    for (const step& each : steps_) each.primitive.execute(stream_, each.arguments);
    (transfer<true>(bindings), ...);
    stream_.wait();
  }

 private:
  struct step {
    dnnl::primitive primitive;
    std::unordered_map<int, memory> arguments;
  };

  memory wrapped(const auto& binding) const {
    const auto view = lt::view_of(binding);
    const memory::dims extents(view.extents().begin(), view.extents().end());
    const memory::dims strides(view.strides().begin(), view.strides().end());
    return {{extents, memory::data_type::f32, strides}, engine_, const_cast<float*>(view.data())};
  }

  template <bool Results, class Binding>
  void transfer(const Binding& binding) {
    if constexpr (Binding::writable == Results) {
      memory outside = wrapped(binding);
      memory& inside = values_.at(lt::id_of(binding));
      memory& from = Results ? inside : outside;
      memory& to = Results ? outside : inside;
      dnnl::reorder(from, to).execute(stream_, from, to);
    }
  }

  /// A function's input is channels-last, like everything between its steps.
  memory& value_of(auto image) {
    const memory::desc layout(any_layout(image).get_dims(), memory::data_type::f32,
                              memory::format_tag::nhwc);
    return values_.try_emplace(lt::id_of(image), layout, engine_).first->second;
  }

  void add(auto result, lt::is<lt::op::conv2d> auto conv, auto x, auto w) {
    constexpr auto rows = decltype(conv)::window.rows;
    constexpr auto columns = decltype(conv)::window.columns;
    const dnnl::convolution_forward::primitive_desc plan(
        engine_, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
        value_of(x).get_desc(), any_layout(w), value_of(result).get_desc(),
        {rows.stride, columns.stride}, {rows.dilation - 1, columns.dilation - 1},
        {rows.before, columns.before}, {rows.after, columns.after});
    memory packed(plan.weights_desc(), engine_);  // the caller's weights are gone after `prepare`
    dnnl::reorder(values_.at(lt::id_of(w)), packed)
        .execute(stream_, values_.at(lt::id_of(w)), packed);
    steps_.push_back({dnnl::convolution_forward(plan),
                      {{DNNL_ARG_SRC, value_of(x)},
                       {DNNL_ARG_WEIGHTS, packed},
                       {DNNL_ARG_DST, value_of(result)}}});
  }

  void add(auto result, lt::is<lt::op::relu> auto /*relu*/, auto x) {
    const dnnl::eltwise_forward::primitive_desc plan(
        engine_, dnnl::prop_kind::forward_inference, dnnl::algorithm::eltwise_relu,
        value_of(x).get_desc(), value_of(result).get_desc(), 0.0F);
    steps_.push_back({dnnl::eltwise_forward(plan),
                      {{DNNL_ARG_SRC, value_of(x)}, {DNNL_ARG_DST, value_of(result)}}});
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::map<std::uint64_t, memory> values_;
  std::vector<step> steps_;
};

struct onednn {
  static constexpr std::string_view name = "onednn";

  static constexpr bool supports(lt::is<lt::op::conv2d> auto conv, lt::is<lt::op::input> auto x,
                                 lt::is<lt::op::param> auto /*w*/) {
    return is_static_image<decltype(x)> && decltype(conv)::groups == 1 &&
           !decltype(conv)::window.pads_to_same();
  }
  static constexpr bool supports(lt::is<lt::op::relu> auto /*relu*/, lt::is<lt::op::input> auto x)
    requires(lt::rank_v<decltype(x)> == 4)
  {
    return is_static_image<decltype(x)>;
  }

  onednn_program prepare(auto function, const auto&... params) const {
    return onednn_program(function, params...);
  }
};

constexpr auto split = lt::partition(example::classifier, lt::offload<onednn>());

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
