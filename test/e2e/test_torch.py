"""Runs torch_cases.py and the examples with real models, in the Python of './dev fetch pytorch'."""

import os
import unittest

from harness import BUILD, CACHE, SOURCE, TOOLS, LhTest, extended

PYTHON = TOOLS / "pytorch/bin/python"


@unittest.skipUnless(PYTHON.exists(), "needs ./dev fetch pytorch")
class Torch(LhTest):
    def python(self, script, *arguments):
        self.env.update(PYTHONPATH=str(BUILD / "python"), HF_HOME=os.environ.get("HF_HOME", str(CACHE / "huggingface")))
        return self.call("-B", SOURCE / script, *arguments, program=PYTHON).stdout

    def test_a_small_model(self):
        self.python("test/e2e/torch_cases.py", "Small")

    @extended
    def test_graphs_and_tuning(self):
        self.python("test/e2e/torch_cases.py", "Graphs", "Tuning")

    @extended
    def test_a_language_model_gives_pytorchs_tokens(self):
        output = self.python("examples/generate_text.py", "--tokens", 12)
        self.assertIn("The tokens are PyTorch's.", output)
        self.assertNotRegex(output, r"graph 2|  pytorch  |for each size")

    @extended
    def test_a_vision_model_gives_pytorchs_classes(self):
        self.assertIn("The classes are PyTorch's", self.python("examples/classify_image.py"))
