"""Gated, quantized and grouped products and convolutions are one contraction each, and right on every target."""

import random
from pathlib import Path

import draws
import numpy as np
import product_draws
from harness import BUILD, EXTENDED, OCLOC, QUICK, SOURCE, LhTest

GATED = {"use": "gated_matmul", "m": 20, "n": 70, "k": 96}
FEW_SMS = {"extends": "sm_90a", "sms": 4}


def forms_of(point):
    return [kernel["form"] for kernel in point["kernels"] if "form" in kernel]


class Products(LhTest):
    def run_draws(self, schedule, count, seed, types, **config):
        cases = product_draws.cases(count, seed, types, self.write)
        points = self.run_all_ok({"schedule": schedule, "cases": cases, **config}, count)["points"]
        self.assertEqual([(point["case"], point["kernels"]) for point in points if len(forms_of(point)) != 1], [])

    def test_random_points_on_the_cpu(self):
        self.run_draws("cpu", 1000 if EXTENDED else 24, 1, ["f32", "f32", "bf16", "f16"])

    def test_random_points_on_xe(self):
        self.run_draws("xegpu", 1000 if EXTENDED else 16, 2, ["bf16", "f16"])

    def test_random_points_on_hopper(self):
        self.use_cuda_card()
        self.run_draws("cuda", 200 if EXTENDED else 20, 3, ["bf16", "f16"], arch=FEW_SMS)

    def test_random_points_on_amd(self):
        for seed, chip in ((4, "gfx942"), (5, "gfx950")):
            self.run_draws("amdgpu", 300 if EXTENDED else 6, seed, ["bf16", "f16"], arch=chip)

    def test_int4_in_each_way_on_hopper(self):
        self.use_cuda_card()
        cases = [{"workload": {"use": "quantized_matmul", "m": m, "n": 136, "k": k, "group": group, "dtype": dtype},
                  "params": {"warp_mma": warps, "code_bytes": width, "split_k": parts}}
                 for m, k, group, dtype, warps, width, parts in (
                     (1, 128, 128, "bf16", True, 128, 1), (13, 768, 32, "f16", True, 128, 2),
                     (30, 512, 512, "bf16", True, 64, 1), (9, 2304, 32, "bf16", True, 128, 1),
                     (5, 512, 16, "f16", False, 128, 1), (70, 384, 128, "bf16", False, 64, 3))]
        points = self.run_all_ok({"schedule": "cuda", "arch": FEW_SMS, "cases": cases}, len(cases))["points"]
        self.assertEqual([forms_of(point) for point in points], [["quantized"]] * len(cases))

    def test_the_first_layers_of_vision_models(self):
        self.use_cuda_card()
        image = {"use": "conv2d", "batch": 2, "height": 28, "width": 42, "channels": 3, "filters": 16}
        cases = [{"workload": {**image, "kernel": 7, "stride": 2, "padding": 3}},
                 {"workload": {**image, "kernel": 14, "stride": 14, "padding": 0, "dtype": "f16"}}]
        for schedule in ("cpu", "xegpu", "cuda", "amdgpu"):
            points = self.run_all_ok({"schedule": schedule, "cases": cases}, 2)["points"]
            self.assertEqual([forms_of(point) for point in points], [["windows"]] * 2, schedule)
            # A line of taps, padded to 16 bytes, for each line of the filter.
            self.assertEqual([point["kernels"][-1]["sizes"]["k"] for point in points], [7 * 24, 14 * 48])

    def test_pytorchs_own_spellings_are_found(self):
        for name, form in (("conv2d", "windows"), ("int4_linear", "quantized"), ("gated_mlp", "gated")):
            self.call("pack", self.write("c.yaml", {
                "schedule": "cuda", "workload": {"mlir": str(SOURCE / f"test/programs/{name}.mlir")}}), "-o", name)
            self.assertEqual(forms_of(self.read(f"{name}/manifest.json")["points"][0]), [form])

    def test_groups_that_are_empty_uneven_or_out_of_order(self):
        self.use_cuda_card()
        numbers = np.random.default_rng(1)
        (self.folder / "in").mkdir()
        for name, shape in (("a", (150, 64)), ("b", (6, 24, 64))):
            np.save(self.folder / f"in/{name}.npy", numbers.integers(-3, 4, shape).astype(np.float16))
        workload = {"use": "grouped_matmul", "m": 150, "n": 24, "k": 64, "groups": 6, "dtype": "f16"}
        for schedule in ("cpu", "xegpu", "cuda", "amdgpu"):
            config = self.write("c.yaml", {"schedule": schedule, "workload": workload, "measure": QUICK})
            for ends in ([0, 0, 1, 149, 149, 150], [150] * 6, [70, -5, 900, 3, 70, 150]):
                np.save(self.folder / "in/ends.npy", np.array(ends, np.int32))
                point, = self.run_lh(config, "--load-tensors", "in")["points"]
                self.assertEqual((point["status"], forms_of(point)), ("ok", ["grouped"]), ends)

    def test_what_a_schedule_cannot_fuse_runs_as_several_kernels(self):
        older = self.write("older.yaml", {"extends": "cpu", "params": {"fuse_operands": False}})
        for config, cause in (({"schedule": older, "workload": GATED}, "fuse_operands is false"),
                              ({"schedule": "xegpu", "workload": {**GATED, "dtype": "f32"}}, "input-types")):
            point, = self.run_all_ok(config, 1)["points"]
            self.assertEqual(forms_of(point), [])
            self.assertRegex(" ".join(kernel.get("note", "") for kernel in point["kernels"]), cause)

    def test_each_rule_of_a_form_is_named(self):
        self.use_cuda_card()
        quantized = {"use": "quantized_matmul", "m": 4, "n": 32, "k": 256}
        grouped = {"use": "grouped_matmul", "m": 8, "n": 32, "k": 64}
        convolution = {"use": "conv2d", "batch": 1, "height": 12, "width": 12, "channels": 8, "filters": 8}
        for schedule, workload, params, rule in (
                ("cuda", GATED, {"swap": True}, "gated-tile"),
                ("cuda", grouped, {"cluster": 2}, "grouped-tile"),
                ("cuda", {**quantized, "dtype": "f16", "k": 48, "group": 16}, {}, "quantized-weights"),
                ("cuda", quantized, {"code_bytes": 32}, "quantized-tile"),
                ("cuda", {**quantized, "weights": "int8"}, {"warp_mma": True}, "warp-weights"),
                ("cuda", {**convolution, "stride": 9}, {}, "window-range"),
                ("xegpu", quantized, {"k_tile": 32}, "quantized-weights"),
                ("xegpu", convolution, {"repack_a": True}, "stored-operands"),
                ("xegpu", GATED, {"split_k": 2}, "whole-k"),
                ("amdgpu", {**quantized, "dtype": "f16", "group": 32}, {"k_tile": 64}, "quantized-tile"),
                ("amdgpu", {**convolution, "dtype": "f32", "channels": 3}, {}, "window-range"),
                ("amdgpu", quantized, {"repack_b": True}, "stored-operands"),
                ("amdgpu", grouped, {"split_k": 2}, "whole-k"),
                ("cpu", quantized, {"k_tile": 12}, "quantized-registers"),
                ("cpu", convolution, {"pack_a": False}, "windows-are-packed")):
            config = self.write("c.yaml", {"schedule": schedule, "workload": workload, "params": params,
                                           "measure": QUICK})
            # It is the cause of an illegal point, or the note of one that runs as several kernels.
            self.start("run", config, "-o", "results.json").communicate()
            self.assertIn(f"rule '{rule}'", (self.folder / "results.json").read_text())

    def test_xe_kernels_use_dpas_and_do_not_spill(self):
        if not OCLOC.exists():
            self.skipTest("needs ./dev fetch ocloc")
        self.use_ocloc()
        cases = [{"workload": {"use": name}}
                 for name in ("gated_matmul", "quantized_matmul", "grouped_matmul", "conv2d")]
        self.call("pack", self.write("c.yaml", {"schedule": "xegpu", "cases": cases}), "-o", "bundle")
        for point in self.read("bundle/manifest.json")["points"]:
            self.assertEqual(point["kernel"]["spill_bytes"], 0, point["workload"])
            self.assertGreater(point["kernel"]["main_loop"]["dpas"], 0, point["workload"])


