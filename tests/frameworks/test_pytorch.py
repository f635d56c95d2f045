"""The probe on PyTorch, against dense Hessians, and against the same training without it."""

import copy
import random
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint
from transformers import BertConfig, BertForSequenceClassification, GPT2Config, GPT2LMHeadModel

import gensmooth
from gensmooth import InputError, Probe

_seeded = torch.Generator().manual_seed(0)
X, Y = torch.randn(48, 8, generator=_seeded), torch.randint(3, (48,), generator=_seeded)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


class Around(nn.Module):
    """A layer on sequences of four vectors of size two, and a readout."""

    def __init__(self, layer, call=lambda layer, x: layer(x)):
        super().__init__()
        self.layer, self.call, self.readout = layer, call, nn.Linear(8, 3)

    def forward(self, x):
        return self.readout(self.call(self.layer, x.view(-1, 4, 2)).flatten(1))


def perceptron(*middle):
    return nn.Sequential(nn.Linear(8, 6), *(middle or [nn.Tanh()]), nn.Linear(6, 3))


def looked_up(**options):
    return Around(nn.Embedding(2, 2, **options), lambda layer, x: layer((x[..., 0] > 0).long()))


class Cached(nn.Module):
    """Grows a buffer when it meets a longer batch, and keeps that length in an attribute."""

    def __init__(self):
        super().__init__()
        self.length = 0
        self.register_buffer("ramp", None, persistent=False)

    def forward(self, x):
        if len(x) > self.length:
            self.length, self.ramp = len(x), torch.linspace(1, 2, len(x))[:, None]
        return x * self.ramp[: len(x)]


class HooksItself(nn.Sequential):
    """Installs a hook at its first call and notes that, as Hugging Face's models do."""

    def forward(self, x):
        if not hasattr(self, "is_hooked"):
            self.is_hooked = self[0].register_forward_hook(lambda *call: 2 * call[-1])
        return super().forward(x)


def with_clipping_hooks():
    model = perceptron()
    for p in model.parameters():
        p.register_hook(lambda g: g.clamp(-0.01, 0.01))
    return model


def frozen_max_norm():
    model = looked_up(max_norm=0.3)
    # The training never looks up the second row, and so must never shorten it.
    model.call = lambda layer, x: layer(((x[..., 0] > 0) & (len(x) > 16)).long())
    model.layer.requires_grad_(False)
    return model


MODELS = {
    "clipping hooks": with_clipping_hooks,
    "tanh": perceptron,
    "relu": lambda: perceptron(nn.ReLU(inplace=True)),
    "batch norm": lambda: perceptron(nn.BatchNorm1d(6), nn.Tanh()),
    "lstm": lambda: Around(nn.LSTM(2, 2, batch_first=True), lambda layer, x: layer(x)[0]),
    "attention": lambda: Around(nn.TransformerEncoderLayer(2, 1, 4, 0.0, batch_first=True)),
}
WITH_SIDE_EFFECTS = {
    "dropout": lambda: perceptron(nn.Dropout(), nn.BatchNorm1d(6, momentum=None)),
    "spectral norm": lambda: perceptron(nn.utils.parametrizations.spectral_norm(nn.Linear(6, 6))),
    "max norm": lambda: looked_up(max_norm=0.3),
    "frozen max norm": frozen_max_norm,
    "late hook": lambda: perceptron(HooksItself(nn.Tanh())),
    "cache": lambda: perceptron(Cached()),
    "sparse": lambda: looked_up(sparse=True),
    "checkpoint": lambda: Around(
        nn.BatchNorm1d(4), lambda layer, x: checkpoint(layer, x, use_reentrant=False)
    ),
    "script": lambda: torch.jit.script(perceptron(nn.BatchNorm1d(6))),
}


def dense(model, loss=lambda call: cross_entropy(call(X.double()), Y)):
    """The weights, the gradient and the Hessian's norm, in float64 and from the whole matrix."""
    model = copy.deepcopy(model).double()
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}

    def f(w):
        pieces = zip(trained.items(), w.split([p.numel() for p in trained.values()]), strict=True)
        weights = {name: piece.view_as(p) for (name, p), piece in pieces}
        return loss(lambda *args, **more: functional_call(model, weights, args, more))

    w = nn.utils.parameters_to_vector(trained.values()).detach()
    with sdpa_kernel(SDPBackend.MATH):
        hessian = torch.autograd.functional.hessian(f, w)
        gradient = torch.autograd.functional.jacobian(f, w)
    return w, gradient, torch.linalg.eigvalsh(hessian).abs().max().item()


