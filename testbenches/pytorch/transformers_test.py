"""Compares the logits and the generated tokens of a small model with those of the CPU."""

import copy
import sys

import torch
import transformers

VOCABULARY = {"vocab_size": 256, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
DECODER = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    # The default of 0.02 gives nearly equal logits, and one token that repeats.
    "initializer_range": 0.2,
}
NEW_TOKEN_COUNT = 3


def create_model(architecture):
    if architecture == "t5":
        config = transformers.T5Config(
            d_model=64, d_kv=16, d_ff=128, num_layers=1, num_heads=4, **VOCABULARY
        )
        config.decoder_start_token_id = 0
        return transformers.AutoModelForSeq2SeqLM.from_config(config)
    parameters = {
        "llama": DECODER,
        "mixtral": DECODER | {"num_hidden_layers": 1, "num_local_experts": 4},
        "gpt2": {"n_embd": 64, "n_layer": 2, "n_head": 4, "initializer_range": 0.2},
    }[architecture]
    config = transformers.AutoConfig.for_model(architecture, **parameters, **VOCABULARY)
    return transformers.AutoModelForCausalLM.from_config(config)


def generate_tokens(model, tokens, mask):
    """Returns the sequences, and the logits of each step."""
    output = model.generate(
        tokens.to(model.device),
        attention_mask=mask.to(model.device),
        min_new_tokens=NEW_TOKEN_COUNT,
        max_new_tokens=NEW_TOKEN_COUNT,
        do_sample=False,
        return_dict_in_generate=True,
        output_logits=True,
    )
    return output.sequences.cpu(), torch.stack(output.logits).cpu()


def compute_logits(model, tokens):
    tokens = tokens.to(model.device)
    arguments = {"decoder_input_ids": tokens} if model.config.is_encoder_decoder else {}
    return model(tokens, **arguments).logits.float().cpu()


@torch.no_grad()
def main():
    torch.manual_seed(0)
    cpu_model = create_model(sys.argv[1]).eval()
    gpu_model = copy.deepcopy(cpu_model).cuda()
    tokens = torch.randint(3, VOCABULARY["vocab_size"], (2, 12))
    mask = torch.ones_like(tokens)
    mask[1, :3] = 0

    sequences, logits = generate_tokens(gpu_model, tokens, mask)
    expected_sequences, expected_logits = generate_tokens(cpu_model, tokens, mask)
    torch.testing.assert_close(logits, expected_logits, rtol=1e-3, atol=1e-3)
    torch.testing.assert_close(sequences, expected_sequences)

    # Half precision selects the tensor cores and flash attention.
    expected = compute_logits(cpu_model, tokens)
    error = (compute_logits(gpu_model.half(), tokens) - expected).norm() / expected.norm()
    assert error < 1e-2, f"relative error of the float16 logits: {error}"
    print("PASS")


main()