class CpuStrategies(LhTest):
    def run_cases(self, cases, **config):
        return self.run_all_ok({"schedule": "cpu", "cases": cases, **config}, len(cases))["points"]

    def cases(self, types, change, params, count=6):
        """Random products, with the keys in `change` and the parameters that `params` draws."""
        cases = draws.cases(10 * count if EXTENDED else count, 5, types, lambda draw, _: params(draw), most=128)
        return [{**case, "workload": {**case["workload"], **change}} for case in cases]

    def test_dot_products(self):
        self.run_cases(self.cases(
            draws.CPU_TYPES[:9], {"transpose_a": False, "transpose_b": True},
            lambda draw: {"pack_a": False, "pack_b": False, "reg_tile": [draw.randint(1, 5), 16],
                          "k_tile": draw.choice([7, 64, 1000])}))

    def test_whole_registers_of_int4_at_both_widths(self):
        cases = [{"workload": {"use": "quantized_matmul", "m": m, "n": n, "k": k, "group": group, "dtype": dtype}}
                 for m, n, k, group, dtype in ((1, 70, 384, 128, "f32"), (3, 33, 512, 512, "bf16"),
                                               (8, 5, 2304, 256, "f16"))]
        for arch in ("avx2", {"extends": "avx512", "features": ["avx2", "fma", "f16c"]}):
            self.assertEqual({point["params"]["reg_tile"][1] for point in self.run_cases(cases, arch=arch)}, {32})

    def test_a_constant_b_is_packed_once(self):
        cases = self.cases(draws.CPU_TYPES[:9], {"constant": ["b"], "batch": None, "transpose_a": True}, lambda _: {})
        self.assertIn(True, [point["params"]["pack_once"] for point in self.run_cases(cases)])

    def test_split_k(self):
        cases = self.cases(draws.CPU_TYPES, {}, lambda draw: {"split_k": draw.randint(2, 5), "k_tile": 16})
        long = {"workload": {"sizes": [3, 5, 20000], "dtypes": "f32"}, "params": {"threads": 2}}
        self.assertEqual(self.run_cases([*cases, long])[-1]["params"]["split_k"], 2)

    def test_amx_on_an_emulator(self):
        """Where the CPU has AMX, the emulator withholds the permission to use it, and so runs all the same."""
        features = ["avx_vnni", "avx512_bf16", "amx_int8", "amx_bf16"]
        cpuinfo = Path("/proc/cpuinfo").read_text().replace(" avx2 ", " avx2 amx_int8 amx_bf16 ")
        self.env |= {"LH_CPUINFO": str(self.folder / self.write("cpuinfo", cpuinfo)),
                     "LD_PRELOAD": str(BUILD / "lib/lh/libamx_emulator.so")}
        cases = self.cases([["i8", "i32"], ["bf16", "f32"], ["bf16", "bf16"]], {"transpose_a": False},
                           lambda draw: {"flush_subnormals": True, "k_tile": draw.choice([64, 128, 512])})
        draw = random.Random(6)
        for case in cases:
            case["workload"]["sizes"][:2] = draw.randint(16, 90), draw.randint(16, 90)
        points = self.run_cases(cases, arch={"extends": "avx2", "dot_products": features})
        self.assertTrue(all(point["params"]["amx"] for point in points))
