"""`TorchDataset` under PyTorch's DataLoader."""

import pytest
import torch
from torch.utils.data import DataLoader, Subset, default_collate
from torch.utils.data._utils.collate import default_collate_fn_map

import osnrbench
from osnrbench import OsnrbenchError


def first_images(data, **options):
    return next(iter(DataLoader(data, 4, **options)))["radon_32"]


def test_a_subclass_and_a_collate_function_are_honoured(tiny):
    class Doubled(osnrbench.TorchDataset):
        def __getitem__(self, index):
            item = super().__getitem__(index)
            item["radon_32"] *= 2
            return item

    def doubling(items):
        for item in items:
            item["radon_32"] = item["radon_32"] * 2
        return default_collate(items)

    plain = osnrbench.TorchDataset(tiny)
    doubled = Doubled(tiny)
    expected = 2 * first_images(plain)
    assert torch.equal(first_images(doubled), expected)
    assert torch.equal(first_images(Subset(doubled, range(4))), expected)  # and the first edit left no trace
    assert torch.equal(first_images(plain, collate_fn=doubling), expected)
    assert not [key for key in default_collate_fn_map if getattr(key, "__module__", "").startswith("osnrbench")]


def test_any_variable_is_a_target_and_any_function_an_input(tiny):
    stored = osnrbench.load(tiny, "val").isel(example=[1, 5, 9])
    data = osnrbench.TorchDataset(stored, inputs=len, targets=["snr_db", "link", "id", "radon_32"])
    (batch,) = DataLoader(data, 3)
    assert batch["id"] == list(stored.id.values)
    assert batch["len"].tolist() == [3000] * 3
    assert batch["snr_db"].tolist() == pytest.approx(stored.snr_db.values)
    assert (batch["radon_32"].numpy() == stored.radon_32.values).all()
    for name in "format", "link":
        assert [data.classes[name][place] for place in batch[name]] == list(stored[name].values)
    with pytest.raises(OsnrbenchError, match="unknown target 'snr'"):
        osnrbench.TorchDataset(tiny, targets="snr")
