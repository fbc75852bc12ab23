"""Under a preference for L1 or for a small carve-out, the theoretical occupancy is the GPU's, or unknown."""

from tests.gpu.harness import GpuTest, Json, example, ncu_launches, needs_ncu, record

PREFERENCES = ("none", "device", "function", "carve-out")
WITH_SHARED_MEMORY = (
    ("none", "4096"),
    ("function", "256"),
    ("function", "4096"),
    ("device", "20000"),
    ("carve-out", "4096", "25"),
    ("carve-out", "4096", "100"),
)
COUNTER_ERROR = 0.01


def recorded_kernel(*arguments: str, options: tuple[str, ...] = ()) -> Json:
    name = ".".join(("cache_config", *arguments, *options))
    kernel: Json = record(name, example("cache_config", *arguments), *options).report["kernels"][0]
    return kernel


class Occupancy(GpuTest):
    def test_a_preference_does_not_limit_a_kernel_without_shared_memory(self) -> None:
        for preference in PREFERENCES:
            with self.subTest(preference=preference):
                kernel = recorded_kernel(preference)
                self.assertEqual(kernel["theoretical_occupancy"], 1)
                self.assertFalse({"barriers", "shared"} & set(kernel["limiters"]), kernel["limiters"])
                self.assertEqual(kernel["achieved_source"], "measured")
                self.assertGreater(kernel["achieved_occupancy"], 0.9)

    def test_that_needs_no_counters(self) -> None:
        for preference in PREFERENCES:
            with self.subTest(preference=preference):
                kernel = recorded_kernel(preference, options=("--light",))
                self.assertEqual(kernel["theoretical_occupancy"], 1)

    def test_barriers_do_limit_a_kernel(self) -> None:
        recording = record("cache_config.barriers", example("cache_config", "none", "barriers"))
        if float(recording.report["devices"][0]["compute_capability"]) < 9:
            self.skipTest("barriers limit blocks from 9.0 on")
        kernel = recording.report["kernels"][0]
        self.assertEqual(kernel["limiters"], ["barriers"])
        self.assertLessEqual(kernel["achieved_occupancy"], kernel["theoretical_occupancy"] + COUNTER_ERROR)

    @needs_ncu
    def test_a_figure_that_is_shown_is_that_of_ncu(self) -> None:
        for arguments in (*((preference,) for preference in PREFERENCES), *WITH_SHARED_MEMORY):
            with self.subTest(arguments=arguments):
                kernel = recorded_kernel(*arguments)
                name = ".".join(("cache_config", *arguments))
                expected = ncu_launches(name, example("cache_config", *arguments))[0].theoretical
                if kernel["theoretical_occupancy"] is None:
                    self.assertIn(arguments, WITH_SHARED_MEMORY)
                    self.assertNotEqual(arguments[0], "none")
                    self.assertIsNone(kernel["limiters"])
                else:
                    self.assertAlmostEqual(kernel["theoretical_occupancy"], expected, places=3)
