"""Other programs launch bundles through lh.h."""

import ctypes as c
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import c_host
import numpy as np
from c_host import BAD_ARGUMENT, BAD_BUNDLE, Refused, bind, launch, lh, open_kernel, tensor

from harness import BUILD, SOURCE, LhTest

# A product of two dynamic sizes, scratch between two kernels, and a constant in the bundle.
SCALED_SUMS = """
func.func @f(%x: tensor<?x?x8xf32>, %w: tensor<40x8xf32>) -> (tensor<?x40xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %steps = arith.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]> : tensor<8xf32>
  %flat = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x?x8xf32> into tensor<?x8xf32>
  %rows = tensor.dim %flat, %c0 : tensor<?x8xf32>
  %e0 = tensor.empty(%rows) : tensor<?x8xf32>
  %wide = linalg.broadcast ins(%steps : tensor<8xf32>) outs(%e0 : tensor<?x8xf32>) dimensions = [0]
  %scaled = arith.mulf %flat, %wide : tensor<?x8xf32>
  %e1 = tensor.empty(%rows) : tensor<?x40xf32>
  %z1 = linalg.fill ins(%zero : f32) outs(%e1 : tensor<?x40xf32>) -> tensor<?x40xf32>
  %y = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                      affine_map<(m, n, k) -> (m, n)>]
    ins(%scaled, %w : tensor<?x8xf32>, tensor<40x8xf32>) outs(%z1 : tensor<?x40xf32>) -> tensor<?x40xf32>
  %e2 = tensor.empty(%rows) : tensor<?xf32>
  %z2 = linalg.fill ins(%zero : f32) outs(%e2 : tensor<?xf32>) -> tensor<?xf32>
  %sums = linalg.reduce { arith.addf } ins(%y : tensor<?x40xf32>) outs(%z2 : tensor<?xf32>) dimensions = [1]
  return %y, %sums : tensor<?x40xf32>, tensor<?xf32>
}
"""
WORK = c.CFUNCTYPE(None, c.c_void_p, c.c_int)
RUN = c.CFUNCTYPE(None, c.c_void_p, c.c_int, WORK, c.c_void_p)


class Threads(c.Structure):
    _fields_ = [("run", RUN), ("pool", c.c_void_p), ("count", c.c_int)]


def integers(seed, *shape):
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(np.float32)


def results_for(x):
    rows = x.shape[0] * x.shape[1]
    return [np.full((rows, 40), np.nan, np.float32), np.full(rows, np.nan, np.float32)]


