"""PyTorch has an attention op for each of its kernels. lh finds attention in the plain form of all of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import Graph
from torch.fx.node import map_arg

aten = torch.ops.aten
ATTENTION_OPS = (
    aten._scaled_dot_product_flash_attention_for_cpu,
    aten._scaled_dot_product_flash_attention,
    aten._scaled_dot_product_efficient_attention,
    aten._scaled_dot_product_cudnn_attention,
)


def arguments_of(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """By name, with the mask as "mask" whatever the op calls it."""
    given = dict(zip((each.name for each in op._schema.arguments), args)) | dict(kwargs)
    return {"mask": given.get("attn_mask", given.get("attn_bias"))} | given


def guard_equal_sizes(graph: Graph) -> None:
    """PyTorch traces these ops without noting which of their sizes must agree."""
    for node in graph.nodes:
        if node.target not in PLAIN_FORMS:
            continue
        given = arguments_of(node.target, *map_arg((node.args, node.kwargs), lambda source: source.meta["val"]))
        query, key, value, mask = (given[name] for name in ("query", "key", "value", "mask"))
        pairs = [*zip(key.shape[:-1], value.shape), (query.shape[0], key.shape[0]), (query.shape[-1], key.shape[-1])]
        if mask is not None:
            pairs += zip(reversed(mask.shape), (key.shape[-2], *reversed(query.shape[:-1])))
        for one, other in pairs:
            bool(one == 1 or one == other)  # asking is what adds the guard


def _plain_form(op: Any) -> Callable[..., Any]:
    def attend(*args: Any, **kwargs: Any) -> list[Any]:
        given = arguments_of(op, args, kwargs)
        query, key, value, mask = (given[name] for name in ("query", "key", "value", "mask"))
        result = aten._scaled_dot_product_attention_math(
            *(query, key, value, mask),
            is_causal=given.get("is_causal", False),
            scale=given.get("scale"),
            enable_gqa=query.shape[-3] != key.shape[-3],
        )[0]
        return [result] + [None] * (len(op._schema.returns) - 1)

    return attend


PLAIN_FORMS = {family.default: _plain_form(family.default) for family in ATTENTION_OPS}
