"""These tests need PyTorch, Transformers and JAX. `.ci/frameworks` installs and runs all."""

import torch

torch.set_num_threads(1)