def train(model, optimiser, steps):
    for _ in range(steps):
        rows = torch.randint(len(X), (16,))
        optimiser.zero_grad()
        cross_entropy(model(X[rows]), Y[rows]).backward()
        optimiser.step()


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_each_column_along_a_training(name, training, caplog):
    model, last = MODELS[name](), None
    probe = Probe(model.parameters(), lambda: cross_entropy(model(X), Y))
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(6):
        model.train(training)
        point, (w, g, norm) = probe.measure(), dense(model)
        assert point.grad_norm == pytest.approx(g.norm().item(), rel=1e-3)
        assert point.curvature == pytest.approx(norm, rel=0.02)
        if last is not None:
            # The last weights under today's running statistics.
            earlier = copy.deepcopy(model)
            nn.utils.vector_to_parameters(last.float(), earlier.parameters())
            expected = (g - dense(earlier)[1]).norm() / (w - last).norm()
            assert point.secant == pytest.approx(expected.item(), rel=1e-2)
        last = w
        train(model.train(), optimiser, 5)
    assert caplog.text.count("has changed") == (name == "batch norm" and not training)


def everything_after_training(build, measure):
    torch.manual_seed(0), random.seed(0), np.random.seed(0)  # noqa: NPY002
    model = build()
    optimiser = torch.optim.SGD(model.parameters(), 0.1)

    def loss():
        torch.manual_seed(5), random.random(), np.random.rand()  # noqa: NPY002
        # No hook sees a call of `forward`, and TorchScript calls its layers unseen too.
        is_script = isinstance(model, torch.jit.ScriptModule)
        return cross_entropy(model(X) if is_script else model.forward(X), Y)

    probe = Probe(model.parameters(), loss)
    for _ in range(3):
        optimiser.zero_grad()
        for _ in range(2):  # At every place in a step that accumulates its gradient.
            measure(probe, loss)
            value = cross_entropy(model(torch.randn(16, 8)), Y[:16])
            measure(probe, loss)
            value.backward()
        measure(probe, loss)
        optimiser.step()
    grads = [p.grad.to_dense() for p in model.parameters() if p.requires_grad]
    tensors = [*model.state_dict().values(), *grads]
    states = [t.numpy().tobytes() for t in [*tensors, torch.get_rng_state()]]
    return states, random.random(), np.random.rand()  # noqa: NPY002


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@pytest.mark.parametrize("name", MODELS | WITH_SIDE_EFFECTS)
def test_the_training_is_the_same_to_the_bit(name):
    def measure(probe, _):
        assert probe.measure().curvature > 0

    build = (MODELS | WITH_SIDE_EFFECTS)[name]
    plain = everything_after_training(build, lambda *_: None)
    assert everything_after_training(build, measure) == plain


def test_a_bare_call_of_the_loss_would_change_it():
    plain = everything_after_training(perceptron, lambda *_: None)
    assert everything_after_training(perceptron, lambda _, loss: loss()) != plain


def test_frozen_unused_tied_and_linear_parameters():
    model = perceptron()
    unused, linear = nn.Parameter(torch.ones(3)), nn.Parameter(torch.zeros(1))
    model[0].requires_grad_(False)
    parameters = [*model.parameters(), unused, linear, model[2].weight]
    probe = Probe(parameters, lambda: cross_entropy(model(X), Y) + 2 * linear)
    for _ in range(2):
        point, (_, g, norm) = probe.measure(), dense(model)
        assert point.grad_norm == pytest.approx(np.hypot(g.norm().item(), 2), rel=1e-4)
        assert point.curvature == pytest.approx(norm, rel=0.02)
        assert np.isnan(point.secant)
        model.requires_grad_(True)
    assert Probe([linear], lambda: 2 * linear).measure()[:2] == (2, 0)


@pytest.mark.parametrize(
    "form",
    [
        lambda model: model,
        lambda model: model.named_parameters(),
        lambda model: dict(model.named_parameters()),
        lambda model: torch.optim.SGD(model.parameters()).param_groups,
    ],
)
def test_the_forms_of_the_parameters(form):
    model = perceptron()
    point = Probe(form(model), lambda: cross_entropy(model(X), Y)).measure()
    assert point.curvature == pytest.approx(dense(model)[2], rel=0.02)


