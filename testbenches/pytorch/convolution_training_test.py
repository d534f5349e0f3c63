"""Trains a small convolutional network with batch norm, and compares each step with the CPU."""

import copy

import torch
from torch import nn


def train_model(model, images, labels):
    """Returns the losses, the last gradients, the final state and the logits in inference."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    losses = []
    for _ in range(2):
        optimizer.zero_grad()
        losses.append(nn.functional.cross_entropy(model(images), labels))
        losses[-1].backward()
        optimizer.step()
    gradients = [parameter.grad for parameter in model.parameters()]
    return [*losses, *gradients, *model.state_dict().values(), model.eval()(images)]


torch.manual_seed(0)
# GELU is smooth, so that the rounding of cuDNN's default TF32 cannot switch a gradient on or off.
cpu_model = nn.Sequential(
    nn.Conv2d(3, 16, 3, padding=1, bias=False),
    nn.BatchNorm2d(16),
    nn.GELU(),
    nn.Conv2d(16, 32, 3, stride=2, padding=1, bias=False),
    nn.BatchNorm2d(32),
    nn.GELU(),
    nn.Conv2d(32, 8, 1),
    nn.AdaptiveAvgPool2d(1),
    nn.Flatten(),
)
images, labels = torch.randn(4, 3, 12, 12), torch.randint(8, (4,))
expected_tensors = train_model(copy.deepcopy(cpu_model), images, labels)
assert torch.backends.cudnn.is_acceptable(images.cuda())

for memory_format in (torch.contiguous_format, torch.channels_last):
    gpu_model = copy.deepcopy(cpu_model).to("cuda", memory_format=memory_format)
    tensors = train_model(gpu_model, images.to("cuda", memory_format=memory_format), labels.cuda())
    for index, (tensor, expected) in enumerate(zip(tensors, expected_tensors, strict=True)):
        error = (tensor.cpu() - expected).float().norm() / expected.float().norm()
        assert error < 1e-2, f"{memory_format}: tensor {index} has a relative error of {error}"
print("PASS")
