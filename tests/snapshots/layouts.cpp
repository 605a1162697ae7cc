// The benchmark's main rows, in the layouts that it times and that rows.cpp leaves out.
#include "snapshots/print_row.hpp"

namespace {

template <const bench::workload& Row, bench::layout In, bench::layout Out>
void print_unless_usual(const char* name) {
  if constexpr (In != bench::usual_input_layout(Row) || Out != bench::usual_output_layout(Row)) {
    snapshots::print_row<Row, In, Out>(name);
  }
}

}  // namespace

int main() {
  snapshots::for_each_main_row([]<const bench::workload & Row>(const char* name) {
    print_unless_usual<Row, bench::layout::nchw, bench::layout::nchw>(name);
    print_unless_usual<Row, bench::layout::nchw, bench::layout::nhwc>(name);
    print_unless_usual<Row, bench::layout::nhwc, bench::layout::nhwc>(name);
  });
}
