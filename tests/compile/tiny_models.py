"""Random language models of any family, and a text for them."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM

LENGTH = 300  # more than a chunk
TEXT = torch.randint(3, 97, (LENGTH,), generator=torch.Generator().manual_seed(1))


def tiny(family="llama", **settings):
    """Its weights are large enough for attention to be far from uniform."""
    torch.manual_seed(0)
    sizes = {"vocab_size": 97, "hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 4}
    if family != "gpt2":
        sizes |= {"intermediate_size": 96, "num_key_value_heads": 2, "head_dim": 16}
    tokens = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": None}
    config = AutoConfig.for_model(family, **sizes | tokens | settings)
    model = AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter += 0.15 * torch.randn_like(parameter)
    return model
