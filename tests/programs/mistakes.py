"""Trains DistilBERT with the Trainer, once for each mistake that the arguments name.

Each training is a forked process, so that they share the time of the imports.
"""

import multiprocessing
import random
import sys
import tempfile
import types

import numpy as np
import torch
import transformers
from transformers import DistilBertForSequenceClassification, Trainer

LATE = 2  # steps that go right first


class Planter(transformers.TrainerCallback):
    def __init__(self, mistake):
        self.mistake = mistake

    def on_step_begin(self, args, state, control, model, optimizer, **others):
        if state.global_step != LATE:
            return
        if self.mistake == "rate":
            for group in optimizer.param_groups:
                group["lr"] *= 2
        elif self.mistake == "draw":
            torch.rand(1)
        elif self.mistake == "eval":
            model.dropout.eval().train = lambda mode=True: None
        elif self.mistake == "frozen":
            model.classifier.bias.requires_grad = False
        elif self.mistake == "constant":
            model.pre_classifier.register_forward_hook(lambda module, x, y: y * 1.001)


def train(mistake):
    def chosen(name, wrong, right):
        return wrong if mistake == name else right

    sys.modules["losses"] = losses = types.ModuleType("losses")
    losses.__version__ = chosen("version", "1.1", "1.0")
    numbers = random.Random(1)
    rows = [
        {"input_ids": [numbers.randrange(50) for _ in range(8)], "label": i % 2} for i in range(24)
    ]
    rows[5]["input_ids"][0] ^= mistake == "data"
    transformers.set_seed(chosen("seed", 2, 1))
    sizes = {"vocab_size": 50, "dim": 48, "hidden_dim": 96, "n_layers": 1, "n_heads": 2}
    config = transformers.DistilBertConfig(dropout=chosen("dropout", 0.2, 0.1), **sizes)
    model = DistilBertForSequenceClassification(config)
    if mistake == "stale":
        model.zero_grad = lambda: None

    def collate(batch):
        order = (np.random.default_rng(chosen("unseeded", None, 0))).permutation(len(batch))
        return transformers.default_data_collator([batch[i] for i in order])

    def loss(outputs, labels, **others):
        smoothing = 0.1 * (losses.__version__ == "1.1")
        return torch.nn.functional.cross_entropy(outputs.logits, labels, label_smoothing=smoothing)

    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            max_steps=4,
            learning_rate=0.001,
            lr_scheduler_type="constant",
            weight_decay=chosen("decay", 0.1, 0.0),
            max_grad_norm=chosen("clipping", 0.01, 1.0),
            gradient_accumulation_steps=chosen("accumulation", 2, 1),
            optim=chosen("optimiser", "sgd", "adamw_torch"),
            per_device_train_batch_size=6,
            save_strategy="no",
            disable_tqdm=True,
        )
        planter = [Planter(mistake)]
        Trainer(model, arguments, collate, rows, callbacks=planter, compute_loss_func=loss).train()


for name in sys.argv[1:]:
    process = multiprocessing.get_context("fork").Process(target=train, args=(name,))
    process.start()
    process.join()
    assert process.exitcode == 0
