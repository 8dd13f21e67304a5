"""A language model with its real weights, through torch.compile(backend="lh"). Needs transformers."""

import argparse

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import lh.torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("prompt", nargs="?", default="A compiler turns a program into")
parser.add_argument(
    "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="its name on Hugging Face, or a folder"
)
parser.add_argument("--tokens", type=int, default=32)
parser.add_argument("--device", default="cpu")
arguments = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained(arguments.model)
model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32).to(arguments.device).eval()
prompt = tokenizer(arguments.prompt, return_tensors="pt").to(arguments.device)
expected = model.generate(**prompt, max_new_tokens=arguments.tokens, do_sample=False)

# PyTorch traces two graphs: one for a prompt of any length, and one for a token after a cache of any length.
model.forward = torch.compile(model.forward, backend="lh", dynamic=True)
tokens = model.generate(**prompt, max_new_tokens=arguments.tokens, do_sample=False)

print(lh.torch.explain())
print(tokenizer.decode(tokens[0]))
if not torch.equal(tokens, expected):
    raise SystemExit(f"PyTorch says: {tokenizer.decode(expected[0])}")
print("The tokens are PyTorch's.")
