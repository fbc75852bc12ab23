"""Recompiling kernels, and applying their code, on a real GPU."""

from tests.gpu.harness import HERE, example, needs, plain_output, record, workload
from tests.gpu.tuner import Tuning, TuningTest, compiled


class Recompiling(TuningTest):
    def test_kernels_that_are_written_to_fool_it_gain_and_stay_right_on_other_data(self) -> None:
        tuning = self.tuned("recompiling", example("recompiling"))
        rules = tuning.rules("recompiled")
        aliasing = {"aliased_later", "inside_struct", "in_one_pool"}
        aliasing |= {"in_updated_graph", "in_graph_with_new_nodes"}
        others = {"late_argument", "rewritten_variables", "across_barrier", "new_fusion", "same_values"}
        self.assertEqual(set(rules), aliasing | others, tuning.messages)
        self.assertIn("range", rules["in_one_pool"]["pointers"][0])
        self.assertEqual(sorted(rules["rewritten_variables"]["variables"]), ["bias", "weight"])
        for pointer in rules["across_barrier"].get("pointers", []):
            self.assertFalse(pointer["written"] and pointer["restrict"])
        self.applied(tuning, example("recompiling"))

        other = example("recompiling", "other")
        self.assertIn("whose arguments are not those", self.applied(tuning, other))
        for mode in ("--no-counters", "--light"):
            recording = record("recompiled", other, "--plan", tuning.path, mode)
            self.assertEqual(recording.output, plain_output(other))
            for name in aliasing:
                kernels = [kernel for kernel in recording.report["kernels"] if kernel["name"] == name]
                self.assertEqual(sum(k["launches"] for k in kernels if k["plan_rule"]), 3, (mode, name))

    def test_each_feature_of_ptx_gives_the_same_bits(self) -> None:
        tuning = self.tuned("features", example("features"))
        self.assertEqual(len(tuning.plan["search"]), 8, tuning.messages)
        self.assertNotRegex(tuning.messages, "another result|not recompiled|not compile|refused|faulted")
        self.applied(tuning, example("features"))

    def test_the_ptx_of_lineinfo_is_enough(self) -> None:
        source = str(HERE / "tuning/recompiling.cu")
        program = compiled("lineinfo", source, "-lineinfo", "-gencode=arch=compute_90,code=sm_90")
        tuning = self.tuned("lineinfo", (program,), "--budget", "8s")
        self.assertIn("late_argument", tuning.rules("recompiled"), tuning.messages)

    def assert_gains(self, name: str) -> None:
        tuning = self.tuned(name, workload(name))
        rules = [rule for kernel, rule in tuning.rules("recompiled").items() if "rows" in kernel]
        self.assertEqual(len(rules), 1, tuning.messages)
        self.assertTrue(any(pointer["restrict"] for pointer in rules[0]["pointers"]))
        self.assertRegex(self.applied(tuning, workload(name)), r"1\d launches changed")

    @needs("cupy")
    def test_cupy_needs_no_setting(self) -> None:
        self.assert_gains("cupy_rows")

    @needs("numba")
    def test_numba_needs_no_setting(self) -> None:
        self.assert_gains("numba_rows")


class Applications(TuningTest):
    def case(self, name: str) -> Tuning:
        return self.tuned(name, example("applications", name), "--budget", "5s")

    def test_a_kernel_with_a_printf_is_replayed_only_where_it_prints_nothing(self) -> None:
        tuning = self.case("silent")
        self.assertEqual(set(tuning.rules("recompiled")), {"with_printf"}, tuning.messages)
        self.assertIn("argument 1 (.divisor) as a constant", tuning.messages)
        self.assertIn("its launches print", self.case("prints").messages)

    def test_pinned_memory_is_put_back_unless_the_host_could_tell(self) -> None:
        tuning = self.case("pinned")
        self.assertEqual(set(tuning.rules("recompiled")), {"with_flag", "with_progress"}, tuning.messages)
        tuning = self.case("thread")
        self.assertEqual(set(tuning.rules("recompiled")), {"with_flag"}, tuning.messages)
        self.assertIn("which another thread or process may be using", tuning.messages)
        self.assertIn("where it may wait for the host", self.case("waits").messages)

    def test_float_atomics_get_a_rule_that_is_off(self) -> None:
        tuning = self.case("atomics")
        self.assertFalse(tuning.rules("unchecked")["with_atomics"]["enabled"], tuning.messages)

    def test_one_rule_covers_a_wavefront(self) -> None:
        tuning = self.case("wavefront")
        self.assertIn("1200 launches changed", self.applied(tuning, example("applications", "wavefront")))
