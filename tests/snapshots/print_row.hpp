// Prints the plans of the benchmark's rows.
#pragma once

#include <string>

#include "between.hpp"
#include "row_graph.hpp"
#include "snapshots/print_plans.hpp"
#include "workloads.hpp"

namespace snapshots {

template <const bench::workload& Row, bench::layout In = bench::usual_input_layout(Row),
          bench::layout Out = bench::usual_output_layout(Row)>
void print_row(const std::string& name) {
  print_plans(name + ", " + bench::name_of(In, Out),
              bench::row_graph<Row>::template result<In, Out>());
}

/// `visit` takes the row as a template argument, and its name. The build writes the calls.
void for_each_main_row(auto visit) {
#include "main_rows.inc"
}

void for_each_between_row(auto visit) {
#include "between_rows.inc"
}

}  // namespace snapshots
