"""The commands in the docs run, and the schemas and the help agree with the parser."""

import json
import re
import subprocess

import jsonschema
import yaml

from harness import BUILD, QUICK, SOURCE, LhTest

SCHEMAS = {path.stem: json.loads(path.read_text()) for path in (SOURCE / "schemas").iterdir()}
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").rglob("*.md"))]


def commands_of(page):
    return re.findall(r"^    ((?:lh|lh-exec|lh-qualify|mlir-gen|source)(?: .*)?)$", page.read_text(), re.M)


class Docs(LhTest):
    def test_commands(self):
        self.use_card()
        self.write("bin/sbatch", "#!/bin/sh\necho 7\n")
        (self.folder / "bin/sbatch").chmod(0o755)
        self.env.update(PATH=f"{self.folder}/bin:{BUILD}/bin:{self.env['PATH']}", LH_QUALIFY_CASES="1",
                        LH_CUDA_DRIVER="libabsent.so")
        ran = 0
        for page in PAGES:
            (self.folder / page.stem).mkdir()
            for command in commands_of(page) if page.stem != "figures" else []:
                # The simulator is slow at the shipped sizes.
                command = re.sub("^(lh run xegpu_first_sweep|lh-qualify)", r"\1 --sizes 32 32 32", command)
                # No time is looked at, so none needs to be steady.
                command = re.sub(r"^lh run( \w\S*)?", r"\g<0> --set measure.max_time_s=0.01", command)
                done = subprocess.run(["bash", "-c", command], cwd=self.folder / page.stem, env=self.env,
                                      capture_output=True, text=True)
                needs_hopper = page.stem == "hopper" and command.startswith("lh-exec")
                self.assertEqual(done.returncode, 3 if needs_hopper else 0, f"{page.name}: {command}\n{done.stderr}")
                ran += 1
        self.assertGreater(ran, 40)
        listing = self.call("-tf", "try-a-card/lh-xe-report.tar.gz", program="tar").stdout
        self.assertRegex(listing, "conformance.json(?s:.*)xegpu_llm.json|xegpu_llm.json(?s:.*)conformance.json")

    def test_the_benchmarks_plan(self):
        for command in commands_of(SOURCE / "docs/figures.md"):
            if not command.startswith("lh-exec"):
                plan = re.sub(r"^lh (run|pack)| -o \S+| --fresh", "", command)
                self.call("-c", f"cd {SOURCE} && {BUILD}/bin/lh plan {plan}", program="bash")

    def test_links(self):
        for page in PAGES:
            for file, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text()):
                headings = re.findall(r"^#+ (.*)", (page.parent / file).read_text(), re.M)
                self.assertIn(anchor, [""] + [h.lower().replace(" ", "-").replace("`", "") for h in headings],
                              (page.name, file))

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
        for path in sorted((SOURCE / "configs").iterdir()):
            text = path.read_text()
            value, clean = yaml.safe_load(text), plan(text)
            loud = re.sub(r"\bf(16|32)\b", r"FP\1", re.sub(r"\bbf16\b", "bfloat16", text)).replace("4096", "4_096")
            for variant in (yaml.safe_dump(value, sort_keys=False, explicit_start=True, explicit_end=True, indent=6),
                            yaml.safe_dump(value, sort_keys=False, canonical=True), json.dumps(value, indent="\t"),
                            "\ufeff---\r\n" + loud.replace("\n", "  \r\n") + "\r\n\r\n"):
                self.assertEqual(plan(variant), clean, variant)
