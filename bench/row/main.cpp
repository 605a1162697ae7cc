#include "harness/measure.hpp"
#include "row/this_row.hpp"

int main(int argc, char** argv) { return bench::measure_row(bench::this_row, argc, argv); }