class OnTheCpu(LhTest):
    manifest = None

    def setUp(self):
        super().setUp()
        self.bundle = self.folder / "bundle"
        if not OnTheCpu.manifest:
            self.call(
                "pack",
                self.write(
                    "c.yaml",
                    {
                        "workload": {"mlir": self.write("f.mlir", SCALED_SUMS), "constant": ["arg1"]},
                        "schedule": "cpu",
                        "params": {"threads": 3, "wg_tile": [12, 16], "reg_tile": [6, 16]},
                        "arch": "avx2",
                        "variants": [{"name": "few", "when": "m <= 8"}],
                    },
                ),
                "-o",
                "bundle",
            )
            OnTheCpu.manifest = {path.name: path.read_bytes() for path in self.bundle.iterdir()}
        self.restore()
        self.kernel = open_kernel(self.bundle)
        self.addCleanup(lh.lh_close, self.kernel)
        self.w = integers(0, 40, 8)

    def restore(self):
        self.bundle.mkdir(exist_ok=True)
        for name, contents in OnTheCpu.manifest.items():
            (self.bundle / name).write_bytes(contents)

    def assert_right(self, kernel, x, constants, queue=None):
        outputs = results_for(x)
        launch(kernel, [x, *constants], outputs, queue=queue)
        wanted = (x.reshape(-1, 8) * np.arange(1, 9)) @ self.w.T
        np.testing.assert_array_equal(outputs[0], wanted)
        np.testing.assert_array_equal(outputs[1], wanted.sum(1))

    def assert_refused(self, status, words, call, *arguments, **options):
        with self.assertRaisesRegex(Refused, words) as caught:
            call(*arguments, **options)
        self.assertEqual(caught.exception.status, status)

    def test_it_lists_its_tensors_and_infers_shapes(self):
        found = c_host.Declaration()
        c_host.check(lh.lh_input(self.kernel, c.c_size_t(0), c.byref(found)))
        self.assertEqual(
            (found.name, found.tensor.shape[: found.tensor.rank], found.constant), (b"arg0", [-1, -1, 8], 0)
        )
        c_host.check(lh.lh_input(self.kernel, c.c_size_t(1), c.byref(found)))
        self.assertEqual((found.name, found.constant), (b"arg1", 1))
        self.assertEqual(lh.lh_output(self.kernel, c.c_size_t(2), c.byref(found)), BAD_ARGUMENT)
        outputs = (c_host.Tensor * 2)()
        c_host.check(lh.lh_infer(self.kernel, c_host.listed([integers(1, 3, 5, 8), self.w]), outputs, None))
        self.assertEqual([each.shape[: each.rank] for each in outputs], [[15, 40], [15]])

    def test_any_sizes_with_constants_given_or_bound(self):
        bound = bind(self.kernel, [self.w])
        copying = open_kernel(self.bundle, host_memory=1)
        for shape in ((1, 1), (2, 4), (3, 3), (7, 31), (0, 5)):
            x = integers(1, *shape, 8)
            self.assert_right(self.kernel, x, [self.w])
            self.assert_right(bound, x, [])
            self.assert_right(copying, x, [self.w])
        self.assert_refused(BAD_ARGUMENT, "bound already", bind, bound, [])
        self.assert_refused(BAD_ARGUMENT, r"'arg1' is \[40, 7\]", bind, self.kernel, [integers(0, 40, 7)])
        lh.lh_close(bound)
        lh.lh_close(copying)

    def test_a_bound_kernel_outlives_the_other(self):
        kernel = open_kernel(self.bundle)
        bound = bind(kernel, [self.w])
        lh.lh_close(kernel)
        shutil.rmtree(self.bundle)
        self.assert_right(bound, integers(1, 5, 5, 8), [])
        lh.lh_close(bound)

    def test_several_threads_at_once(self):
        with ThreadPoolExecutor(4) as pool:
            list(
                pool.map(
                    lambda seed: self.assert_right(self.kernel, integers(seed, 1 + seed % 7, 1 + seed, 8), [self.w]),
                    range(200),
                )
            )

    def test_the_callers_threads(self):
        shares = []

        def run_backwards(_, count, work, job):
            shares.append(count)
            for share in reversed(range(count)):
                work(job, share)

        self.assert_right(self.kernel, integers(1, 9, 11, 8), [self.w], c.byref(Threads(RUN(run_backwards), None, 2)))
        self.assertEqual(set(shares), {2})

    def test_wrong_arguments_launch_nothing(self):
        x = integers(1, 2, 3, 8)
        outputs = results_for(x)
        huge, untyped, headless = tensor(x), tensor(x), tensor(x)
        huge.shape[0], untyped.dtype, headless.data = 1 << 62, 99, None
        for inputs, results, words in (
            ([x[0], self.w], outputs, "'arg0' has 2 dimension"),
            ([integers(1, 2, 3, 9), self.w], outputs, r"'arg0' is \[2, 3, 9\]"),
            ([x.astype(np.float64), self.w], outputs, "is of f64, and the kernel takes f32"),
            ([untyped, self.w], outputs, "type 99"),
            ([headless, self.w], outputs, "has no data"),
            ([huge, self.w], outputs, "arg0|dynamic size"),
            ([tensor(x, x.ctypes.data + 1), self.w], outputs, "alignment must be 4"),
            ([x, self.w], [outputs[0][:5], outputs[1]], r"'out0' is \[5, 40\].* is 6"),
            ([x, self.w], [outputs[0], outputs[0][0, :6]], "'out1' overlaps output 'out0'"),
            ([x, self.w], [outputs[0], x[0, 0, :6]], "'out1' overlaps input 'arg0'"),
        ):
            self.assert_refused(BAD_ARGUMENT, words, launch, self.kernel, inputs, results)
        for workspace, words in (
            ((0, 0), "need a workspace"),
            ((64, 1), "need a workspace"),
            ((65, 1 << 20), "alignment"),
        ):
            self.assert_refused(BAD_ARGUMENT, words, launch, self.kernel, [x, self.w], outputs, workspace)
        self.assertEqual(lh.lh_launch(None, None, None, None, c.c_size_t(0), None), BAD_ARGUMENT)
        self.assertEqual(lh.lh_launch(self.kernel, None, None, None, c.c_size_t(0), None), BAD_ARGUMENT)
        self.assertTrue(all(np.isnan(output).all() for output in outputs))
        self.assert_refused(BAD_ARGUMENT, "no point 'zz'", open_kernel, self.bundle, point=b"zz")
        self.assert_refused(BAD_ARGUMENT, "device 'gpu:1'", open_kernel, self.bundle, device=b"gpu:1")

    def test_a_damaged_bundle(self):
        self.assert_refused(BAD_BUNDLE, "no bundle", open_kernel, self.folder / "nothing")
        for name, contents in OnTheCpu.manifest.items():
            for damaged in (contents[: len(contents) // 2], b"", contents[:20] + b"\2" + contents[21:]):
                (self.bundle / name).write_bytes(damaged)
                self.assert_refused(BAD_BUNDLE, "bundle", open_kernel, self.bundle)
            (self.bundle / name).unlink()
            self.assert_refused(BAD_BUNDLE, "bundle", open_kernel, self.bundle)
            self.restore()
        manifest = self.read("bundle/manifest.json")
        manifest["points"][0]["launches"][0]["args"].pop()
        self.write("bundle/manifest.json", manifest)
        self.assert_refused(BAD_BUNDLE, "launches are not those", open_kernel, self.bundle)
        del manifest["points"][0]["checksum"]
        manifest["points"][0]["launches"][0]["entry"] = "absent"
        self.write("bundle/manifest.json", manifest)
        self.assert_refused(BAD_BUNDLE, "no kernel 'absent'", open_kernel, self.bundle)


class OnGpus(LhTest):
    def pack(self, schedule):
        self.call(
            "pack",
            self.write(
                "c.yaml",
                {
                    "workload": {"sizes": [16, 45, 64], "dynamic": ["m"], "constant": ["b"]},
                    "schedule": schedule,
                    "variants": [{"name": "few", "when": "m <= 8", "params": {"split_k": 1}}],
                },
            ),
            "-o",
            "bundle",
        )

    def test_the_callers_cuda_memory(self):
        self.pack("cuda")
        self.use_cuda_card()
        self.assertIn(
            "alignment must be 64", self.call(c_host.__file__, "cuda", "bundle", program=sys.executable).stdout
        )
        self.env["LH_CUDA_DRIVER"] = "libabsent.so"
        script = "import c_host\ntry: c_host.open_kernel('bundle')\nexcept c_host.Refused as e: print(e.status, e)"
        self.env["PYTHONPATH"] = str(SOURCE / "test/e2e")
        self.assertIn("3 NVIDIA's driver is missing", self.call("-Bc", script, program=sys.executable).stdout)

    def test_the_callers_level_zero_list_has_no_race(self):
        self.pack("xegpu")
        self.assertIn(
            "alignment must be 64", self.call("sim", "--", sys.executable, c_host.__file__, "xe", "bundle").stdout
        )
        with self.assertRaisesRegex(Refused, "Level Zero context"):
            open_kernel(self.folder / "bundle")

    def test_the_callers_hip_stream_has_no_race(self):
        self.pack("amdgpu")
        self.assertIn(
            "alignment must be 64", self.call("sim", "--", sys.executable, c_host.__file__, "amd", "bundle").stdout
        )

    def test_bundles_of_the_first_release_open(self):
        for name in ("bundle", "dynamic-bundle", "mlir-bundle", "mlp-bundle"):
            folder = SOURCE / "test/formats/v1" / name
            script = f"import c_host; c_host.open_kernel({json.dumps(str(folder))}, host_memory=1, device=b'sim')"
            self.env["PYTHONPATH"] = str(SOURCE / "test/e2e")
            self.call("-Bc", script, program=sys.executable)


class Installed(LhTest):
    def test_a_c_program_builds_with_pkg_config_and_with_cmake(self):
        self.call("--install", BUILD, "--prefix", "first", "--component", "runtime", program="cmake")
        prefix = shutil.move(self.folder / "first", self.folder / "second")
        self.call(
            "pack",
            "--set",
            "schedule=cpu",
            "-o",
            "bundle",
            "--set",
            "workload={use: softmax, rows: 8, columns: 64, dtype: f32, dynamic: [rows]}",
        )
        example = SOURCE / "examples/softmax.c"
        self.env["PKG_CONFIG_PATH"] = str(prefix / "lib/pkgconfig")
        flags = self.call("--cflags", "--libs", "lh", program="pkg-config").stdout.split()
        self.call("-std=c11", "-Wall", "-Werror", "-pedantic", example, *flags, "-o", "plain", program="clang-22")
        self.write(
            "project/CMakeLists.txt",
            f"""
            cmake_minimum_required(VERSION 3.20)
            project(example C)
            find_package(lh 0.1 REQUIRED)
            add_executable(example {example})
            target_link_libraries(example lh::runtime)""",
        )
        self.call(
            "-S",
            "project",
            "-B",
            "made",
            "-GNinja",
            "-DCMAKE_C_COMPILER=clang-22",
            f"-DCMAKE_PREFIX_PATH={prefix}",
            program="cmake",
        )
        self.call("--build", "made", program="cmake")
        for program in ("plain", "made/example"):
            self.assertEqual(
                self.call(program=self.folder / program).stdout, "rows=1 last=0.0156\nrows=6 last=0.7020\n"
            )

        self.call(SOURCE / "test/capi/allocations.c", *flags, "-o", "allocations", program="clang-22")
        self.assertEqual(self.call(program=self.folder / "allocations").stdout, "opening allocates: 1\nlaunching: 0\n")

    def test_the_library_needs_only_glibc_and_shows_only_its_header(self):
        library = BUILD / "lib/liblh_runtime.so"
        for line in self.call(library, program="ldd").stdout.splitlines():
            self.assertRegex(line, r"linux-vdso|ld-linux|lib[cm]\.so")
        header = (SOURCE / "include/lh/lh.h").read_text()
        for line in self.call("-D", "--defined-only", library, program="llvm-nm-22").stdout.splitlines():
            self.assertIn(line.split()[-1] + "(", header)
