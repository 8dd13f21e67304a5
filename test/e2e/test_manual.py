"""The commands in the docs run, and the schemas and the help agree with the parser."""

import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import jsonschema
import yaml

from harness import BUILD, EXTENDED, LH, LH_EXEC, QUICK, SOURCE, TOOLS, LhTest
from listings import Reader, install, steps_of

SCHEMAS = {path.stem: json.loads(path.read_text()) for path in (SOURCE / "schemas").iterdir()}
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").rglob("*.md"))]
GUIDES = SOURCE / "docs/guides"
TORCH_PYTHON = TOOLS / "pytorch/bin/python"


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


class Pages(Reader):
    """Each page is followed in an empty folder. test_workbench.py does that for the tutorial."""

    @classmethod
    def setUpClass(cls):
        cls.prefix = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="lh-test-")))
        install(cls.prefix)

    def setUp(self):
        super().setUp()
        self.env.update(PATH=f"{self.folder}/bin:{self.env['PATH']}", LH_CUDA_DRIVER="libabsent.so",
                        PYTHONPATH=f"{BUILD}/python:{TOOLS}/nanobind", PYTHONDONTWRITEBYTECODE="1")
        self.use_python(sys.executable)

    def use_program(self, name, script):
        (self.folder / self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n")).chmod(0o755)

    def use_python(self, path):
        self.use_program("python3", f'exec {path} "$@"')

    def follow_guide(self, name, **options):
        return self.follow(GUIDES / f"{name}.md", self.prefix, **options)

    def test_the_pages_that_need_nothing_else(self):
        tested_apart = ("tutorial", "tune", "gate-ci", "pytorch", "try-a-card", "stage-by-stage", "figures")
        pages = [page for page in PAGES if page.stem not in tested_apart and steps_of(page)]
        self.assertGreater(len(pages), 15)
        for page in pages:
            with self.subTest(page.name):
                self.setUp()
                self.follow(page, self.prefix)

    def test_tune(self):
        self.use_program("sbatch", "echo 7")
        self.follow_guide("tune")
        self.assertEqual(len(self.results("all.json")["winners"]), 2)

    def test_gate_ci(self):
        self.use_ocloc()
        self.use_card()
        self.assertEqual(self.follow_guide("gate-ci").count("pass: 1 compared"), 3)

    def test_stage_by_stage(self):
        self.use_ocloc()
        page = SOURCE / "docs/internals/stage-by-stage.md"
        self.follow(page, self.prefix)
        for stage in self.call("dump", "--list").stdout.split():
            self.assertIn(f"`{stage}`", page.read_text())

    @unittest.skipUnless(TORCH_PYTHON.exists(), "needs ./dev fetch pytorch")
    def test_pytorch(self):
        self.use_python(TORCH_PYTHON)
        self.env["PYTHONPATH"] = str(BUILD / "python")  # it has a nanobind of its own
        self.assertEqual(self.follow_guide("pytorch").count("check=ok"), 2)

    def test_try_a_card(self):
        self.use_card()
        self.env["LH_QUALIFY_CASES"] = "1"
        # The card is the simulator, which is slow at the shipped sizes.
        self.follow_guide("try-a-card", adapt=lambda line: line.replace("lh-qualify", "lh-qualify --sizes 32 32 32"))
        listing = self.call("-tf", "lh-xe-report.tar.gz", program="tar").stdout
        for name in ("conformance.json", "xegpu_llm.json"):
            self.assertIn(name, listing)


class Docs(LhTest):
    def test_the_benchmarks_plan(self):
        commands = re.findall(r"^(?:    )?lh (?:run|pack) (.*)", (SOURCE / "docs/figures.md").read_text(), re.M)
        self.assertGreater(len(commands), 5)
        for arguments in commands:
            plan = re.sub(r" -o \S+| --fresh", "", arguments)
            self.call("-c", f"cd {SOURCE} && {LH} plan {plan}", program="bash")

    def test_the_reference_is_current(self):
        done = subprocess.run([sys.executable, SOURCE / "scripts/make-reference.py", LH, "--check"],
                              capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, f"run ./dev reference\n{done.stdout}{done.stderr}")

    def test_each_pass_has_a_test_of_its_own(self):
        tests = "".join(path.read_text() for path in (SOURCE / "test/lit").rglob("*.*") if path.is_file())
        names = re.findall(r"^ {6}--(lh-\S+)", self.call("opt", "--help").stdout, re.M)
        self.assertGreater(len(names), 30)
        self.assertEqual([name for name in names if not re.search(rf"(--|\(){name}(?![\w-])", tests)], [])

    def test_links(self):
        broken, reached = [], set()
        for page in PAGES:
            for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
                target = (page.parent / file).resolve() if file else page
                reached.add(target)
                if not target.exists() or (anchor and anchor not in anchors_of(target)):
                    broken.append(f"{page.name}: {file}#{anchor}")
        self.assertEqual(broken, [])
        self.assertEqual(set(PAGES) - reached, {SOURCE / "README.md"})

    def test_the_architecture_names_every_folder_and_only_files_that_exist(self):
        text = (SOURCE / "docs/internals/architecture.md").read_text()
        for folder in (SOURCE / "src").glob("*/"):
            if folder.is_dir():
                self.assertIn(f"| `{folder.name}` |", text)
        for path in re.findall(r"`((?:src|python|schemas|scripts)/[\w/.-]*)`", text):
            self.assertTrue("TARGET" in path or (SOURCE / path).exists(), path)

    def test_every_command_has_an_example_and_completes(self):
        commands = self.call("completion", "--words", "").stdout.split()
        self.assertIn("inspect", commands)
        for command in set(commands) - {"opt"}:
            self.assertIn("Example: ", self.call(command, "--help").stdout)
        self.assertRegex(self.call("--version").stdout, r"lh \S+, MLIR 22\.")
        self.env["PATH"] = f"{BUILD}/bin:{self.env['PATH']}"
        for words, wanted in (("du", "dump"), ("run cpu_l", "cpu_llm"), ("run --fre", "--fresh"),
                              ("dump --stage xegpu-w", "xegpu-wg"), ("plan --set params.reg_", "params.reg_tile")):
            script = (f"source <(lh completion bash); COMP_WORDS=(lh {words}); COMP_CWORD={len(words.split())};"
                      ' _lh; echo "${COMPREPLY[@]}"')
            self.assertEqual(self.call("-c", script, program="bash").stdout.strip(), wanted)

    def test_the_advice_for_a_missing_library_works_in_both_programs(self):
        config = self.write("c.yaml", {"schedule": "cpu", "workload": {"sizes": [8, 8, 8], "dtypes": "f32"},
                                       "measure": QUICK, "baselines": ["libxsmm"]})
        self.call("pack", config, "-o", "bundle")
        self.env["LH_BASELINE_PATH"] = str(self.folder)
        for program, arguments in ((LH, ["run", config]), (LH_EXEC, ["bundle"])):
            advice = re.search(r"--set '(.*?)'", self.call(*arguments, program=program, code=3).stderr)[1]
            self.assertIn("check=ok", self.call(*arguments, "--set", advice, program=program).stdout)

    def test_init_loses_nothing(self):
        for schedule in ("xegpu", "cpu", "cuda", "amdgpu"):
            self.call("init", f"{schedule}.yaml", "--schedule", schedule)
            self.assertRegex(self.call("plan", f"{schedule}.yaml").stdout, r"legal +12")
        self.assertIn("would be lost", self.call("init", "cpu.yaml", code=2).stderr)


def maps_in(schema, root, path=()):
    """Each closed map that a schema has: where it is, and its keys. 0 stands for a list's item."""
    schema = root["definitions"][schema["$ref"].split("/")[-1]] if "$ref" in schema else schema
    if schema.get("additionalProperties") is False:
        yield path, set(schema["properties"])
    inner = [(path, each) for each in schema.get("anyOf", []) + schema.get("allOf", [])]
    inner += [((*path, key), each) for key, each in schema.get("properties", {}).items()]
    if isinstance(schema.get("additionalProperties"), dict):
        inner.append(((*path, "own"), schema["additionalProperties"]))
    for place, each in inner:
        yield from maps_in(each, root, place)


class Schemas(LhTest):
    def test_shipped_files_are_valid(self):
        for folder, kind in (("configs", "config"), ("templates", "config"), ("benchmarks", "config"),
                             ("schedules", "schedule"), ("workloads", "workload")):
            for path in (SOURCE / folder).rglob("*.yaml"):
                jsonschema.validate(yaml.safe_load(path.read_text()), SCHEMAS[kind])

    def test_each_map_has_the_keys_that_the_parser_has(self):
        # The parser takes these out before it lists the rest.
        unlisted = {"version", "extends", "specialize"}
        looked = 0
        for kind in ("config", "workload", "schedule"):
            config = None if kind == "config" else {kind: "f.yaml"}
            for path, keys in maps_in(SCHEMAS[kind], SCHEMAS[kind]):
                value = {"zzzzzzzzzz": 1, **({"name": "tiled"} if "name" in keys else {})}
                for key in reversed(path):
                    value = {key: value, **({"name": "tiled"} if key in ("passes", "steps") else {})}
                self.write("f.yaml", {"extends": "cuda", **value} if kind == "schedule" else value)
                message = self.call("plan", self.write("c.yaml", config) if config else "f.yaml", code=2).stderr
                listed = set(message.strip().split("choose from: ")[-1].split(", "))
                self.assertEqual(listed - unlisted, keys - unlisted, (kind, path))
                with self.assertRaises(jsonschema.ValidationError):
                    jsonschema.validate(self.read("f.yaml"), SCHEMAS[kind])
                looked += 1
        self.assertGreater(looked, 20)

    def test_results_are_described_whole(self):
        self.write("c.yaml", {"schedule": "cpu", "workload": {"sizes": [8, 8, 8], "dtypes": "f32"}, "measure": QUICK,
                              "baselines": ["openblas"], "sweep": {"grid": {"k_tile": [4, 8]}}})
        results, schema = self.run_lh("c.yaml"), SCHEMAS["results"]
        for each in (results, json.loads(self.call("plan", "--json").stdout),
                     json.loads((SOURCE / "test/formats/v1/results.json").read_text())):
            jsonschema.validate(each, schema)
        point, definitions = results["points"][0], schema["definitions"]
        for value, described in ((results, schema), (point, definitions["point"]),
                                 (point["timing"], definitions["timing"]["anyOf"][0])):
            self.assertEqual(set(value) - {"relative_paths"}, set(described["properties"]) - {"relative_paths"})


class Spellings(LhTest):
    def test_shipped_configs_as_other_tools_write_them(self):
        def plan(text):
            (self.folder / "configs").mkdir(exist_ok=True)
            (self.folder / "configs/c.yaml").write_bytes(text.encode())
            results = json.loads(self.call("plan", "configs/c.yaml", "--json", "--top", 2).stdout)
            return results["counts"], results["points"]

        (self.folder / "examples").symlink_to(SOURCE / "examples")
        for number, path in enumerate(sorted((SOURCE / "configs").iterdir())):
            text = path.read_text()
            value, clean = yaml.safe_load(text), plan(text)
            loud = re.sub(r"\bf(16|32)\b", r"FP\1", re.sub(r"\bbf16\b", "bfloat16", text)).replace("4096", "4_096")
            variants = [yaml.safe_dump(value, sort_keys=False, explicit_start=True, explicit_end=True, indent=6),
                        yaml.safe_dump(value, sort_keys=False, canonical=True), json.dumps(value, indent="\t"),
                        "\ufeff---\r\n" + loud.replace("\n", "  \r\n") + "\r\n\r\n"]
            for variant in variants if EXTENDED else [variants[number % len(variants)]]:
                self.assertEqual(plan(variant), clean, variant)
