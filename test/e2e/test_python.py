"""The Python package, from the build folder and from its wheel."""

import os
import sys
import threading
import time
from unittest import mock

import numpy as np

from harness import BUILD, QUICK, SOURCE, TOOLS, LhTest, extended

sys.path[:0] = [str(BUILD / "python"), str(TOOLS / "nanobind")]
import lh  # noqa: E402

SOFTMAX = {"use": "softmax", "rows": 4, "columns": 24, "dtype": "f32", "dynamic": ["rows"]}
SUM_AND_SCALED = """
func.func @f(%x: tensor<?xi32>, %y: tensor<?xi32>, %factor: i32) -> (tensor<?xi32>, tensor<?xi32>) {
  %sum = arith.addi %x, %y : tensor<?xi32>
  %scaled = linalg.map ins(%x : tensor<?xi32>) outs(%x : tensor<?xi32>) (%value: i32, %unused: i32) {
    %product = arith.muli %value, %factor : i32
    linalg.yield %product : i32
  }
  return %sum, %scaled : tensor<?xi32>, tensor<?xi32>
}
"""
TIMES_SQUARES = """
func.func @f(%x: tensor<3x8xf32>, %w: tensor<8x16xf32>) -> tensor<3x16xf32> {
  %zeros = arith.constant dense<0.0> : tensor<3x16xf32>
  %squares = arith.mulf %w, %w : tensor<8x16xf32>
  %y = linalg.matmul ins(%x, %squares : tensor<3x8xf32>, tensor<8x16xf32>) outs(%zeros : tensor<3x16xf32>)
    -> tensor<3x16xf32>
  return %y : tensor<3x16xf32>
}
"""


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


