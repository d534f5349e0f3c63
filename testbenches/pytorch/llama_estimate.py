"""Runs the prefill and the decode of a Llama model whose weights are not initialised.

The default shape is that of Llama-3-8B. The results are meaningless; the program exists for its
timing, which the NVTX ranges `prefill` and `decode` divide.
"""

import argparse
from typing import Any

import torch
import transformers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    for name, default, meaning in [
        ("layers", 32, "decoder layers"),
        ("hidden", 4096, "width of the residual stream"),
        ("intermediate", 14336, "width of the MLP"),
        ("heads", 32, "query heads"),
        ("kv-heads", 8, "key and value heads"),
        ("vocabulary", 128256, "size of the vocabulary"),
        ("prefill", 512, "tokens of the prompt"),
        ("decode", 8, "tokens that are decoded after it, one at a time"),
    ]:
        parser.add_argument(f"--{name}", type=int, default=default, help=meaning)
    arguments = parser.parse_args()
    for name, value in vars(arguments).items():
        minimum = 0 if name == "decode" else 1
        if value < minimum:
            parser.error(f"--{name.replace('_', '-')} is {value}; expected at least {minimum}")
    return arguments


def create_model(arguments: argparse.Namespace) -> Any:
    config = transformers.LlamaConfig(
        num_hidden_layers=arguments.layers,
        hidden_size=arguments.hidden,
        intermediate_size=arguments.intermediate,
        num_attention_heads=arguments.heads,
        num_key_value_heads=arguments.kv_heads,
        vocab_size=arguments.vocabulary,
    )
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    return model.to_empty(device="cuda").eval()


def main() -> None:
    arguments = parse_arguments()
    model = create_model(arguments)
    # The inputs do not depend on the logits, which --time-only leaves undefined.
    generator = torch.Generator().manual_seed(0)
    token_count = arguments.prefill + arguments.decode
    tokens = torch.randint(arguments.vocabulary, (1, token_count), generator=generator).cuda()
    cache = transformers.DynamicCache(config=model.config)

    def predict_token(start: int, end: int) -> None:
        output = model(tokens[:, start:end], past_key_values=cache, logits_to_keep=1)
        output.logits.argmax(dim=-1).cpu()

    with torch.inference_mode():
        with torch.cuda.nvtx.range("prefill"):
            predict_token(0, arguments.prefill)
        with torch.cuda.nvtx.range("decode"):
            for position in range(arguments.prefill, token_count):
                predict_token(position, position + 1)


if __name__ == "__main__":
    main()
