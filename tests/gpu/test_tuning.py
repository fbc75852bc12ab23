"""Tuning shapes, and applying them, on a real GPU."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.gpu import random_kernels
from tests.gpu.harness import (
    HERE,
    KEPT,
    WARPWISE,
    example,
    execute,
    needs,
    plain_output,
    record,
    workload,
)
from tests.gpu.tuner import TuningTest, compiled, tune

ARCHITECTURE = str(HERE / "tuning/architecture.cu")


class ShapesTest(TuningTest):
    options = ("--no-recompile",)


class Memories(ShapesTest):
    def test_every_kind_of_memory_is_put_back_and_graphs_are_reshaped(self) -> None:
        command = example("memories", "savable")
        tuning = self.tuned("savable", command)
        kinds = "plain stream_ordered pitched virtual managed global static graph".split()
        self.assertEqual(
            set(tuning.rules("proved")), {f"in_{kind}" for kind in kinds} | {"late_to_start"}, tuning.messages
        )
        self.assertIn("55 launches changed, 1 skipped: 1 in graph nodes", self.applied(tuning, command))
        for options in ((), ("--light",)):
            recording = record("planned", command, "--plan", tuning.path, *options)
            self.assertEqual((recording.output, recording.report["launches"]), (plain_output(command), 56))
            self.assertEqual(
                sum(n for (_, _, block), n in recording.counts().items() if block == (256, 1, 1)), 1
            )

    def test_another_thread_is_held_off_and_keeps_managed_memory_from_being_tried(self) -> None:
        tuning = self.tuned("thread", example("memories", "thread"))
        self.assertEqual(set(tuning.rules("proved")), {"in_plain"}, tuning.messages)
        self.assertIn("managed memory, which the program's other threads", tuning.messages)

    def test_pinned_memory_is_put_back_also_behind_a_pointer(self) -> None:
        tuning = self.tuned("host", example("memories", "host"))
        self.assertEqual(len(tuning.plan["search"]), 2, tuning.messages)
        self.applied(tuning, example("memories", "host"))

    def test_what_cannot_be_saved_is_skipped_with_the_reason(self) -> None:
        for mode, reason, count in (
            ("of_graph", "memory that belongs to a graph", 1),
            ("shared", "shares GPU memory", 1),
            ("full", "MiB more on the GPU", 1),
        ):
            with self.subTest(mode):
                tuning = self.tuned(mode, example("memories", mode))
                self.assertEqual(
                    (tuning.rules("proved"), tuning.messages.count(reason)), ({}, count), tuning.messages
                )


class Fooling(ShapesTest):
    def test_no_kernel_that_is_written_to_fool_it_gets_a_rule(self) -> None:
        tuning = self.tuned("fooling", example("fooling"))
        self.assertEqual(tuning.plan.get("rule", []), [], tuning.messages)
        self.assertIn("2 threads repeat each other's work", tuning.messages)

    def test_unproved_trials_survive_faults_and_enable_nothing(self) -> None:
        tuning = tune("unproved", example("fooling"), "--unproved", "--no-recompile", "--runs", "2")
        self.assertRegex(tuning.messages, "ended that run: as [^:]* it faulted .* it hung")
        self.assertEqual([rule for rule in tuning.plan.get("rule", []) if rule["enabled"]], [])
        self.assertIn("rare_branch", tuning.rules("checked"))
        wrong = {
            "tile_compiled_in",
            "result_per_block",
            "inside_callee",
            "module_global",
            "no_bounds_check",
            "repeated_work",
        }
        reshaped = {
            name for name, rule in tuning.rules("checked").items() if rule["new_grid"] != rule["grids"][0]
        }
        self.assertEqual(reshaped & wrong, set())

    def test_only_the_ptx_that_runs_is_trusted_and_only_unchanged_code_is_reshaped(self) -> None:
        builds = {
            "other": (
                "-DFOOLING",
                "-gencode=arch=compute_75,code=compute_75",
                "-gencode=arch=compute_90,code=sm_90",
            ),
            "linked": ("-arch=sm_90a", "-rdc=true", "--compress-mode=speed"),
            "debug": ("-G",),
            "plain": (),
            "lines": ("-lineinfo",),
            "edited": ("-DEDITED",),
        }
        with ThreadPoolExecutor() as pool:
            built = dict(
                zip(builds, pool.map(lambda name: (compiled(name, ARCHITECTURE, *builds[name]),), builds))
            )
        self.assertIn("lacks the PTX that it was compiled from", self.tuned("other", built["other"]).messages)
        for name in ("linked", "debug", "plain"):
            tuning = self.tuned(name, built[name])
            self.assertEqual(set(tuning.rules("proved")), {"rows"}, tuning.messages)
        self.assertIn("8 launches changed", self.applied(tuning, built["lines"]))
        self.assertIn(
            "0 launches changed, 8 skipped: 8 whose code has changed", self.applied(tuning, built["edited"])
        )

    def test_random_kernels_never_contradict_the_proof(self) -> None:
        source = KEPT / "random.cu"
        source.write_text(random_kernels.program(600, seed=1))
        program = compiled(
            "random", str(source), "-w", "-arch=native", "-gencode=arch=compute_90,code=compute_90"
        )
        verdicts = json.loads(execute(WARPWISE, "inspect", program, "--format", "json").stdout)["kernels"]
        threads = random_kernels.WIDTH * random_kernels.HEIGHT
        pairs_of = {
            kernel["name"]: kernel["pairs"]
            if min(kernel["max_threads"] or threads, kernel["max_blocks"] or threads) >= threads
            else {}
            for kernel in verdicts
        }
        proved = differing = 0
        for number, line in enumerate(execute(program).stdout.splitlines()):
            hashes = dict(zip(random_kernels.BLOCKS, line.split()))
            free = [
                pairs_of[f"k{number}"].get(axis) == paired
                for axis, paired in random_kernels.grid_axes(number).items()
            ]
            first = random_kernels.BLOCKS[0]
            covered = [
                block
                for block in hashes
                if all(is_free or a == b for is_free, a, b in zip(free, block, first))
            ]
            self.assertEqual({hashes[block] for block in covered}, {hashes[first]}, f"k{number} in {source}")
            proved += all(free)
            differing += len(set(hashes.values())) > 1
        print(f"{proved} of 600 proved on both axes, {differing} depend on the shape")
        self.assertGreater(min(proved, differing), 60)


class Frameworks(ShapesTest):
    @needs("torch")
    def test_training_ends_with_the_same_loss(self) -> None:
        library = compiled("rows", ARCHITECTURE, "-shared", "-Xcompiler=-fPIC")
        command = workload("custom_layer", library)
        tuning = self.tuned("torch", command)
        self.assertEqual(set(tuning.rules("proved")), {"rows"}, tuning.messages)
        self.assertIn("20 launches changed", self.applied(tuning, command))