@pytest.mark.parametrize("apart", [False, True])
def test_a_sum_over_batches(apart):
    model = perceptron()
    batches = zip(X.split(16), Y.split(16), strict=True)
    losses = [lambda x=x, y=y: cross_entropy(model(x), y) / 3 for x, y in batches]
    point = Probe(model, losses if apart else lambda: sum(loss() for loss in losses)).measure()
    _, g, norm = dense(model)
    assert point[:2] == pytest.approx((g.norm().item(), norm), rel=1e-3)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.float16])
def test_the_parameters_own_type(dtype):
    model = perceptron().to(dtype)
    before = copy.deepcopy(model.state_dict())
    point = Probe(model, lambda: cross_entropy(model(X.to(dtype)), Y)).measure()
    assert point.curvature == pytest.approx(dense(model)[2], rel=0.02)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


@pytest.mark.parametrize(
    "mode", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")]
)
def test_inside_a_mode(mode):
    model = perceptron()
    probe = Probe(model, lambda: cross_entropy(model(X), Y))
    for _ in range(2):
        with mode():
            point = probe.measure()
        assert point.curvature == pytest.approx(dense(model)[2], rel=0.02)
        train(model, torch.optim.SGD(model.parameters(), 1), 20)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_compiled_model():
    model = perceptron()
    compiled = torch.compile(model, backend="aot_eager")
    compiled(X)
    point = Probe(compiled, lambda: cross_entropy(compiled(X), Y)).measure()
    assert point.curvature == pytest.approx(dense(model)[2], rel=0.02)


@pytest.mark.parametrize("kind", ["gpt2", "bert"])
def test_hugging_face_models(kind):
    tokens = torch.randint(7, (3, 5))
    size = {"vocab_size": 7, "hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 2}
    size |= {"max_position_embeddings": 5, "initializer_range": 0.3}
    if kind == "gpt2":
        model, labels = GPT2LMHeadModel(GPT2Config(**size, bos_token_id=0, eos_token_id=0)), tokens
    else:
        model = BertForSequenceClassification(BertConfig(**size, intermediate_size=4))
        labels = torch.tensor([0, 1, 1])
    probe = Probe(model.parameters(), lambda: model(tokens, labels=labels).loss)
    with pytest.raises(InputError, match="dropout"):
        probe.measure()
    model.eval()
    *_, norm = dense(model, lambda call: call(tokens, labels=labels).loss)
    assert probe.measure().curvature == pytest.approx(norm, rel=0.02)
    with pytest.raises(InputError, match=r"return its \.loss"):
        Probe(model, lambda: model(tokens, labels=labels)).measure()


def test_dropout_that_begins_later_is_named_and_changes_nothing():
    model = perceptron(nn.Dropout(), nn.BatchNorm1d(6)).eval()
    probe = Probe(model, lambda: cross_entropy(model(X), Y))
    probe.measure()
    train(model.train(), torch.optim.SGD(model.parameters(), 0.1), 1)
    before = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    with pytest.raises(InputError, match=r"dropout.*model\.eval"):
        probe.measure()
    torch.testing.assert_close((model.state_dict(), torch.get_rng_state()), before, rtol=0, atol=0)
    assert len(probe.points) == 1


def test_dropout_that_shows_in_the_gradient_alone_is_named():
    model = perceptron(nn.Dropout())
    nn.init.zeros_(model[-1].weight)
    with pytest.raises(InputError, match="dropout"):
        Probe(model, lambda: cross_entropy(model(X), Y)).measure()


def test_a_draw_that_changes_nothing_and_a_mode_that_the_loss_sets():
    model = perceptron(nn.Dropout())

    def loss():
        value = cross_entropy(model.eval()(X), Y) + 0 * torch.rand([])
        model.train()
        return value

    point = Probe(model, loss).measure()
    assert all(module.training for module in model.modules())
    assert point.curvature == pytest.approx(dense(model.eval())[2], rel=0.02)


@pytest.mark.parametrize("factor", [1e-6, 1, 100])
def test_float16_neither_underflows_nor_overflows(factor):
    layer = nn.Linear(8, 40, bias=False)

    def loss():
        with torch.autocast("cpu", torch.float16):
            return factor * layer(X).float().square().mean()

    true = factor * 2 / (48 * 40) * torch.linalg.matrix_norm(X, 2).item() ** 2
    assert Probe(layer, loss).measure().curvature == pytest.approx(true, rel=0.02)


def test_a_loss_that_raises_at_nan_does_not_stop_the_training():
    w = nn.Parameter(torch.ones(1))
    probe = Probe([w], lambda: nn.functional.binary_cross_entropy(w.sqrt() / 2, torch.ones(1)))
    with torch.autograd.set_detect_anomaly(True):
        for value in 1, -1, 0, 1:
            w.data.fill_(value)
            probe.measure()
        assert torch.is_anomaly_enabled()
    expected = [0.5, np.nan, np.nan, 0.5]
    assert probe.points["curvature"].to_numpy() == pytest.approx(expected, nan_ok=True)


def test_a_fresh_batch_is_named():
    model, batches = perceptron(), iter(X.split(16))
    with pytest.raises(InputError, match="may take a fresh batch"):
        Probe(model, lambda: cross_entropy(model(next(batches)), Y[:16])).measure()


def test_a_batch_that_the_loop_replaces_is_named_and_spoils_no_secant(caplog):
    w, centre = nn.Parameter(torch.ones(2)), torch.zeros(2)
    probe = Probe([w], lambda: 3 * (w - centre).square().sum() / 2)
    probe.measure()
    centre, w.data = torch.full((2,), 100.0), 2 * w.data
    assert probe.measure().secant == pytest.approx(3)
    assert "has changed since the last point" in caplog.text


@pytest.mark.parametrize("bad", [torch.nan, torch.inf, 1000.0, 0.0])
def test_a_point_that_is_not_finite_is_recorded(bad):
    w = nn.Parameter(torch.ones(1))
    probe = Probe([w], lambda: w.exp() + 0 * w.abs().sqrt())
    for value in 1, bad, 2:
        w.data.fill_(value)
        probe.measure()
    expected = [np.exp(1), np.nan, np.exp(2)]
    assert probe.points["curvature"].to_numpy() == pytest.approx(expected, nan_ok=True)


class Square(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x * x

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context, incoming):
        return 2 * incoming * context.saved_tensors[0]


def with_backward(w):
    (value := w.square().sum()).backward()
    return value


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda w: w * w, r"scalar tensor, and gives a Tensor of shape \(2,\)"),
        (lambda w: w.sum().item(), "gives a float"),
        (lambda w: w.detach().sum(), "does not depend"),
        (lambda w: torch.ones(1, requires_grad=True), "does not depend"),
        (with_backward, "without calling backward"),
        (lambda w: Square.apply(w).sum() ** 2, "once_differentiable"),
        (lambda w: Square.apply(w).sum(), "once_differentiable"),
        (lambda w: checkpoint(torch.exp, w, use_reentrant=True).sum(), "cannot differentiate"),
    ],
)
def test_a_wrong_loss_is_named(loss, message):
    w = nn.Parameter(torch.ones(2))
    with pytest.raises(InputError, match=message):
        Probe([w], lambda: loss(w)).measure()
    assert w.grad is None


