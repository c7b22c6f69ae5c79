"""Fine-tunes a language model with LoRA through Hugging Face's Trainer to answer a text with its
label. It saves halfway, resumes from there, and samples. Prints a JSON object with the adapters'
digests after the whole and the resumed run, the losses and the sampled text."""

import argparse
import tempfile
import time
from collections.abc import Callable

import peft
import torch
import transformers
from fine_tuning import Table, add_options, print_result, training_arguments, word_tokenizer
from transformers import DataCollator, PreTrainedModel, PreTrainedTokenizerBase, Trainer

import samebits.torch

BATCH, NEW_TOKENS = 4, 12


def tiny_model(name: str, words: int) -> PreTrainedModel:
    if name == "tiny-t5":
        sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 1, "num_heads": 4}
        t5 = {"vocab_size": words, "decoder_start_token_id": 0, **sizes}
        return transformers.T5ForConditionalGeneration(transformers.T5Config.from_dict(t5))
    sizes = {"hidden_size": 48, "intermediate_size": 96, "num_hidden_layers": 2}
    llama = {"vocab_size": words, "num_attention_heads": 4, "num_key_value_heads": 2, **sizes}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig.from_dict(llama)).bfloat16()


def load(name: str, table: Table) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The tiny models have random weights, and so need no download."""
    if name in ("tiny", "tiny-t5"):
        tokenizer = word_tokenizer(" ".join(row) for row in table)
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
        return tiny_model(name, len(tokenizer)), tokenizer
    has_encoder = transformers.AutoConfig.from_pretrained(name).is_encoder_decoder
    kind = transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
    return kind.from_pretrained(name), transformers.AutoTokenizer.from_pretrained(name)


def make_trainer(table: Table, folder: str, options: argparse.Namespace) -> Trainer:
    transformers.set_seed(options.seed)
    model, tokenizer = load(options.model, table)
    collate: DataCollator
    if model.config.is_encoder_decoder:
        task, rows = "SEQ_2_SEQ_LM", [tokenizer(text, text_target=label) for text, label in table]
        collate = transformers.DataCollatorForSeq2Seq(tokenizer)
    else:
        task, rows = "CAUSAL_LM", [tokenizer(f"{text} {label}") for text, label in table]
        collate = transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False)
    adapted = peft.get_peft_model(model, peft.LoraConfig(task_type=task, lora_dropout=0.05))
    arguments = training_arguments(folder, options, BATCH)
    arguments.save_steps = arguments.logging_steps = options.steps // 2
    return Trainer(adapted, arguments, collate, rows, processing_class=tokenizer)


def fine_tune(table: Table, options: argparse.Namespace) -> dict[str, object]:
    start, digests = time.perf_counter(), {}
    with tempfile.TemporaryDirectory() as folder:
        halfway = f"{folder}/checkpoint-{options.steps // 2}"
        for name, checkpoint in {"digest": None, "resumed": halfway}.items():
            trainer = make_trainer(table, folder, options)
            trainer.train(checkpoint)
            digests[name] = samebits.torch.digest(peft.get_peft_model_state_dict(trainer.model))
    model, tokenizer = trainer.model, trainer.processing_class
    assert isinstance(model, peft.PeftModel) and isinstance(tokenizer, PreTrainedTokenizerBase)
    torch.manual_seed(options.seed)
    prompt = tokenizer(table[0][0], return_tensors="pt").to(model.device)
    generate: Callable[..., torch.Tensor] = model.eval().generate
    (tokens,) = generate(**prompt, do_sample=True, top_p=0.9, max_new_tokens=NEW_TOKENS)
    return digests | {
        "type": str(model.dtype),
        "losses": [entry["loss"] for entry in trainer.state.log_history if "loss" in entry],
        "text": tokenizer.decode(tokens),
        "seconds": time.perf_counter() - start,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser, model="HuggingFaceTB/SmolLM2-135M-Instruct", steps=20, rate=2e-3)
    options = parser.parse_args()
    samebits.torch.enable(cuda=True)
    print_result(fine_tune, options)


if __name__ == "__main__":
    main()
