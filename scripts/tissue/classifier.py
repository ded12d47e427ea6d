"""One hidden layer, fitted to labels that may name several classes."""

import math

import torch
from torch import nn

from napari_ovarian.models.classifiers import Perceptron
from scripts.tissue.augmentation import SHARES
from scripts.tissue.patches import OUTPUTS

HIDDEN = Perceptron().hidden


def head(length):
    return nn.Sequential(
        nn.BatchNorm1d(length, affine=False, eps=1e-3),
        nn.Dropout(0.2),
        nn.Linear(length, HIDDEN),
        nn.ReLU(),
        nn.Linear(HIDDEN, len(OUTPUTS)),
    )


def loss(scores, allowed):
    """The surprise that the patch is any class of its label. One label in twenty may be wrong."""
    probability = (scores.softmax(1) * allowed).sum(1)
    return -(0.95 * probability + 0.05 / len(OUTPUTS)).log().mean()


def fitted_classifier(vectors, allowed, steps=3000):
    """From the vectors of `augmentation.draws`."""
    torch.manual_seed(0)
    x, allowed, network = torch.tensor(vectors), torch.tensor(allowed), head(vectors.shape[1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, steps, pct_start=0.1)
    for _ in range(steps):
        chosen = torch.randint(len(x), (256,))
        optimiser.zero_grad()
        loss(network(x[chosen]), allowed[chosen]).backward()
        optimiser.step()
        schedule.step()
    norm, _, hidden, _, output = network.requires_grad_(False)
    matrix = hidden.weight.T * (norm.running_var + norm.eps).rsqrt()[:, None]
    # Benign epithelium is drawn more often for its variety, but is no likelier than tumour.
    benign = "benign epithelium"
    output.bias[OUTPUTS.index(benign)] += math.log(SHARES["tumour"] / SHARES[benign])
    arrays = {"matrix": matrix, "offset": hidden.bias - norm.running_mean @ matrix}
    arrays |= {"output": output.weight.T, "bias": output.bias}
    classifier = Perceptron()
    classifier.learnt.update({name: array.numpy().copy() for name, array in arrays.items()})
    return classifier