def test_wrong_arguments_are_named():
    w = nn.Parameter(torch.ones(2))
    for call, message in [
        (lambda: Probe([], w.sum), "is empty"),
        (lambda: Probe([w], w.sum()), "must be a function"),
        (lambda: Probe(np.ones(2), w.sum), "For NumPy or JAX"),
        (lambda: Probe([w.detach()], w.sum).measure(), "frozen"),
        (lambda: Probe([w], lambda stored=w @ w: stored).measure(), "a stored tensor"),
        (lambda: Probe([w], nn.MSELoss()).measure(), "TypeError.*missing 2"),
        (lambda: Probe([w], w.sum).measure(w), "takes no x"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_check_takes_real_tensors():
    answer = gensmooth.check(
        lambda x: torch.cosh(x).sum(), torch.ones(2).double(), gradient=torch.sinh, max_steps=10
    )
    assert answer.ell.rho == 1


def test_the_guide_opens_with_a_script_that_prints_what_it_shows(root, tmp_path):
    guide = (root / "docs" / "probe.md").read_text("utf-8")
    script, shown = re.search(r"```python\n(.+?)```\n\n```text\n(.+?)```", guide, re.S).groups()
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)

    def parts(text):
        words = re.split(r"(-?\d+\.\d+)", " ".join(text.split()))
        return words[::2], [*map(float, words[1::2])]

    # The last digits depend on the processor.
    assert parts(printed) == (parts(shown)[0], pytest.approx(parts(shown)[1], abs=0.03))
    assert len(Probe.load(tmp_path / "probed").points) == 40
