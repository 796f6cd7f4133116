"""The float64 reference trains as PyTorch does. SNN_BUILD names the build folder, if it is not `build`."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
functional = torch.nn.functional

BUILD = Path(os.environ.get("SNN_BUILD", Path(__file__).parents[2] / "build"))

# The numbers of snn.h and graph.h.
INPUT, DENSE, ACTIVATION, SOFTMAX, LOG_SOFTMAX, DROPOUT, LAYER_NORM, ADD, FOURIER = range(9)
RMS_NORM, CONCAT = range(9, 11)
MSE, CROSS_ENTROPY, BINARY_CROSS_ENTROPY, HUBER, MAE, POISSON, SOFT_CROSS_ENTROPY = range(1, 8)
SGD, ADAM, ADAMW = range(3)
SIGMOID = 3
ACTIVATIONS = [
    lambda x, _: x,
    lambda x, _: x.relu(),
    lambda x, _: x.tanh(),
    lambda x, _: x.sigmoid(),
    functional.leaky_relu,
    functional.elu,
    lambda x, _: functional.gelu(x),
    lambda x, _: functional.gelu(x, approximate="tanh"),
    lambda x, _: functional.silu(x),
    lambda x, frequency: (frequency * x).sin(),
    lambda x, _: functional.softplus(x, threshold=40),
    lambda x, _: x.exp(),
    lambda x, limit: functional.hardtanh(x, -limit, limit),
]


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


def forward(nodes, parameters, batch):
    taken = 0

    def take(count):
        nonlocal taken
        taken += count
        return parameters[taken - count : taken]

    values = [batch["inputs"]]
    for index, node in enumerate(nodes[1:], 1):
        x, kind, width = values[node["inputs"][0]], node["kind"], node["width"]
        if kind == DENSE:
            weights = take(width * x.shape[1]).view(width, -1)
            y = functional.linear(x, weights, take(width) if node["biased"] else None)
        elif kind == LAYER_NORM:
            gains = take(width)
            y = functional.layer_norm(
                x, [width], gains, take(width) if node["biased"] else None, node["constant"]
            )
        elif kind == RMS_NORM:
            y = functional.rms_norm(x, [width], take(width), node["constant"])
        elif kind == ACTIVATION:
            y = ACTIVATIONS[node["activation"]](x, node["constant"])
        elif kind == DROPOUT:
            y = x * (batch[str(index)] != 0) / (1 - node["constant"])
        elif kind == FOURIER:
            angles = 2 * torch.pi / node["constant"] * x[:, :, None] * 2 ** torch.arange(node["octaves"])
            y = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
        elif kind == CONCAT:
            y = torch.cat([x, values[node["inputs"][1]]], 1)
        elif kind == ADD:
            y = x + values[node["inputs"][1]]
        else:
            y = x.softmax(1) if kind == SOFTMAX else x.log_softmax(1)
        values.append(y)
    return values[-1]


def row_losses(loss, last, outputs, targets):
    """Score the network's own outputs, where the reference goes back to the logits."""
    if loss in (CROSS_ENTROPY, SOFT_CROSS_ENTROPY):
        logits = outputs.log() if last["kind"] == SOFTMAX else outputs
        wanted = targets[:, 0].long() if loss == CROSS_ENTROPY else targets
        return functional.cross_entropy(logits, wanted, reduction="none")
    if loss == POISSON:
        likelihood = functional.poisson_nll_loss(outputs.log(), targets, reduction="none")
        return (likelihood + targets.xlogy(targets) - targets).mean(1)
    if loss != BINARY_CROSS_ENTROPY:
        criterion = {MSE: functional.mse_loss, HUBER: functional.huber_loss, MAE: functional.l1_loss}[loss]
    elif last["kind"] == ACTIVATION and last["activation"] == SIGMOID:
        criterion = functional.binary_cross_entropy
    else:
        criterion = functional.binary_cross_entropy_with_logits
    return criterion(outputs, targets, reduction="none").mean(1)


def by_node(problem, key):
    return [tensor(problem[key][first:end]) for first, end in itertools.pairwise(problem["starts"])]


def warm_optimizer(problem, parts):
    if problem["optimizer"] == SGD:
        optimizer = torch.optim.SGD(parts, momentum=problem["momentum"], weight_decay=problem["decay"])
    else:
        kind = torch.optim.Adam if problem["optimizer"] == ADAM else torch.optim.AdamW
        optimizer = kind(parts, betas=problem["betas"], eps=problem["epsilon"], weight_decay=problem["decay"])
    for part, first, second in zip(parts, by_node(problem, "first"), by_node(problem, "second"), strict=True):
        adam = {"step": tensor(problem["updates"]), "exp_avg": first, "exp_avg_sq": second}
        optimizer.state[part] = {"momentum_buffer": first} if problem["optimizer"] == SGD else adam
    return optimizer


@pytest.mark.parametrize("seed", range(120))
def test_the_reference_trains_as_pytorch_does(seed):
    problem = json.loads(subprocess.check_output([BUILD / "tests" / "print_problem", str(seed)]))
    start, nodes = tensor(problem["weights"]), problem["nodes"]
    parts = by_node(problem, "weights")
    for part, node in zip(parts, nodes, strict=True):
        part.requires_grad_(not node["frozen"])
    optimizer = warm_optimizer(problem, parts)
    for step in problem["steps"]:
        batch = {key: tensor([row[key] for row in step["rows"]]) for key in step["rows"][0]}
        outputs = forward(nodes, torch.cat(parts), batch)
        loss = row_losses(problem["loss"], nodes[-1], outputs, batch["targets"]) @ batch["weight"]
        assert loss.item() == pytest.approx(step["loss"], rel=1e-9)
        optimizer.param_groups[0]["lr"] = step["rate"]
        optimizer.zero_grad()
        loss.backward()
        if problem["clip_norm"]:
            torch.nn.utils.clip_grad_norm_(parts, problem["clip_norm"])
        optimizer.step()
    parameters = torch.cat(parts)
    assert (tensor(problem["trained"]) - parameters).norm() <= 1e-9 * (parameters - start).norm()
