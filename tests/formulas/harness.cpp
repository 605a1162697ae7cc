// `PROGRAM FOLDER` runs the case that has the folder's name in every way. Run K reads its tensors
// from FOLDER/K, writes each way's result there, and prints each way before it tries it.
#include "formulas/harness.hpp"

#include <cstdio>
#include <fstream>
#include <map>
#include <stdexcept>

namespace formulas {
namespace {

using support::guard;
using support::layout;

std::map<std::string, makers>& cases() {
  static std::map<std::string, makers> all;
  return all;
}

/// Calls `visit(bytes, count)` for each element, last axis fastest.
void for_each_element(const placed_tensor& tensor, lt::detail::dtype type, auto visit) {
  support::with_element(type, [&]<class T>(T /*zero*/) {
    const lt::tensor_view<T> all = tensor.view<T>();
    lt::detail::for_each_position(all.extents(), [&](const lt::detail::position& at) {
      T* element = all.data();
      for (int axis = 0; axis < all.rank(); ++axis) element += at[axis] * all.strides()[axis];
      visit(reinterpret_cast<char*>(element), std::streamsize{sizeof(T)});
    });
  });
}

void save(const std::filesystem::path& file, const placed_tensor& tensor, lt::detail::dtype type) {
  std::ofstream out(file, std::ios::binary);
  const auto put = [&](lt::index_t number) {
    out.write(reinterpret_cast<const char*>(&number), sizeof number);
  };
  const lt::extents shape = tensor.view<lt::u8>().extents();
  put(shape.rank());
  for (const lt::index_t extent : shape) put(extent);
  for_each_element(tensor, type, [&](char* bytes, auto count) { out.write(bytes, count); });
}

struct way {
  layout inputs;
  layout result;
  guard side;
  int threads;
};

constexpr way plain_way[] = {{layout::dense, layout::dense, guard::after, 1}};
constexpr way gpu_ways[] = {plain_way[0], {layout::reversed, layout::region, guard::before, 1}};
constexpr way cpu_ways[] = {plain_way[0],
                            {layout::dense, layout::dense, guard::before, 3},
                            {layout::region, layout::pitched, guard::after, 1},
                            {layout::channels_last, layout::dense, guard::after, 2},
                            {layout::transposed, layout::channels_last, guard::after, 1},
                            {layout::every_second, layout::transposed, guard::after, 1},
                            {layout::reversed, layout::bottom_up, guard::before, 7}};

void run(support::any_pipeline& net, const way& how, const std::filesystem::path& result) {
  std::vector<placed_tensor> inputs;
  for (const lt::detail::graph_node& input : net.input_nodes()) {
    inputs.push_back(
        load(result.parent_path() / input.op->name, input.type->element, how.inputs, how.side));
  }
  thread_count = how.threads;
  const std::vector<placed_tensor> results = net(inputs, how.result, how.side);
  if (!results[0].surroundings_are_untouched())
    throw std::runtime_error("bytes outside the result were written");
  save(result, results[0], net.result_type(0));
}

void run_each_way(const std::filesystem::path& folder, const char* target, maker make,
                  std::span<const way> ways) {
  std::printf("0/%s\n", target);
  const auto net = make({folder / "0"});
  for (const char* number : {"0", "1"}) {
    for (const way& how : ways) {
      const std::string name = lt::detail::join({number, "/", target, "-", name_of(how.inputs), "-",
                                                 name_of(how.result), "-", how.threads, ".result"});
      std::puts(name.c_str());
      run(*net, how, folder / name);
    }
  }
}

void run_case(const std::filesystem::path& folder) {
  const makers& make = cases().at(folder.filename());
  run_each_way(folder, "reference", make.reference, plain_way);
  run_each_way(folder, "cpu", make.cpu, cpu_ways);
  if (make.scheduled != make.cpu) run_each_way(folder, "scheduled", make.scheduled, cpu_ways);
  run_each_way(folder, "gpu", make.gpu, gpu_ways);
}

}  // namespace

placed_tensor load(const std::filesystem::path& file, lt::detail::dtype type, layout order,
                   guard side) {
  std::ifstream in(file, std::ios::binary);
  in.exceptions(std::ios::failbit);
  const auto next = [&] {
    lt::index_t number = 0;
    in.read(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  };
  lt::extents shape;
  for (lt::index_t left = next(); left > 0; --left) shape.push_back(next());
  placed_tensor tensor(type, shape, order, side, support::input_poison);
  for_each_element(tensor, type, [&](char* bytes, auto count) { in.read(bytes, count); });
  return tensor;
}

bool add_case(std::string_view name, const makers& targets) {
  return cases().emplace(name, targets).second;
}

}  // namespace formulas

int main(int /*argc*/, char** argv) try {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  formulas::run_case(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
