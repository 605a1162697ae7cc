// `matmul` of two inputs beside oneDNN, which is credited with the faster of its primitive and its
// `sgemm`. It is one of the cliffs.
#include <oneapi/dnnl/dnnl.hpp>

#include "../cliffs/race.hpp"
// After the umbrella header.
#include <loomtile/measure/peak.hpp>

namespace {

namespace lt = loomtile;

/// A stack of M by K matrices times one of K by N. Each may lie transposed in memory.
struct product {
  lt::index_t m, n, k;
  std::string transposes = "NN";
  lt::index_t stack = 1;
};

constexpr auto a = lt::input<"a", float, lt::dyn, lt::dyn, lt::dyn>;
constexpr auto b = lt::input<"b", float, lt::dyn, lt::dyn, lt::dyn>;
constexpr auto c = a | lt::matmul(b);

lt::strides strides_of(lt::index_t rows, lt::index_t columns, char transposed) {
  return transposed == 'T' ? lt::strides{rows * columns, 1, rows}
                           : lt::strides{rows * columns, columns, 1};
}

dnnl::memory for_onednn(const dnnl::engine& engine, const lt::tensor_view<float>& data) {
  const lt::extents& shape = data.extents();
  const lt::strides& strides = data.strides();
  return {{{shape[0], shape[1], shape[2]},
           dnnl::memory::data_type::f32,
           {strides[0], strides[1], strides[2]}},
          engine,
          data.data()};
}

/// Prints a line, and returns oneDNN's time over loomtile's.
double compare(const product& size, const cliffs::race& race) {
  const auto& [m, n, k, transposes, stack] = size;
  lt::tensor<float> a_data = cliffs::made_up(a, {stack, m, k});
  lt::tensor<float> b_data = cliffs::made_up(b, {stack, k, n});
  const lt::tensor_view<float> left(a_data.data(), a_data.extents(),
                                    strides_of(m, k, transposes[0]));
  const lt::tensor_view<float> right(b_data.data(), b_data.extents(),
                                     strides_of(k, n, transposes[1]));
  lt::tensor<float> ours(lt::extents{stack, m, n});
  lt::tensor<float> theirs(ours.extents());

  auto net = lt::compile(c, lt::target::cpu);
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const dnnl::stream stream(engine);
  const std::unordered_map<int, dnnl::memory> operands{
      {DNNL_ARG_SRC, for_onednn(engine, left)},
      {DNNL_ARG_WEIGHTS, for_onednn(engine, right)},
      {DNNL_ARG_DST, for_onednn(engine, lt::view(theirs.data(), theirs.extents()))}};
  const dnnl::matmul primitive({engine, operands.at(DNNL_ARG_SRC).get_desc(),
                                operands.at(DNNL_ARG_WEIGHTS).get_desc(),
                                operands.at(DNNL_ARG_DST).get_desc()});
  const auto sgemm = [&, &size = size] {
    const auto [of_a, of_b] = std::pair{size.transposes[0], size.transposes[1]};
    for (lt::index_t i = 0; i < size.stack; ++i) {
      dnnl::sgemm(of_a, of_b, size.m, size.n, size.k, 1, left.data() + i * size.m * size.k,
                  of_a == 'T' ? size.m : size.k, right.data() + i * size.k * size.n,
                  of_b == 'T' ? size.k : size.n, 0, theirs.data() + i * size.m * size.n, size.n);
    }
  };
  const std::vector<double> seconds =
      race.seconds_of({{"loomtile", [&] { net.run(a = left, b = right, c = ours); }},
                       {"primitive", [&] { primitive.execute(stream, operands); }},
                       {"sgemm", sgemm}});

  const std::string name = lt::detail::join({stack, " of ", m, "x", n, "x", k, " ", transposes});
  cliffs::require_close(name, ours, theirs);
  const double peer = std::min(seconds[1], seconds[2]);
  const double operations = 2 * static_cast<double>(stack * m * n * k);
  std::printf("%s\t%.1f\t%.1f\t%.2f\t%.0f%%\n", name.c_str(), seconds[0] * 1e6, peer * 1e6,
              peer / seconds[0], 100 * operations / seconds[0] / lt::bench::peak_operations());
  return peer / seconds[0];
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<product> sweep{
      {512, 512, 512},          {512, 512, 512, "NT"},   {512, 512, 512, "TN"},
      {1024, 1024, 1024},       {197, 197, 64, "NT", 3}, {197, 64, 197, "NN", 3},
      {128, 128, 32, "NT", 12}, {333, 555, 777},         {31, 47, 53},
      {1, 1024, 1024},          {1, 1024, 1024, "NT"},   {1024, 1, 1024},
      {1024, 1, 1024, "TN"},    {1, 500, 64, "NT", 12},  {4, 2048, 512},
      {7, 1001, 513, "NT"},     {16, 1024, 1024},        {33, 1000, 300},
      {2048, 3, 512},           {2048, 7, 512},          {1000, 20, 300},
      {1000, 1000, 3},          {1024, 1024, 16},        {10000, 3, 3},
      {64, 64, 8192},           {24, 24, 20000, "NT"},   {48, 40, 5000, "TN"},
      {8, 8, 8, "NN", 1000}};
  const cliffs::race race(argc, argv, 4);
  std::puts("M, N and K\tmicroseconds\toneDNN\tspeed\tof the peak");
  double logarithms = 0;
  for (const product& size : sweep) logarithms += std::log(compare(size, race));
  std::printf("mean\t\t\t%.2f\t\n", std::exp(logarithms / static_cast<double>(sweep.size())));
}
