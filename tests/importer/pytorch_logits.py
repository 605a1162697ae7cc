"""Takes a timm model's folder, an output folder and photos. Writes each one's input and logits."""

import sys
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image

folder, out, *photos = map(Path, sys.argv[1:])
model = timm.create_model(folder.name, checkpoint_path=folder / "model.safetensors").eval()
transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
images = torch.stack([transform(Image.open(photo).convert("RGB")) for photo in photos])
np.save(out / "images.npy", images.numpy())
np.save(out / "expected.npy", model(images).detach().numpy())
