// oneDNN 3. It chooses every layout, and the reorders at the two ends are not timed.
#include <dlfcn.h>

#include <dnnl.hpp>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "harness/side.hpp"

namespace bench {
namespace {

using dnnl::memory;
using format = memory::format_tag;
using argument_map = std::unordered_map<int, memory>;

constexpr auto f32 = memory::data_type::f32;
constexpr auto inference = dnnl::prop_kind::forward_inference;

memory::desc describe(shape of, format order, memory::data_type type = f32) {
  return {{of.n, of.c, of.h, of.w}, type, order};
}

memory::desc plain_weights(const layer& conv) {
  const shape of = conv.weights();
  if (conv.groups == 1) return describe(of, format::oihw);
  return {{conv.groups, of.n / conv.groups, of.c, of.h, of.w}, f32, format::goihw};
}

memory::desc plain_bias(const layer& conv) { return {{conv.output.c}, f32, format::x}; }

memory::dims square(int extent) { return {extent, extent}; }

void append_relu_of(const layer& conv, dnnl::post_ops& operations) {
  if (conv.has_relu) operations.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
}

struct strategy {
  /// A depthwise convolution is a post-op of the 1x1 convolution before it.
  bool fuses_depthwise = false;
  /// Each convolution gets the layout that it asks for, through a timed reorder if need be.
  /// Otherwise it takes what the layer before it wrote.
  bool reorders_between_layers = false;
};

class onednn_runner final : public runner {
 public:
  onednn_runner(const workload& row, const operands& data, strategy how)
      : how_(how), output_shape_(row.output()), in_bytes_(row.is_in_bytes()) {
    latest_ = copy_of(data.input, describe(row.input(), format::nchw));
    const auto layers = row.layers();
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if (!layers[i].is_conv()) {
        add_pool(layers[i]);
      } else if (how.fuses_depthwise && layers[i].is_pointwise() && i + 1 < layers.size() &&
                 layers[i + 1].is_depthwise()) {
        add_conv({layers[i], data.layers[i]}, convolution{layers[i + 1], data.layers[i + 1]});
        ++i;
      } else {
        add_conv({layers[i], data.layers[i]}, std::nullopt);
      }
    }
  }

  void run() override {
    for (const auto& [primitive, arguments] : steps_) primitive.execute(stream_, arguments);
    stream_.wait();
  }

  std::vector<float> planar_output() override {
    const memory planar = reordered(latest_, describe(output_shape_, format::nchw));
    const auto* values = static_cast<const float*>(planar.get_data_handle());
    return {values, values + output_shape_.size()};
  }

  std::string explanation() const override { return implementations_; }

  std::size_t step_count() const { return steps_.size(); }

 private:
  struct convolution {
    const layer& geometry;
    const layer_parameters& parameters;
  };

  memory::data_type activation_type() const { return in_bytes_ ? memory::data_type::u8 : f32; }
  memory::data_type weight_type() const { return in_bytes_ ? memory::data_type::s8 : f32; }

  /// The activations' scale of 1 is left out, which can only save oneDNN time.
  void add_scales(convolution conv, int role, dnnl::primitive_attr& attributes,
                  argument_map& arguments) const {
    const bool has_group_axis = conv.geometry.groups > 1 && role == 0;
    attributes.set_scales_mask(role | DNNL_ARG_WEIGHTS, has_group_axis ? 0b11 : 0b1);
    arguments[DNNL_ARG_ATTR_SCALES | role | DNNL_ARG_WEIGHTS] =
        copy_of(conv.parameters.scales, plain_bias(conv.geometry));
  }

  void add_conv(convolution first, std::optional<convolution> depthwise) {
    const layer& conv = first.geometry;
    dnnl::post_ops operations;
    append_relu_of(conv, operations);
    if (depthwise) {
      const layer& next = depthwise->geometry;
      operations.append_dw(weight_type(), f32, activation_type(), next.window, next.stride,
                           next.padding);
      append_relu_of(next, operations);
    }
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(operations);
    argument_map arguments;
    if (in_bytes_) add_scales(first, 0, attributes, arguments);
    if (in_bytes_ && depthwise)
      add_scales(*depthwise, DNNL_ARG_ATTR_POST_OP_DW, attributes, arguments);

    const bool chooses_source = steps_.empty() || how_.reorders_between_layers;
    const dnnl::convolution_forward::primitive_desc chosen(
        engine_, inference, dnnl::algorithm::convolution_direct,
        chooses_source ? describe(conv.input, format::any, activation_type()) : latest_.get_desc(),
        {plain_weights(conv).get_dims(), weight_type(), format::any}, plain_bias(conv),
        describe(conv.output, format::any, activation_type()), square(conv.stride),
        square(conv.padding), square(conv.padding), attributes);

    pack(first, chosen, 0, arguments);
    if (depthwise) pack(*depthwise, chosen, DNNL_ARG_ATTR_POST_OP_DW, arguments);
    if (steps_.empty()) {
      latest_ = reordered(latest_, chosen.src_desc());
    } else if (latest_.get_desc() != chosen.src_desc()) {
      const dnnl::reorder::primitive_desc reorder(engine_, latest_.get_desc(), engine_,
                                                  chosen.src_desc());
      add_step(reorder, {});
    }
    add_step(chosen, std::move(arguments));
  }

