"""A PyTorch model of one window's power, scored with its FLOPs and exported for a verified entry."""

import torch
from torch import nn

import osnrbench


class Power(nn.Module):
    def __init__(self):
        super().__init__()
        self.filter, self.line = nn.Conv1d(2, 2, 5, bias=False), nn.Linear(1, 1)

    def forward(self, samples):  # (example, time, iq)
        power = self.filter(30 * samples.transpose(1, 2)).square().mean((1, 2))
        return 19.5 + 4 * self.line(power.log()[:, None] + 1)[:, 0]


torch.manual_seed(0)
model, data = Power(), osnrbench.TorchDataset("sequences-guard", split="val", inputs="samples")
optimiser = torch.optim.Adam(model.parameters(), 0.02)
for batch in torch.utils.data.DataLoader(data, batch_size=64, shuffle=True):
    optimiser.zero_grad()
    (model(batch["samples"]) - batch["osnr_db"]).abs().mean().backward()
    optimiser.step()

scores = osnrbench.evaluate("sequences-guard", model, inputs="samples")
print(f"MAE {scores['mae_db']:.2f} dB, {scores['flops']} FLOPs")
names = {"input_names": ["samples"], "output_names": ["osnr_db"], "dynamic_axes": {"samples": {0: "example"}}}
torch.onnx.export(model, (batch["samples"],), "model.onnx", dynamo=False, **names)
