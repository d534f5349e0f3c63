"""Captures an MLP in a CUDA graph, and replays it on new inputs."""

import copy

import torch
from torch import nn

torch.manual_seed(0)
torch.set_grad_enabled(False)
cpu_model = nn.Sequential(nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 32), nn.Softmax(-1))
gpu_model = copy.deepcopy(cpu_model).cuda()
static_input = torch.zeros(16, 64, device="cuda")
replay_count = torch.zeros((), device="cuda")

warm_up_stream = torch.cuda.Stream()
warm_up_stream.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(warm_up_stream):
    gpu_model(static_input)
torch.cuda.current_stream().wait_stream(warm_up_stream)

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    static_output = gpu_model(static_input)
    noise = torch.rand(64, device="cuda")
    replay_count += 1
assert replay_count.item() == 0, "the capture executed a kernel"

noise_samples = set()
for _ in range(3):
    inputs = torch.randn(16, 64)
    static_input.copy_(inputs)
    graph.replay()
    torch.testing.assert_close(static_output.cpu(), cpu_model(inputs))
    noise_samples.add(tuple(noise.tolist()))
assert replay_count.item() == 3
assert len(noise_samples) == 3, "a replay did not advance the random number generator"
print("PASS")
