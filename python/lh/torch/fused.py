"""In inference, nn.MultiheadAttention and nn.TransformerEncoderLayer each become one op, which torch-mlir lacks."""

from typing import Any

import torch
import torch.nn.functional as F

from lh.torch.attention import arguments_of

aten = torch.ops.aten
KEY_PADDING = 1


def _attend(given: dict[str, Any], sources: tuple[Any, ...], heads: int) -> tuple[Any, Any]:
    """The result, and each head's weights."""
    projections = zip(sources, given["qkv_weight"].chunk(3), given["qkv_bias"].chunk(3))
    query, key, value = (F.linear(*each).unflatten(-1, (heads, -1)).transpose(1, 2) for each in projections)
    scores = query @ key.transpose(-1, -2) * query.shape[-1] ** -0.5
    if (mask := given.get("mask")) is not None:
        hidden = mask[:, None, None] if given.get("mask_type") == KEY_PADDING else mask
        scores = scores.masked_fill(hidden.to(torch.bool), float("-inf"))
    weights = scores.softmax(-1)
    return F.linear((weights @ value).transpose(1, 2).flatten(2), given["proj_weight"], given["proj_bias"]), weights


def _multi_head_attention(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
    given = arguments_of(aten._native_multi_head_attention.default, args, kwargs)
    result, weights = _attend(given, (given["query"], given["key"], given["value"]), given["num_head"])
    if not given.get("need_weights", True):
        return result, result.new_empty(0)
    return result, weights.mean(1) if given.get("average_attn_weights", True) else weights


def _encoder_layer(*args: Any, **kwargs: Any) -> Any:
    given = arguments_of(aten._transformer_encoder_layer_fwd.default, args, kwargs)

    def attend(x: Any) -> Any:
        return _attend(given, (x, x, x), given["num_heads"])[0]

    def feed_forward(x: Any) -> Any:
        hidden = F.linear(x, given["ffn_weight_1"], given["ffn_bias_1"])
        return F.linear(
            F.gelu(hidden) if given["use_gelu"] else F.relu(hidden), given["ffn_weight_2"], given["ffn_bias_2"]
        )

    x = given["src"]
    for number, branch in ((1, attend), (2, feed_forward)):
        norm = (x.shape[-1:], given[f"norm_weight_{number}"], given[f"norm_bias_{number}"], given["eps"])
        x = x + branch(F.layer_norm(x, *norm)) if given["norm_first"] else F.layer_norm(x + branch(x), *norm)
    return x


FUSED_LAYERS = {
    aten._native_multi_head_attention.default: _multi_head_attention,
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}