class Foreign:
    """A tensor of a library that lh has never heard of."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        return mock.Mock(from_dlpack=lambda tensor: Foreign(np.from_dlpack(tensor)))


class PythonTest(LhTest):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, self.env))
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)


class Kernels(PythonTest):
    def test_tensors_of_any_layout_and_library(self):
        kernel = lh.compile(SOFTMAX, schedule="cpu")
        self.assertEqual(kernel.inputs, (lh.Declaration("x", "f32", ("rows", 24)),))
        x = normal(7, 24)
        frozen = x.copy()
        frozen.flags.writeable = False
        unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(7, 24)
        for given in (
            x,
            normal(24, 9).T,
            normal(6, 48)[::-1, ::2],
            np.broadcast_to(x[0], (3, 24)),
            frozen,
            unaligned,
            x.astype(">f4"),
            x[:0],
        ):
            np.testing.assert_allclose(kernel(given), softmax(given), rtol=1e-5)
        np.testing.assert_allclose(kernel(Foreign(x)).array, softmax(x), rtol=1e-5)
        out = np.empty_like(x)
        self.assertIs(kernel(x, out=out), out)
        np.testing.assert_allclose(out, softmax(x), rtol=1e-5)

        for call, words in (
            (lambda: kernel(x[:, :5]), r"'x' is \[7, 5\], and the kernel takes \[rows, 24\]"),
            (lambda: kernel(x.astype(np.float64)), "is of f64"),
            (lambda: kernel(x.astype(np.complex64)), "must be of f32"),
            (lambda: kernel(x, x), r"takes 1 input\(s\) \(x\), and was given 2"),
            (lambda: kernel("text"), "must be a tensor"),
            (lambda: kernel(None), "must be a tensor"),
            (lambda: kernel(x, out=frozen), "writable"),
            (lambda: kernel(x, out=np.empty((24, 7), np.float32).T), "contiguous"),
            (lambda: kernel(x, out=x), "overlaps"),
        ):
            self.assertRaisesRegex(lh.Error, words, call)

    def test_mlir_text_with_a_scalar_and_two_results(self):
        kernel = lh.compile(SUM_AND_SCALED)
        x = np.arange(5, dtype=np.int32)
        self.assertEqual(
            [each.tolist() for each in kernel(x, x.view(np.uint32), 3)], [[0, 2, 4, 6, 8], [0, 3, 6, 9, 12]]
        )
        self.assertRaisesRegex(lh.Error, r"'arg1' is \[4\]", kernel, x, x[:4], 3)

    def test_generated_text_with_bound_weights_saved_and_loaded(self):
        text = lh.gen(use="mlp", layers=[16, 32, 8], m=5, dtypes=np.float32, post_ops=[])
        self.env["PYTHONPATH"] = os.pathsep.join(sys.path[:2])
        self.assertEqual(
            text,
            self.call(
                "-Bm",
                "lh.mlir_gen",
                "mlp",
                "--layers",
                "16,32,8",
                "--set",
                "m=5",
                "--dtypes",
                "f32",
                "--set",
                "post_ops=[]",
                program=sys.executable,
            ).stdout,
        )
        lh.compile(text, constant=["arg1", "arg2"]).save("bundle")
        x, first, second = normal(5, 16), normal(16, 32), normal(32, 8)
        bound = lh.load("bundle").bind(first.copy(), second.T.copy().T)
        np.testing.assert_allclose(bound(x), x @ first @ second, rtol=1e-4, atol=1e-4)
        self.write("bundle/manifest.json", "{")
        self.assertRaisesRegex(lh.Error, "manifest.json", lh.load, "bundle")

    def test_what_follows_from_constants_is_computed_once(self):
        kernel = lh.compile(TIMES_SQUARES, constant=["arg1"])
        x, w = normal(3, 8), normal(8, 16)
        bound, before = kernel.bind(w), x @ w**2
        np.testing.assert_allclose(bound(x), before, atol=1e-4)
        w *= 2
        np.testing.assert_allclose(bound(x), before, atol=1e-4)
        np.testing.assert_allclose(kernel(x, w), 4 * before, atol=1e-4)

    def test_a_gpus_kernel_takes_the_hosts_tensors(self):
        for schedule in ("xegpu", "amdgpu"):
            kernel = lh.compile(SOFTMAX, schedule=schedule)
            with self.assertWarnsRegex(UserWarning, "the simulator"):
                for x in (normal(3, 24), normal(70, 24)):
                    np.testing.assert_allclose(kernel(x), softmax(x), rtol=1e-5)

    def test_a_whole_program_that_updates_its_input(self):
        add = """func.func @add(%x: memref<8xf32>, %sum: memref<8xf32>) {
                   linalg.add ins(%x, %sum : memref<8xf32>, memref<8xf32>) outs(%sum : memref<8xf32>)
                   return
                 }"""
        x, start = normal(8), normal(8)
        kernel = lh.compile(add, schedule="cpu/program")
        for _ in range(2):
            np.testing.assert_array_equal(kernel(x, start), x + start)

        kernel = lh.compile({"use": str(SOURCE / "test/workbench/accumulated.yaml")}, schedule="xegpu")
        with self.assertWarnsRegex(UserWarning, "the simulator"):
            np.testing.assert_array_equal(kernel(x, start), x + start)

    def test_other_threads_run_during_a_call(self):
        kernel = lh.compile({"sizes": [512] * 3, "dtypes": "f32"}, params={"threads": 1})
        a, out = normal(512, 512), normal(512, 512)
        kernel(a, a)
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)  # so only a call that releases the GIL lets the other in
        seen, stop = [], threading.Event()

        def watch():
            while not stop.is_set():
                seen.append(time.sleep(0.0001))

        watcher = threading.Thread(target=watch)
        watcher.start()
        before = len(seen)
        for _ in range(200):
            if len(seen) == before:
                kernel(a, a, out=out)
        after = len(seen)
        stop.set()
        watcher.join()
        self.assertGreater(after, before)


class Compiling(PythonTest):
    def test_the_cache_follows_every_file_that_was_read(self):
        text = (SOURCE / "examples/column_peak.yaml").read_text()
        self.write("a folder/base.yaml", text)
        self.write("a folder/mine.yaml", {"use": "base.yaml", "rows": 3, "columns": 2})
        x = np.array([[1, -5], [-2, 4], [0, 3]], np.float32)
        first = lh.compile("a folder/mine.yaml")
        self.assertEqual(first(x).tolist(), [2, 5])
        with mock.patch("subprocess.Popen", side_effect=AssertionError):
            self.assertEqual(lh.compile("a folder/mine.yaml").folder, first.folder)
        next(first.folder.glob("*.so")).write_text("damaged")
        self.assertEqual(lh.compile("a folder/mine.yaml")(x).tolist(), [2, 5])
        self.write("a folder/base.yaml", text.replace("arith.maximumf", "arith.addf"))
        self.assertEqual(lh.compile("a folder/mine.yaml")(x).tolist(), [3, 12])

    def test_errors_are_the_tools(self):
        for workload, options, words in (
            ({"use": "softmax", "rowz": 1}, {}, "^config: .*rowz.*rows"),
            ("func.func @f(%x: tensor<2xf32>) {\n  wrong\n}", {}, r"\.mlir:2:3: "),
            (SOFTMAX, {"schedule": "cpv"}, "cpu"),
            ({"dtypes": "f32"}, {"params": {"reg_tile": [6, 5]}}, "whole-registers"),
            (7, {}, "a workload is"),
        ):
            self.assertRaisesRegex(lh.Error, words, lh.compile, workload, **options)
        self.assertRaisesRegex(lh.Error, "no bundle", lh.load, "absent")
        self.assertRaisesRegex(lh.Error, "absent.yaml", lh.run, "absent.yaml")

    def test_a_compiler_that_crashes(self):
        crashing = self.folder / self.write("crash", "#!/bin/sh\nkill -SEGV $$\n")
        crashing.chmod(0o755)
        with mock.patch("lh.tool.LH", crashing):
            self.assertRaisesRegex(lh.Error, "SIGSEGV", lh.compile, SOFTMAX)
        self.assertEqual(list((self.folder / "cache/lh/python/kernels").iterdir()), [])

    def test_a_sweep_from_a_dict_or_a_file(self):
        self.write("mine.yaml", {"use": "softmax", "columns": 8})
        config = {
            "workload": {"use": "mine.yaml"},
            "schedule": "cpu",
            "measure": QUICK,
            "sweep": {"grid": {"workload.rows": [1, 2]}},
        }
        results = lh.run(config)
        self.assertEqual(
            [(point["workload"]["rows"], point["status"]) for point in results["points"]], [(1, "ok"), (2, "ok")]
        )
        self.assertEqual(results["points"][0]["workload"]["payload"].get("file", "mine.yaml"), "mine.yaml")
        self.assertEqual(
            lh.run(self.write("sweep.yaml", config), set={"workload.rows": 3}, output="r.json")["counts"],
            self.results("r.json")["counts"],
        )


class Wheel(LhTest):
    @extended
    def test_it_needs_nothing_of_the_checkout(self):
        wheel = self.call(BUILD, ".", program=SOURCE / "scripts/make-wheel.sh").stdout.strip()
        self.call("-m", "venv", "env", program=sys.executable)
        self.call("install", "--quiet", wheel, program=self.folder / "env/bin/pip")
        self.env["PATH"] = str(self.folder / "env/bin")
        self.write("sweep.yaml", {"workload": {"sizes": [32, 32, 32]}})
        self.call(
            "-c",
            """if True:
            import lh, ml_dtypes, numpy as np
            assert "linalg.matmul" in lh.gen(use="mlp", layers=[128, 512, 128])
            lh.compile({"use": "softmax", "rows": 64}, schedule="cpu").save("bundle")
            out = lh.load("bundle")(np.ones((64, 4096), ml_dtypes.bfloat16))
            assert out.dtype == ml_dtypes.bfloat16 and (out == 1 / 4096).all()
            assert lh.run("sweep.yaml")["counts"]["ok"] == 1
            assert (lh.prefix / "include/lh/lh.h").exists()""",
            program="python",
        )
        self.assertIn("linalg.matmul", self.call(program="mlir-gen").stdout)
        self.assertIn(f"{self.folder}/env/", self.call("doctor", program="lh").stdout)
