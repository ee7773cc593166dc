#!/usr/bin/env python3
"""Prints a photo's five likeliest ImageNet classes, by SqueezeNet 1.1 on the GPU."""

import argparse

import numpy as np
import tessera
from PIL import Image, ImageOps

TRAINING_MEANS = (104, 117, 123)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="the .param file")
parser.add_argument("photo")
arguments = parser.parse_args()

photo = ImageOps.exif_transpose(Image.open(arguments.photo))
if photo.mode == "I;16":  # which `convert` would clip
    photo = photo.point(lambda grey: grey / 257)
bgr = np.asarray(photo.convert("RGB").resize((227, 227)))[..., ::-1] - TRAINING_MEANS

model = tessera.Model(arguments.model)
scores = model(bgr.transpose(2, 0, 1)).ravel()

for index in np.argsort(-scores)[:5]:
    print(f"{index:3} = {scores[index]:.4f}")