  void add_pool(const layer& pool) {
    const auto algorithm = pool.kind == operation::max_pool
                               ? dnnl::algorithm::pooling_max
                               : dnnl::algorithm::pooling_avg_exclude_padding;
    const dnnl::pooling_forward::primitive_desc chosen(
        engine_, inference, algorithm, latest_.get_desc(),
        describe(pool.output, format::any, activation_type()), square(pool.stride),
        square(pool.window), /*dilation=*/square(0), square(pool.padding), square(pool.padding));
    add_step(chosen, {});
  }

  /// Appends a primitive that reads the latest tensor and writes the next.
  void add_step(const dnnl::primitive_desc_base& chosen, argument_map arguments) {
    arguments[DNNL_ARG_SRC] = latest_;
    arguments[DNNL_ARG_DST] = latest_ = memory(chosen.dst_desc(0), engine_);
    steps_.emplace_back(dnnl::primitive(chosen.get()), std::move(arguments));
    implementations_.append(chosen.impl_info_str()).append("\n");
  }

  /// `role` is zero for the primitive's own convolution, or the flag of its post-op's.
  void pack(convolution conv, const dnnl::primitive_desc& chosen, int role,
            argument_map& arguments) {
    arguments[role | DNNL_ARG_WEIGHTS] =
        reordered(copy_of(conv.parameters.weights, plain_weights(conv.geometry)),
                  chosen.query_md(dnnl::query::exec_arg_md, role | DNNL_ARG_WEIGHTS));
    arguments[role | DNNL_ARG_BIAS] = copy_of(conv.parameters.bias, plain_bias(conv.geometry));
  }

  memory copy_of(const std::vector<float>& values, const memory::desc& plain) const {
    memory result(plain, engine_);
    std::copy(values.begin(), values.end(), static_cast<float*>(result.get_data_handle()));
    return result;
  }

  memory reordered(memory source, const memory::desc& wanted) {
    memory result(wanted, engine_);
    dnnl::reorder(source, result).execute(stream_, source, result);
    stream_.wait();
    return result;
  }

  strategy how_;
  shape output_shape_;
  bool in_bytes_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::vector<std::pair<dnnl::primitive, argument_map>> steps_;
  memory latest_;
  std::string implementations_;
};

/// Asks whichever OpenMP runtime oneDNN brought with it, which need not be this compiler's.
void use_one_thread() {
  void* const set_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads");
  if (set_threads != nullptr) {
    reinterpret_cast<void (*)(int)>(set_threads)(1);
  } else if (dnnl::version()->cpu_runtime != DNNL_RUNTIME_SEQ) {
    throw std::runtime_error("oneDNN must be an OpenMP or a sequential build to use one thread");
  }
}

std::vector<variant> prepare(const workload& row, const operands& data) {
  use_one_thread();
  std::vector<variant> variants;
  variants.push_back({"any", std::make_unique<onednn_runner>(row, data, strategy{})});

  // A strategy counts only where it changes the list of primitives, and oneDNN has a kernel for it.
  const auto offer = [&](const char* name, strategy how) {
    try {
      auto ready = std::make_unique<onednn_runner>(row, data, how);
      if (ready->step_count() != row.layers().size()) variants.push_back({name, std::move(ready)});
    } catch (const dnnl::error& fault) {
      if (fault.status != dnnl_unimplemented) throw;
    }
  };
  offer("any, depthwise post-op", {.fuses_depthwise = true});
  offer("any, inner reorders", {.reorders_between_layers = true});
  return variants;
}

const bool entered = enter_side(
    {"onednn",
     dotted_version(dnnl::version()->major, dnnl::version()->minor, dnnl::version()->patch),
     prepare});

}  // namespace
}  // namespace bench
