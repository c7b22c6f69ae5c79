"""Fine-tunes DistilBERT with Hugging Face's Trainer or with Lightning, which choose the device by
themselves. Prints a JSON object with that device, the weights' digest, the accuracy on held-out
rows and the seconds of training."""

import tempfile
import time
from argparse import ArgumentParser, Namespace
from typing import cast

import torch
import transformers
from fine_tuning import Table, add_options, print_result, training_arguments, word_tokenizer
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from transformers import DataCollator, PreTrainedModel, PreTrainedTokenizerBase

import samebits.torch

BATCH, LENGTH = 16, 64
Rows = list[dict[str, object]]


def load(
    name: str, texts: list[str], classes: int
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The model "tiny" has random weights, and so needs no download."""
    if name != "tiny":
        kind = transformers.AutoModelForSequenceClassification
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        return kind.from_pretrained(name, num_labels=classes), tokenizer
    tokenizer = word_tokenizer(texts)
    sizes = {"vocab_size": len(tokenizer), "dim": 48, "hidden_dim": 96, "n_layers": 1, "n_heads": 2}
    config = transformers.DistilBertConfig.from_dict({"num_labels": classes, **sizes})
    return transformers.DistilBertForSequenceClassification(config), tokenizer


def with_trainer(
    model: PreTrainedModel, rows: Rows, collate: DataCollator, options: Namespace
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        transformers.Trainer(
            model, training_arguments(folder, options, BATCH), collate, rows
        ).train()
    return str(model.device)


def with_lightning(
    model: PreTrainedModel, rows: Rows, collate: DataCollator, options: Namespace
) -> str:
    import lightning

    class Task(lightning.LightningModule):
        def __init__(self) -> None:
            super().__init__()
            self.model = model.train()

        def training_step(self, batch: dict[str, Tensor]) -> Tensor:
            self.used_device = str(batch["labels"].device)
            loss: Tensor = self.model(**batch).loss
            return loss

        def configure_optimizers(self) -> torch.optim.Optimizer:
            return torch.optim.AdamW(self.parameters(), options.rate)

    # A list serves as a Dataset, although it is not declared as one.
    loader = DataLoader(cast(Dataset[object], rows), BATCH, shuffle=True, collate_fn=collate)
    lightning.Trainer(
        max_steps=options.steps, logger=False, enable_checkpointing=False, enable_progress_bar=False
    ).fit(task := Task(), loader)
    return task.used_device


TRAINERS = {"trainer": with_trainer, "lightning": with_lightning}


def fine_tune(table: Table, options: Namespace) -> dict[str, object]:
    labels = sorted({label for _, label in table})
    transformers.set_seed(options.seed)
    model, tokenizer = load(options.model, [text for text, _ in table], len(labels))
    rows: Rows = []
    for text, label in table:
        tokens = tokenizer(text, truncation=True, max_length=LENGTH, return_token_type_ids=False)
        rows.append({**tokens, "label": labels.index(label)})
    collate = transformers.DataCollatorWithPadding(tokenizer)
    held_out, training = rows[::19], [row for i, row in enumerate(rows) if i % 19]
    start = time.perf_counter()
    device = TRAINERS[options.trainer](model, training, collate, options)
    digest, seconds = samebits.torch.digest(model), time.perf_counter() - start
    batch = {name: x.to(model.device) for name, x in collate(held_out).items()}
    with torch.no_grad():
        score = (model.eval()(**batch).logits.argmax(1) == batch["labels"]).float().mean().item()
    return {"device": device, "digest": digest, "score": score, "seconds": seconds}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("trainer", choices=TRAINERS)
    add_options(parser, model="distilbert/distilbert-base-uncased", steps=100, rate=1e-4)
    parser.add_argument("--stock", action="store_true")
    parser.add_argument("--no-cuda", action="store_true", help="leaves is_available() as it is")
    options = parser.parse_args()
    if not options.stock:
        samebits.torch.enable(cuda=not options.no_cuda)
    print_result(fine_tune, options)


if __name__ == "__main__":
    main()
