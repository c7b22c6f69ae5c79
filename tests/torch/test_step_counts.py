"""Holds what a step of each large model asks of a GPU's driver, on the emulator's idle device."""

import json

from processes import ROOT, printed

MOST_LAUNCHES = {
    "BERT-base": 1000,
    "BERT-base in float16": 1500,
    "GPT-2": 1200,
    "ResNet-50": 1000,
    "Llama in bfloat16": 5800,
    "ViT-B/16": 900,
    "MobileNetV2": 1250,
}
# A small weight's gradient adds thousands of partial sums in order, which few work-items can share.
MOST_THIN_LAUNCHES = {"MobileNetV2": 11}
# GradScaler reads its flag, and transformers asks whether sequences are packed.
MOST_WAITS = {"BERT-base": 0, "ResNet-50": 0, "ViT-B/16": 0, "MobileNetV2": 0}


def test_a_step_takes_few_launches_and_keeps_off_the_bus(on_emulated_gpu):
    script = ROOT / "bench" / "step_counts.py"
    lines = printed(script, "--rounds=0", **on_emulated_gpu, EMULATED_GPU_IDLE="1")
    rows = {row["step"]: row for row in map(json.loads, lines)}
    assert rows.keys() == MOST_LAUNCHES.keys()
    for name, row in rows.items():
        assert MOST_LAUNCHES[name] / 2 < row["launches"] <= MOST_LAUNCHES[name], row
        assert row["thin_launches"] <= MOST_THIN_LAUNCHES.get(name, 0), row
        assert 0 < row["flushes"] < row["launches"] / 10, row
        assert row["waits"] <= MOST_WAITS.get(name, 2) and row["bytes_moved"] < 100, row
