"""Adam's constants, clipping, freezing, accumulating and the average follow PyTorch, through the C API."""

import ctypes

import numpy as np
import pytest
from harness import BUILD, convert, random

torch = pytest.importorskip("torch")
save_file = pytest.importorskip("safetensors.torch").save_file
nn = torch.nn

STEPS, TOLERANCE = 100, 1e-4


class Trainer:
    def __init__(self, flags):
        self.snn = ctypes.CDLL(str(BUILD / "lib" / "libsnn.so"))
        self.snn.snn_last_error.restype = ctypes.c_char_p
        self.model, self.trainer, settings = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
        self.call("settings_create", ctypes.byref(settings))
        for name, value in flags.items():
            self.call("settings_set", settings, name.encode(), str(value).encode())
        self.call("model_load", b"model.snn", ctypes.byref(self.model))
        self.call("trainer_create", self.model, settings, ctypes.byref(self.trainer))
        self.snn.snn_settings_free(settings)

    def call(self, name, *arguments):
        assert getattr(self.snn, f"snn_{name}")(*arguments) == 0, self.snn.snn_last_error()

    def step(self, x, y):
        self.call("trainer_step", self.trainer, x.ctypes, y.ctypes, ctypes.c_size_t(len(x)), None)

    def accumulate(self, x, y):
        outputs = np.empty_like(y)
        self.call("trainer_forward", self.trainer, x.ctypes, ctypes.c_size_t(len(x)), outputs.ctypes)
        self.call("trainer_accumulate", self.trainer, (2 * (outputs - y) / y.size).ctypes, None)

    def read(self, name, owner, layers):
        """What snn_model_get_layer() or its like gives for each of the layers, end to end."""
        parts = [np.empty(p.numel(), np.float32) for layer in layers for p in layer.parameters()]
        for index in range(len(layers)):
            self.call(
                name, owner, ctypes.c_size_t(index), parts[2 * index].ctypes, parts[2 * index + 1].ctypes
            )
        return np.concatenate(parts)

    def close(self):
        self.snn.snn_trainer_free(self.trainer)
        self.snn.snn_model_free(self.model)


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors]).numpy()


def torch_optimizer(parameters, flags):
    common = {"lr": flags["lr"], "weight_decay": flags.get("weight-decay", 0)}
    if flags["optimizer"] == "sgd":
        return torch.optim.SGD(parameters, momentum=flags.get("momentum", 0), **common)
    kind = torch.optim.Adam if flags["optimizer"] == "adam" else torch.optim.AdamW
    betas = flags.get("beta1", 0.9), flags.get("beta2", 0.999)
    return kind(parameters, betas=betas, eps=flags.get("epsilon", 1e-8), **common)


ADAM = {"optimizer": "adam", "lr": 0.003}
CASES = {
    "constants": {**ADAM, "beta1": 0.8, "beta2": 0.95, "epsilon": 1e-3},
    "clipping": {"optimizer": "sgd", "lr": 0.05, "momentum": 0.9, "clip-norm": 0.5},
    "freezing": {**ADAM, "optimizer": "adamw", "weight-decay": 0.1, "freeze": "1-2"},
    "average": {**ADAM, "average": 0.98},
    "all": {**ADAM, "beta2": 0.95, "weight-decay": 0.01, "clip-norm": 0.5, "freeze": "1-2", "average": 0.9},
}


@pytest.mark.parametrize("parts", [0, 3], ids=["whole steps", "accumulated"])
@pytest.mark.parametrize("case", CASES)
def test_a_hundred_steps_end_in_the_weights_of_torch(case, parts):
    flags = CASES[case]
    torch.manual_seed(1)
    layers = [nn.Linear(12, 40), nn.LayerNorm(40), nn.Linear(40, 24), nn.Linear(24, 3)]
    network = nn.Sequential(layers[0], layers[1], nn.Tanh(), layers[2], nn.Tanh(), layers[3])
    save_file(network.state_dict(), "m.safetensors")
    convert("m.safetensors", "--activation", "tanh", "--task", "regress")
    network[:2].requires_grad_("freeze" not in flags)
    trainer, optimizer = Trainer(flags), torch_optimizer(network.parameters(), flags)
    start, history, clipped = flat(network.parameters()), [], 0

    for step in range(STEPS):
        optimizer.zero_grad()
        for part in range(parts or 1):
            x = random(16 + 40 * part, 12, seed=step)
            y = np.sin(x[:, :3]) + x[:, 3:6] * x[:, 6:9]
            nn.functional.mse_loss(network(torch.tensor(x)), torch.tensor(y)).backward()
            (trainer.accumulate if parts else trainer.step)(x, y)
        if parts:
            want = flat(torch.zeros_like(p) if p.grad is None else p.grad for p in network.parameters())
            got = trainer.read("trainer_get_gradient", trainer.trainer, layers)
            assert np.abs(got - want).max() < TOLERANCE
            trainer.call("trainer_apply", trainer.trainer)
        if "clip-norm" in flags:
            clipped += nn.utils.clip_grad_norm_(network.parameters(), flags["clip-norm"]) > flags["clip-norm"]
        optimizer.step()
        history.append(flat(network.parameters()))

    want = np.average(history, axis=0, weights=flags.get("average", 0.0) ** np.arange(STEPS)[::-1])
    difference = np.abs(trainer.read("model_get_layer", trainer.model, layers) - want).max()
    trainer.close()
    print(f"{case}: the weights differ by at most {difference:.1e}")
    assert difference < TOLERANCE < np.abs(want - start).max() / 100
    assert clipped > STEPS / 4 or "clip-norm" not in flags
