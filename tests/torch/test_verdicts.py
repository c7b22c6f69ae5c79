"""What samebits run calls equal, and what it does not."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from processes import ROOT
from test_run import PROGRAMS, TRAIN, digest_in, in_scratch_folder, samebits  # noqa: F401

from samebits._run.traces.comparison import diff
from samebits._run.traces.records import FINISHED, STOPPED, End, Reader, Writer

STORED = ROOT / "tests" / "data" / "stored"
# The words of each verdict against the job without a change.
VERDICTS = {
    "train:addresses": "equal in steps 1 to 3",
    "train:collector": "equal in steps 1 to 3",
    "train:workers": "equal in steps 1 to 3",
    "train:momentum": "step 1: Sequential.1.momentum is 0.9 against 0.1\n  the buffers differ",
    "train:average": "step 2: parameters or buffers outside the optimiser differ",
    "train:input": "after step 3: the inputs of a module differ, first in input of Sequential",
    "train:output": "the outputs of a module differ, first in LeakyReLU",
    "train:afterwards": "after step 3: parameters or buffers outside the optimiser differ",
    "train:pickled": "after step 3: the saved tensors differ, first in a.pt",
    "train:safetensors": "after step 3: the saved tensors differ, first in b.safetensors",
    "ordered:reversed": "equal in steps 1 to 1",
    "infer:again": "equal in all results",
    "infer:input": "at the end: the inputs of a module differ",
    "infer:heat": "at the end: the outputs of a module differ, first in multinomial",
    "by_hand:again": "equal in all results",
    "by_hand:rate": "at the end: parameters or buffers outside the optimiser differ",
    "functional:input": "at the end: the inputs of a module differ",
    "tokens:ids": "the batch differs, first in input of Embedding (int64)\n"
    "  if the data is the same, the likely cause is the library tokenizers",
}


def written(name, header, records, end):
    writer = Writer(Path(name).open("wb"), header)  # noqa: SIM115
    for record in records:
        writer.step(replace(record, rank=0))
    writer.close(end)
    return Reader(Path(name))


def test_every_result_counts_and_nothing_else():
    names = [*VERDICTS, *{name.partition(":")[0] + ":" for name in VERDICTS}, "memory:"]
    samebits("run", "--trace=all", PROGRAMS / "variants.py", *names)
    whole, traces = Reader(Path("all")), {}
    for rank, name in enumerate(names):
        records = filter(None, [*whole.steps(rank), whole.closings.get(rank)])
        end = End(FINISHED, {"0": whole.end.digests[str(rank)]})
        traces[name] = written(name, whole.header, records, end)
    for name, words in VERDICTS.items():
        verdict = diff(traces[name], traces[name.partition(":")[0] + ":"])
        status, lines = verdict.status, verdict.lines
        assert status == (not words.startswith("equal")) and words in "\n".join(lines), lines
    # As under --steps 2.
    first = list(traces["train:average"].steps())[:2]
    assert diff(written("two", whole.header, first, End(STOPPED)), traces["train:"]).status == 1


def test_a_script_without_a_model_has_one_digest_with_and_without_a_trace():
    Path("sample.py").write_text("import torch; x = torch.randn(3, device='cuda').exp()")
    digest = digest_in(samebits("run", "--trace=a", "sample.py"))
    assert digest_in(samebits("run", "sample.py")) == digest
    assert "--seed is 1 against 0" in samebits(
        "run", "--expect=a", "--seed=1", "sample.py", status=1
    )


def test_the_option_for_left_padding_works_and_is_named():
    Path("padded.py").write_text("""import torch
class Attention(torch.nn.Module):
    def forward(self, x, shown):
        return torch.nn.functional.scaled_dot_product_attention(x, x, x, shown)
x, shown = torch.randn(40, 8), torch.arange(40) >= 3
print("invariant:", torch.equal(Attention()(x, shown)[3:], Attention()(x[3:], None)))""")
    assert "invariant: True" in samebits("run", "--padding-invariant", "--trace=a", "padded.py")
    verdict = samebits("run", "--expect=a", "padded.py", status=1)
    assert "invariant: False" in verdict and "--padding-invariant is off against on" in verdict


def test_an_error_that_is_pending_at_the_exit_fails_the_run():
    script = """import torch
