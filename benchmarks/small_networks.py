"""Small PyTorch networks on scikit-learn's digits, each with its optimiser, for `probe.py`."""

import torch
from sklearn.datasets import load_digits
from torch import nn

_pixels, _labels = load_digits(return_X_y=True)
IMAGES, LABELS = torch.tensor(_pixels / 16, dtype=torch.float32), torch.tensor(_labels)
MEASURED_ON = IMAGES[:256], LABELS[:256]


class Recurrent(nn.Module):
    """Reads an image row by row."""

    def __init__(self):
        super().__init__()
        self.lstm, self.readout = nn.LSTM(8, 32, batch_first=True), nn.Linear(32, 10)

    def forward(self, images):
        return self.readout(self.lstm(images.view(-1, 8, 8))[0][:, -1])


class Attention(nn.Module):
    """Takes an image's rows as tokens."""

    def __init__(self):
        super().__init__()
        self.embed, self.readout = nn.Linear(8, 16), nn.Linear(16, 10)
        self.position = nn.Parameter(torch.randn(8, 16) / 4)
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True)

    def forward(self, images):
        return self.readout(self.layer(self.embed(images.view(-1, 8, 8)) + self.position).mean(1))


def perceptron(activation):
    return nn.Sequential(
        nn.Linear(64, 128), activation(), nn.Linear(128, 128), activation(), nn.Linear(128, 10)
    )


def convolutional():
    return nn.Sequential(
        nn.Unflatten(1, (1, 8, 8)), nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8), nn.ReLU(),
        nn.Conv2d(8, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(256, 10),
    )  # fmt: skip


NETWORKS = {
    "tanh MLP, SGD": (lambda: perceptron(nn.Tanh), torch.optim.SGD, {"lr": 0.1}),
    "ReLU MLP, Adam": (lambda: perceptron(nn.ReLU), torch.optim.Adam, {"lr": 1e-3}),
    "CNN, momentum": (convolutional, torch.optim.SGD, {"lr": 0.01, "momentum": 0.9}),
    "LSTM, Adam": (Recurrent, torch.optim.Adam, {"lr": 5e-3}),
    "transformer, AdamW": (Attention, torch.optim.AdamW, {"lr": 3e-3}),
}


def checkpoints(name, seed, every, count):
    """Train on batches of 64, and yield the model after every so many steps."""
    torch.manual_seed(seed)
    batches = torch.Generator().manual_seed(seed)
    build, method, settings = NETWORKS[name]
    model = build()
    optimiser = method(model.parameters(), **settings)
    for step in range(every * count):
        if step % every == 0:
            yield model
        rows = torch.randint(len(IMAGES), (64,), generator=batches)
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(IMAGES[rows]), LABELS[rows]).backward()
        optimiser.step()
