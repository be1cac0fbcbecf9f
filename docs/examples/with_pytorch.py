"""A PyTorch model of one window's power, scored with its FLOPs and exported for a verified entry."""

import torch
from torch import nn

import osnrbench

GAIN = 30  # brings the guard band's samples near unit power
MIDDLE_DB = 19.5  # of the dataset's OSNRs
SPREAD_DB = 4


class Power(nn.Module):
    def __init__(self):
        super().__init__()
        self.filter = nn.Conv1d(2, 2, 5, bias=False)
        self.line = nn.Linear(1, 1)

    def forward(self, samples):  # (example, time, iq)
        filtered = self.filter(GAIN * samples.transpose(1, 2))
        level = filtered.square().mean((1, 2)).log() + 1  # near zero before training
        return MIDDLE_DB + SPREAD_DB * self.line(level[:, None])[:, 0]


torch.manual_seed(0)
model = Power()
data = osnrbench.TorchDataset("sequences-guard", split="val", inputs="samples")
optimiser = torch.optim.Adam(model.parameters(), 0.02)
for batch in torch.utils.data.DataLoader(data, batch_size=64, shuffle=True):
    loss = nn.functional.l1_loss(model(batch["samples"]), batch["osnr_db"])
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

scores = osnrbench.evaluate("sequences-guard", model, inputs="samples")
print(f"MAE {scores['mae_db']:.2f} dB, {scores['flops']} FLOPs")

torch.onnx.export(
    model,
    (batch["samples"],),
    "model.onnx",
    input_names=["samples"],
    output_names=["osnr_db"],
    dynamic_axes={"samples": {0: "example"}},
    dynamo=False,
)
