"""Training against a plain PyTorch loop, in CPU seconds on one thread.

    python benchmarks/training.py sa-resnet    the time to an MAE of 0.26 dB on val; a few minutes
    python benchmarks/training.py lstm         the time of one epoch

The plain loop follows the recipe of the released weights, with the same network, scaling, augmentation and schedule.
It runs first, since `train` changes the allocator's settings. Reading the data is timed in neither.
"""

import sys
import time

import torch
from torch import nn

from osnrbench.data.source import Source
from osnrbench.training import data, loop, making, recipes, starting
from osnrbench.training.batches import Batches

GOAL_DB = 0.26


def validation_mae_db(network, validation):
    network.eval()
    with torch.no_grad():
        sums = [validation.run(network, rows, augment=False).sums for rows in torch.arange(validation.count).split(256)]
    return float(sum(sums)[0]) / validation.count


def fix_statistics(network, training):
    network.train()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.reset_running_stats()
            layer.momentum = None
    with torch.no_grad():
        for rows in torch.randperm(training.count)[:4096].split(256):
            training.run(network, rows)


def plain_loop(card, training_rows, validation_rows):
    """Yields the validation MAE after each epoch."""
    network = starting.new_network(card, training_rows)
    training = Batches(network.card, training_rows)
    validation = Batches(network.card, validation_rows)
    settings = card.recipe.training
    settled = round(settings.epochs * (1 - settings.settle))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay)
    for epoch in range(settings.epochs):
        if epoch == settled:
            fix_statistics(network, training)
        network.train(epoch < settled)
        for done, rows in enumerate(training.shuffled()):
            optimiser.param_groups[0]["lr"] = loop.rate_at(settings, epoch + (done + 0.5) / training.steps)
            optimiser.zero_grad()
            training.run(network, rows).loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), settings.clip)
            optimiser.step()
        yield validation_mae_db(network, validation)


def main(name):
    torch.set_num_threads(1)
    changes = {"epochs": 1} if name == "lstm" else {}
    released = recipes.baseline(name).changed(changes)
    present = recipes.baseline(name, as_released=False).changed(changes)
    source = Source.of(released.data)
    training, validation = data.gather(source, released, {})
    torch.optim.AdamW([torch.zeros(1)])  # the first optimiser imports PyTorch's compiler, which neither should pay for

    start = time.process_time()
    maes_db = []
    for mae_db in plain_loop(data.blank_card(name, source, released, {}, training), training, validation):
        maes_db.append(mae_db)
        if mae_db <= GOAL_DB:
            break
    plain_s = time.process_time() - start
    print(f"plain loop: {min(maes_db):.3f} dB after {len(maes_db)} epochs and {plain_s:.1f} s", flush=True)

    start = time.process_time()
    card = making.make(data.blank_card(name, source, present, {}, training), training, validation).card
    whole_s = time.process_time() - start
    print(f"train: {card.best_epoch['val_mae_db']:.3f} dB after all {len(card.history)} epochs and {whole_s:.1f} s")
    print(f"ratio: {whole_s / plain_s:.2f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "sa-resnet")
