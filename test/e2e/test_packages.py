"""Installed or unpacked, lh works in any folder, and reads nothing of the checkout."""

import shutil

from harness import BUILD, SOURCE, LhTest, extended


class Packages(LhTest):
    def use(self, prefix):
        lh = prefix / "bin/lh"
        for flags in ([], ["cpu_llm", "--set", "baselines=[]", "--set", "measure.max_time_s=0.01"]):
            self.assertIn("check=ok", self.call("run", *flags, "--sizes", 20, 32, 48, program=lh).stdout)
        self.assertIn("linalg.matmul", self.call("mlp", program=prefix / "bin/mlir-gen").stdout)
        self.call("plan", "own_dispatch", program=lh)
        refusal = self.call("plan", "--set", "params.k_tile=1", program=lh, code=2).stderr
        self.assertIn(f"{prefix}/share/lh/schedules/xegpu.yaml", refusal)
        self.assertEqual([path.name for path in prefix.rglob("*") if path.is_symlink()], ["mlir-gen"])

    def test_an_installation_can_move(self):
        self.call("--install", BUILD, "--prefix", "first", program="cmake")
        self.use(shutil.move(self.folder / "first", self.folder / "a second"))

    def test_the_archive_carries_all_but_glibc(self):
        archive = self.call(BUILD, ".", program=SOURCE / "scripts/make-archive.sh").stdout.strip()
        self.call("-xf", archive, program="tar")
        prefix = self.folder / archive.removesuffix(".tar.gz")
        for file in (*(prefix / "lib/lh").iterdir(), prefix / "bin/lh", prefix / "bin/lh-exec"):
            for line in self.call(file, program="ldd").stdout.splitlines():
                self.assertRegex(line, rf"{prefix}|linux-vdso|ld-linux|lib[cm]\.so|statically linked", file)
        self.env["PATH"] = "/nonexistent"
        self.use(prefix)
        self.assertIn(f"{prefix}/lib/lh/ld.lld", self.call("doctor", program=prefix / "bin/lh").stdout)

    @extended
    def test_the_deb_names_its_dependencies(self):
        self.call("--config", BUILD / "CPackConfig.cmake", "-B", ".", program="cpack")
        depends = self.call("-f", next(self.folder.glob("*.deb")), "Depends", program="dpkg-deb").stdout
        for package in ("libmlir-22", "libyaml-cpp", "libze1", "lld-22"):
            self.assertIn(package, depends)
