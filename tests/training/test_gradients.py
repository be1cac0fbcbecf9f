"""Run as a script too: the instruction set must be chosen before PyTorch loads."""

import copy
import itertools
import os
import subprocess
import sys

import pytest
import torch
from torch import nn

from osnrbench.training import gradients


class Functional(nn.Module):
    """No layer that a search for `nn.Conv2d` would find, and a memory order of its own choosing."""

    def __init__(self, inputs, outputs, kernel, stride, groups):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs * groups, inputs, kernel, kernel))
        self.stride = stride
        self.groups = groups

    def forward(self, x):
        return nn.functional.conv2d(x.permute(0, 3, 1, 2), self.weight, None, self.stride, groups=self.groups)


def worst_error():
    torch.manual_seed(0)
    errors = []
    for inputs, outputs, kernel, stride, groups in itertools.product(range(1, 19), (3, 20), (1, 3), (1, 2), (1, 2)):
        single = Functional(inputs, outputs, kernel, stride, groups)
        double = copy.deepcopy(single).double()
        x = torch.randn(16, 8, 8, inputs * groups)
        gradients.backward(single(x).square().sum())
        double(x.double()).square().sum().backward()
        errors.append((single.weight.grad - double.weight.grad).abs().max() / double.weight.grad.abs().max())
    assert torch.backends.mkldnn.enabled
    return float(torch.stack(errors).max())


def test_gradients_equal_those_in_double_precision():
    assert worst_error() < 1e-4


def test_they_do_on_avx2_too():
    printed = subprocess.check_output([sys.executable, __file__], env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert float(printed) == pytest.approx(0, abs=1e-4)


if __name__ == "__main__":
    print(worst_error())
