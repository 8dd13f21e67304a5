"""A vision model with its real weights, through torch.compile(backend="lh"). Needs transformers and pillow."""

import argparse

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForImageClassification

import lh.torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("image", nargs="?", help="by default, a picture of the Mandelbrot set")
parser.add_argument("--model", default="google/vit-base-patch16-224", help="its name on Hugging Face, or a folder")
arguments = parser.parse_args()

size = (224, 224)
image = Image.open(arguments.image) if arguments.image else Image.effect_mandelbrot(size, (-2, -1.5, 1, 1.5), 30)
pixels = torch.from_numpy(np.array(image.convert("RGB").resize(size))).permute(2, 0, 1)[None] / 127.5 - 1
model = AutoModelForImageClassification.from_pretrained(arguments.model).eval()

with torch.no_grad():
    expected = model(pixels).logits[0]
    logits = torch.compile(model, backend="lh")(pixels).logits[0]

print(lh.torch.explain())
best = logits.softmax(0).topk(3)
for share, label in zip(best.values, best.indices):
    print(f"{share:.1%} {model.config.id2label[int(label)]}")
if not torch.equal(best.indices, expected.topk(3).indices):
    raise SystemExit("PyTorch has other classes")
print(f"The classes are PyTorch's, and the logits differ by at most {(logits - expected).abs().max():.1e}.")
