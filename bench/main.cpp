// Times one row. The peers are linked in, and loomtile's sides come as modules built for the row.
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "between.hpp"
#include "harness/measure.hpp"
#include "harness/side.hpp"
#include "workloads.hpp"

namespace {

const bench::workload& row_named(const std::string& name) {
  static const std::map<std::string, bench::workload> rows{
#include "rows_by_name.inc"
  };
  if (!rows.contains(name)) throw std::runtime_error("no row is named " + name);
  return rows.at(name);
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 4) {
    throw std::runtime_error("takes ROW EXPECTED_FILE SECONDS (SIDE | MODULE.so)...");
  }
  std::vector<std::string> sides;
  for (auto word = arguments.begin() + 3; word != arguments.end(); ++word) {
    if (word->ends_with(".so")) {
      bench::load_sides(*word);
    } else {
      sides.push_back(*word);
    }
  }
  bench::measure(row_named(arguments[0]), sides, arguments[1], std::stod(arguments[2]));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& fault) {
    std::cerr << argv[0] << ": " << fault.what() << '\n';
    return 1;
  }
}
