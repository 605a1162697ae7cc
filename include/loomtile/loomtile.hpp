// Expressions, operators, schedules, rewrites, partitions, and the CPU and reference targets. Files
// are read by io.hpp.
#pragma once

// g++ warns where a lambda or a constructor in a template has a parameter named like one of the
// user's globals.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wshadow"
#endif

// First, so that a compile error comes with few "included from" lines.
#include "loomtile/core/compile_error.hpp"

#include "loomtile/core/tensor.hpp"
#include "loomtile/core/view.hpp"
#include "loomtile/cpu/target.hpp"
#include "loomtile/exec/any_pipeline.hpp"
#include "loomtile/exec/calling_runner.hpp"
#include "loomtile/exec/explain.hpp"
#include "loomtile/exec/pipeline.hpp"
#include "loomtile/expr/leaves.hpp"
#include "loomtile/expr/print.hpp"
#include "loomtile/expr/tag.hpp"
#include "loomtile/ops/activation.hpp"
#include "loomtile/ops/argmax.hpp"
#include "loomtile/ops/arithmetic.hpp"
#include "loomtile/ops/batch_norm.hpp"
#include "loomtile/ops/conv.hpp"
#include "loomtile/ops/custom.hpp"
#include "loomtile/ops/depth_to_space.hpp"
#include "loomtile/ops/gather.hpp"
#include "loomtile/ops/if_else.hpp"
#include "loomtile/ops/layout.hpp"
#include "loomtile/ops/linear.hpp"
#include "loomtile/ops/matmul.hpp"
#include "loomtile/ops/narrow_products.hpp"
#include "loomtile/ops/one_dimensional.hpp"
#include "loomtile/ops/pad.hpp"
#include "loomtile/ops/parts.hpp"
#include "loomtile/ops/pool.hpp"
#include "loomtile/ops/quantize.hpp"
#include "loomtile/ops/reduce.hpp"
#include "loomtile/ops/resize.hpp"
#include "loomtile/ops/softmax.hpp"
#include "loomtile/ops/where.hpp"
#include "loomtile/partition/dot.hpp"
#include "loomtile/reference/target.hpp"
#include "loomtile/rewrite/rewrite.hpp"
#include "loomtile/rewrite/split_along.hpp"
#include "loomtile/schedule/record.hpp"
#include "loomtile/schedule/schedule.hpp"
#include "loomtile/version.hpp"

#pragma GCC diagnostic pop
