"""`tvm_chain.py FOLDER TRIALS` tunes each kernel of a model with MetaSchedule, into tvm.so."""

import os
import sys
import tempfile
import types
from pathlib import Path

import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from tvm.s_tir import meta_schedule


def skip_other_processors() -> None:
    """Their intrinsics take longer to import than a builder is given."""
    for name in ("cuda", "arm_cpu", "rocm", "hexagon", "riscv_cpu"):
        sys.modules[f"tvm.s_tir.tensor_intrin.{name}"] = types.ModuleType(name)


def main() -> None:
    folder, trials = Path(sys.argv[1]), int(sys.argv[2])
    os.environ["TVM_NUM_THREADS"] = "1"
    skip_other_processors()
    processor = tvm.target.codegen.llvm_get_system_cpu()
    target = tvm.target.Target({"kind": "llvm", "mcpu": processor, "num-cores": 1})
    with target, tempfile.TemporaryDirectory() as records:
        fused = relax.get_pipeline("zero")(from_onnx(onnx.load(folder / "model.onnx")))
        database = meta_schedule.relax_integration.tune_relax(
            fused,
            {},
            target,
            records,
            max_trials_global=sys.maxsize >> 32,
            max_trials_per_task=trials,
            num_trials_per_iter=(trials + 1) // 2,
            builder=meta_schedule.builder.LocalBuilder(
                max_workers=os.cpu_count(), initializer=skip_other_processors
            ),
            runner=meta_schedule.runner.LocalRunner(
                evaluator_config=meta_schedule.runner.EvaluatorConfig(1, 3, min_repeat_ms=10)
            ),
            strategy=meta_schedule.search_strategy.EvolutionarySearch(population_size=128),
            seed=1,
        )
        if not any(each.run_secs[0] < 1 for each in database.get_all_tuning_records()):
            sys.exit("none of TVM's trials ran")
        tuned = relax.transform.MetaScheduleApplyDatabase(records)(fused)
    tvm.compile(tuned, target).export_library(str(folder / "tvm.so"))


if __name__ == "__main__":
    main()
