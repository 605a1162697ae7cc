// Writes what the reference target makes of this row, as raw N, C, H, W floats. It is a program of
// its own so that work on a kernel neither rebuilds nor reruns it.
#include <fstream>
#include <iostream>

#include "row/expression.hpp"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << argv[0] << ": takes OUTPUT_FILE; use tools/dev bench\n";
    return 1;
  }
  constexpr auto x = bench::input_leaf<bench::form{}>();
  const bench::operands data = bench::make_operands(bench::this_row);
  auto net = bench::compile_with(data, bench::row_expression<bench::form{}>(),
                                 loomtile::target::reference);
  const auto input = bench::converted<bench::activation>(data.input);
  const auto expected = bench::converted<float>(net(x = input));

  std::ofstream file(argv[1], std::ios::binary);
  file.write(reinterpret_cast<const char*>(expected.data()),
             static_cast<std::streamsize>(expected.size() * sizeof(float)));
  if (file.flush()) return 0;
  std::cerr << argv[0] << ": cannot write " << argv[1] << '\n';
  return 1;
}