table, rows = torch.ones(2, 2).cuda(), torch.tensor([5]).cuda()
torch.nn.functional.embedding(rows, table)
print("done")"""
    output = samebits("run", sys.executable, "-c", script, status=2)
    assert "done" in output and "an error at the program's exit" in output


def test_the_gpus_memory_is_answered_from_the_trace():
    script = """import psutil, torch
total, cores = torch.cuda.get_device_properties(0).total_memory, psutil.cpu_count()
print("asked", total, torch.cuda.mem_get_info()[1], psutil.virtual_memory().available)
torch.save(torch.tensor(total), "total.pt")"""
    first = samebits("run", "--trace=a", sys.executable, "-c", script, POCL_MEMORY_LIMIT="1")
    second = samebits("run", "--expect=a", sys.executable, "-c", script, POCL_MEMORY_LIMIT="2")
    assert first.splitlines()[0] == second.splitlines()[0] and f"asked {2**30} {2**30}" in second


def test_a_released_trace_still_checks_a_run():
    released = STORED / "stopped-run-2.trace"
    output = samebits("run", "--expect", released, TRAIN)
    assert "equal in steps 1 to 3" in output and "format 2" in output


def test_a_shell_that_replaces_the_path_cannot_run_without_samebits():
    path = os.environ["PYTHONPATH"]
    command = f"PYTHONPATH={path} {sys.executable} -c 'import time, torch; time.sleep(60)'; true"
    assert "without samebits" in samebits("run", "sh", "-c", command, status=2)


@pytest.mark.parametrize(
    ("change", "use"),
    [
        ("import thinc.api; del thinc.api.Padded", "nlp.add_pipe('ner'); nlp.initialize()"),
        ("os.environ.update(CXX='absent', SAMEBITS_CACHE='off')", "torch.rand(2)"),
    ],
    ids=["another Thinc", "compiler"],
)
def test_a_library_that_cannot_be_covered_imports_and_does_not_compute(change, use):
    script = f"""import os; {change}
import spacy, torch
nlp = spacy.blank("en")
print(len(nlp("two words")), "tokens")
try: {use}; print("computed")
except RuntimeError: pass"""
    output = samebits("run", sys.executable, "-c", script, status=2)
    assert "2 tokens" in output and "computed" not in output and "cannot run" in output


def test_spacy_without_an_optimiser_is_traced():
    Path("tag.py").write_text("""import sys, spacy
from spacy.training import Example
def main():
    nlp = spacy.blank("en")
    model = {"@architectures": "spacy.TextCatBOW.v3", "exclusive_classes": True, "length": 64,
             "ngram_size": 1, "no_output_layer": False}
    pipe = nlp.add_pipe("textcat", config={"model": model})
    examples = [Example.from_dict(nlp.make_doc("good"), {"cats": {"a": 1, "b": 0}})]
    nlp.initialize(lambda: examples)
    nlp.update(examples, sgd=False)
    for layer in pipe.model.walk():
        for name in filter(layer.has_grad, layer.param_names):
            layer.set_param(name, layer.get_param(name) - float(sys.argv[1]) * layer.get_grad(name))
    print([doc.cats for doc in nlp.pipe(["good", "bad"])])
main()""")
    assert digest_in(samebits("run", "--trace=a", "tag.py", 0.5))
    assert "equal in all results" in samebits("run", "--expect=a", "tag.py", 0.5)
    found = samebits("run", "--expect=a", "tag.py", 0.25, status=1)
    assert "at the end: the outputs of a module differ, first in a pipeline's annotations" in found


def test_other_libraries_follow_neither_the_cpu_nor_the_clock():
    program = PROGRAMS / "other_libraries.py"
    path = {"PYTHONPATH": f"{os.environ['PINNED_LIBRARIES']}:{ROOT / 'src' / 'python'}"}
    old_cpu = {"OMP_NUM_THREADS": "1", "OPENCV_CPU_DISABLE": "AVX2,AVX512-SKX,FMA3"}

    def results(*options, **variables):
        return samebits("run", *options, program, **path, **variables).splitlines()[:3]

    pinned = results(OMP_NUM_THREADS="2")
    assert results(**old_cpu) == pinned and pinned[0].startswith("gymnasium")
