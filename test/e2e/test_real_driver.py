"""Intel's own Level Zero driver finds each card and takes lh's kernels, over a mock of the kernel module."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from harness import LH, SOURCE, TOOLS, LhTest, extended

ROOT = TOOLS / "driver/root"
LIBRARIES = ROOT / "usr/lib/x86_64-linux-gnu"
# By the compiler's name of the chip: revision, version, threads of an engine, and GiB of its own memory.
CHIPS = {"bmg": (0, "20 1 0", 8, 12), "bmg-g31": (0, "20 2 0", 8, 32), "lnl-m": (4, "20 4 4", 8, 0),
         "ptl-h": (4, "30 0 4", 10, 0), "ptl-u": (0, "30 1 0", 10, 0), "wcl": (0, "30 3 0", 10, 0),
         "pvc": (0x2F, "0 0 0", 8, 48)}
# Builds a bundle's launches into a command list. A wait for it would never end.
PREPARE = """
import json
from kernel_hosts import *
ze, bundle = LevelZero(), Path(sys.argv[1])
commands = ze.make("zeCommandListCreate", ze.context, ze.device, descriptor(0xF, 0, 0))
for launch in json.loads((bundle / "manifest.json").read_text())["points"][0]["launches"]:
    module = ze.module((bundle / launch["file"]).read_bytes(), launch["build_flags"])
    buffers = [ze.on_device(1 << 16) for _ in launch["args"]]
    ze.launch(commands, module, launch["entry"], launch["grid"], launch["block"], buffers)
    print("appended", launch["entry"])
"""


def arch_named(name):
    arch = yaml.safe_load((SOURCE / f"archs/{name}.yaml").read_text())
    return {**arch_named(arch["extends"]), **arch} if "extends" in arch else arch


@extended
class RealDriver(LhTest):
    @classmethod
    def setUpClass(cls):
        cls.mock = Path(tempfile.mkdtemp(prefix="lh-test-")) / "fake-xe.so"
        cls.addClassCleanup(shutil.rmtree, cls.mock.parent)
        subprocess.run(["clang++-22", "-std=c++20", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-idirafter",
                        ROOT / "usr/include", SOURCE / "test/xedriver/FakeXe.cpp", "-o", cls.mock], check=True)

    def put_in(self, name, arch):
        """Returns a script that starts a program beside that card."""
        slot = "0000:03:00.0"
        tree, pci = self.folder / name, f"sys/bus/pci/devices/{slot}"
        for file, text in {"dev/dri/renderD128": "", f"{pci}/vendor": "0x8086\n", f"{pci}/class": "0x030000\n",
                           f"{pci}/device": f"{arch['pci_ids'][0]:#06x}\n",
                           f"{pci}/tile0/gt0/freq0/max_freq": f"{round(arch['clock_ghz'] * 1000)}\n"}.items():
            self.write(f"{name}/{file}", text)
        links = {f"dev/dri/by-path/pci-{slot}-render": "../renderD128", f"{pci}/driver": "../../drivers/xe",
                 "drivers/libze_intel_gpu.so.1": LIBRARIES / "libze_intel_gpu.so.1"}
        for node in ("card0", "renderD128"):
            links[f"{pci}/drm/{node}/device"] = f"../../../{slot}"
            links[f"sys/class/drm/{node}"] = f"../../bus/pci/devices/{slot}/drm/{node}"
        for link, target in links.items():
            (tree / link).parent.mkdir(parents=True, exist_ok=True)
            (tree / link).symlink_to(target)

        # The driver needs the C library that was unpacked with it.
        start = self.folder / self.write(f"{name}/start", f"""#!/bin/sh
            FAKE_XE_EXE=$1 exec {LIBRARIES}/ld-linux-x86-64.so.2 --preload {self.mock} \\
              --library-path {LIBRARIES}:{ROOT}/usr/lib "$@"
            """)
        start.chmod(0o755)
        revision, version, threads, memory = CHIPS[arch["ocloc_device"]]
        cores = arch["xe_cores"]
        slices = next(count for count in (cores // 4, cores // 2, 1) if count and cores % count == 0)
        self.env.pop("ZE_ENABLE_ALT_DRIVERS", None)
        # Direct submission would wait for a ring buffer that nothing reads.
        self.env.update(
            FAKE_XE_MODEL=f"{arch['pci_ids'][0]} {revision} {version} {slices} {cores} {threads} 8 {memory}",
            FAKE_XE_TREE=str(tree), FAKE_XE_START=str(start), LH_SYSTEM_ROOT=str(tree),
            LD_LIBRARY_PATH=str(tree / "drivers"), NEOReadDebugKeys="1", EnableDirectSubmission="0",
            NEO_CACHE_PERSISTENT="0", PYTHONPATH=str(SOURCE / "test/e2e"), OPENBLAS_NUM_THREADS="1")
        return start

    def test_each_architecture(self):
        archs = {path.stem: arch_named(path.stem) for path in sorted((SOURCE / "archs").iterdir())}
        for name, arch in archs.items():
            if arch.get("target") != "xe":
                continue
            with self.subTest(name):
                self.call("pack", "--sizes", 64, 64, 64, "--set", f"arch={name}", "-o", f"bundle-{name}")
                start = self.put_in(name, arch)
                card = json.loads(self.call(LH, "devices", "--json", program=start).stdout)[0]
                self.assertEqual((card["selector"], card["usable"], card["engines"]),
                                 ("gpu:0", True, 8 * arch["xe_cores"]))
                done = self.call(Path(sys.executable).resolve(), "-Bc", PREPARE, f"bundle-{name}", program=start)
                self.assertIn("appended matmul", done.stdout)
