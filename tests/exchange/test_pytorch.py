"""PyTorch's exporters and its optimizers."""

import ctypes
import gzip

import numpy as np
import pytest
from harness import BUILD, ROOT, assert_close, convert, outputs, random

torch = pytest.importorskip("torch")
save_file = pytest.importorskip("safetensors.torch").save_file
nn = torch.nn


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.randn(12))
        self.first, self.last = nn.Linear(12, 8), nn.Linear(8, 4)
        self.block = nn.Sequential(
            nn.LayerNorm(8), nn.Linear(8, 16), nn.GELU(), nn.Dropout(), nn.Linear(16, 8)
        )

    def forward(self, x):
        x = self.first((x.view(x.size(0), -1) - self.mean) / 3)
        return self.last(x + self.block(x)).chunk(2, dim=-1)[1].clamp(-0.5, 0.5)


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk, self.mean, self.spread = nn.Linear(12, 8), nn.Linear(8, 2), nn.Linear(8, 1)
        self.norm, self.softplus = nn.RMSNorm(8), nn.Softplus(2)

    def forward(self, x):
        h = self.norm((3 * self.trunk(x.flatten(1))).sin())
        return torch.cat([self.mean(h).tanh(), self.softplus(self.spread(h))], 1)


def chain(*between):
    return nn.Sequential(nn.Flatten(), nn.Linear(12, 8), *between, nn.Linear(8, 3))


def unsettled(network):
    """Gives the norms gains and statistics that are not their defaults."""
    for name, tensor in network.state_dict().items():
        if tensor.dim() == 1:
            tensor.uniform_(0.5, 1.5) if name.endswith("var") else tensor.normal_()
    return network.eval()


NETWORKS = {
    "batch norm": lambda: chain(nn.BatchNorm1d(8), nn.ReLU(), nn.BatchNorm1d(8)),
    "gates": lambda: chain(nn.GELU(), nn.LayerNorm(8), nn.GELU("tanh"), nn.SiLU(), nn.Softplus()),
    "kinks": lambda: chain(nn.LeakyReLU(0.1), nn.ELU(), nn.SELU(), nn.ReLU6(), nn.Hardtanh(), nn.PReLU()),
    "softmax": lambda: nn.Sequential(chain(nn.Tanh(), nn.Softmax(1), nn.Sigmoid()), nn.LogSoftmax(-1)),
    "residual": Residual,
    "two heads": TwoHeads,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize(
    ("dynamo", "opset", "dynamic"),
    [
        (False, 9, True),
        (False, 13, True),
        (False, 17, False),
        (False, 20, True),
        (True, 18, True),
        (True, 21, False),
    ],
)
def test_what_torch_exports_is_imported(name, dynamo, opset, dynamic):
    if name == "two heads" and not dynamo:
        pytest.skip("the older exporter has no RMSNorm")
    torch.manual_seed(1)
    network, rows = unsettled(NETWORKS[name]()), torch.tensor(random(6, 3, 4))
    axes = {"dynamic_shapes": ({0: "rows"},)} if dynamo else {"dynamic_axes": {"x": {0: "rows"}}}
    options = {"dynamo": dynamo, "opset_version": opset, "input_names": ["x"], **(axes if dynamic else {})}
    torch.onnx.export(network, (rows[:2],), "m.onnx", **options)
    convert("m.onnx")
    assert_close(outputs(rows.numpy()), network(rows).detach().numpy())


class Named(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2, self.fc3 = nn.Linear(12, 8), nn.Linear(8, 8), nn.Linear(8, 3)
        self.bn1, self.bn2 = nn.BatchNorm1d(8), nn.BatchNorm1d(8)

    def forward(self, x):
        return self.fc3(self.bn2(self.fc2(self.bn1(self.fc1(x)).relu())).relu())


@pytest.mark.parametrize(
    "make",
    [
        Named,
        lambda: chain(nn.BatchNorm1d(8), nn.ReLU()),
        lambda: chain(nn.ReLU(), nn.BatchNorm1d(8, affine=False)),
        lambda: chain(nn.LayerNorm(8), nn.ReLU()),
        lambda: nn.Sequential(nn.BatchNorm1d(12), nn.Linear(12, 8, bias=False), nn.ReLU(), nn.Linear(8, 3)),
        lambda: chain(nn.ReLU()).bfloat16(),
    ],
)
def test_a_state_dict_is_imported(make):
    torch.manual_seed(1)
    network, rows = unsettled(make()), random(6, 12)
    save_file(network.state_dict(), "m.safetensors")
    convert("m.safetensors", "--activation", "relu")
    assert_close(outputs(rows), network.float()(torch.tensor(rows)).detach().numpy())


def snn_losses(batches: list[tuple[np.ndarray, np.ndarray]]) -> list[float]:
    """Trains model.snn a step at a time, through the C API."""
    snn = ctypes.CDLL(str(BUILD / "lib" / "libsnn.so"))
    snn.snn_last_error.restype = ctypes.c_char_p
    model, trainer, loss = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_float()
    assert snn.snn_model_load(b"model.snn", ctypes.byref(model)) == 0, snn.snn_last_error()
    assert snn.snn_trainer_create(model, None, ctypes.byref(trainer)) == 0, snn.snn_last_error()
    losses = []
    for x, y in batches:
        status = snn.snn_trainer_step(
            trainer, x.ctypes, y.ctypes, ctypes.c_size_t(len(x)), ctypes.byref(loss)
        )
        assert status == 0, snn.snn_last_error()
        losses.append(loss.value)
    snn.snn_trainer_free(trainer)
    snn.snn_model_free(model)
    return losses


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"lr": 0.03}),
        ("SGD", {"lr": 0.01, "momentum": 0.9, "weight_decay": 0.01}),
        ("Adam", {"lr": 0.001}),
        ("AdamW", {"lr": 0.001, "weight_decay": 0.1}),
    ],
)
def test_a_hundred_steps_follow_the_losses_of_torch(name, options):
    torch.manual_seed(1)
    network = nn.Sequential(
        nn.Linear(784, 320), nn.ReLU(), nn.Linear(320, 160), nn.ReLU(), nn.Linear(160, 10)
    )
    save_file(network.state_dict(), "m.safetensors")
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    flags += ["--activation", "relu"]
    convert("m.safetensors", "--task", "classify", "--optimizer", name.lower(), "--batch", "64", *flags)
    with gzip.open(ROOT / "models" / "mnist_train.csv.gz") as file:
        digits = np.loadtxt(file, np.float32, delimiter=",", max_rows=6400)
    batches = [(part[:, 1:] / 255, part[:, 0].copy()) for part in np.split(digits, 100)]

    optimizer, want = getattr(torch.optim, name)(network.parameters(), **options), []
    for x, y in batches:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(network(torch.tensor(x)), torch.tensor(y).long())
        loss.backward()
        optimizer.step()
        want.append(loss.item())
    difference = np.abs(np.array(snn_losses(batches)) - want).max()
    print(f"{name} {options}: the losses differ by at most {difference:.1e}")
    assert want[-1] < want[0] - 0.1 and difference < 1e-3
