"""The default model's weights in a graph of fewer and larger steps, which gives the same vectors sooner.

The published graph serves padded batches and spells attention out in small steps. This one takes one text. ONNX
Runtime's own optimizer is no help: the steps that it fuses are slower on a CPU.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from retriever.errors import ModelError

_LAYERS, _HEADS, _EPSILON = 6, 12, 1e-12
_RUNTIME_OPERATORS = "com.microsoft"


def fuse(published: Path) -> bytes:
    """From `input_ids`, of one text, to the mean of its tokens' states."""
    try:
        graph = _Graph(onnx.load(published).graph)
        states = graph.embeddings()
        for layer in range(_LAYERS):
            states = graph.layer(states, f"encoder.layer.{layer}")
    except Exception as error:
        raise ModelError(f"{published} is damaged, or is not the default model. Delete or replace it.") from error
    return graph.serialized(graph.step("ReduceMean", states, np.array([1]), keepdims=0))


class _Graph:
    def __init__(self, published: onnx.GraphProto) -> None:
        self._weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in published.initializer}
        # A matrix has only a serial number. The step that multiplies by it is named /encoder/layer.0/…/MatMul_quant.
        self._matrices = {
            ".".join(node.name.split("/")[1:-1]): node.input[1].removesuffix("_quantized")
            for node in published.node
            if node.op_type == "MatMulInteger"
        }
        self._steps: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def embeddings(self) -> str:
        words, *scaling = self._quantized("embeddings.word_embeddings.weight")
        tokens = self.step("DequantizeLinear", self.step("Gather", words, "input_ids"), *scaling)
        # Every token is of the first type.
        positions = self._table("position") + self._table("token_type")[0]
        used = self.step("Slice", positions, np.array([0]), self.step("Shape", "input_ids", start=1))
        return self._normalized_sum(tokens, used, "embeddings")

    def layer(self, states: str, name: str) -> str:
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        split = self._add("Split", [self._linear(states, *parts)], parts, axis=-1, num_outputs=len(parts))
        attended = self.step("Attention", *split, q_num_heads=_HEADS, kv_num_heads=_HEADS)
        states = self._with_output(states, attended, f"{name}.attention.output")
        widened = self.step("Gelu", self._linear(states, f"{name}.intermediate.dense"), domain=_RUNTIME_OPERATORS)
        return self._with_output(states, widened, f"{name}.output")

    def step(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        return self._add(operator, names, [f"step{len(self._steps)}"], **attributes)[0]

    def serialized(self, output: str) -> bytes:
        ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
        vector = helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, None])
        graph = helper.make_graph(self._steps, "fused", [ids], [vector], self._constants)
        operators = [helper.make_opsetid("", 23), helper.make_opsetid(_RUNTIME_OPERATORS, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=11).SerializeToString()

    def _add(self, operator: str, inputs: list[str], outputs: list[str], **attributes: Any) -> list[str]:
        self._steps.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def _constant(self, value: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def _quantized(self, name: str) -> list[np.ndarray]:
        return [self._weights[f"{name}_{part}"] for part in ("quantized", "scale", "zero_point")]

    def _table(self, kind: str) -> np.ndarray:
        values, scale, zero = self._quantized(f"embeddings.{kind}_embeddings.weight")
        return (values.astype(np.float32) - zero) * scale

    def _linear(self, states: str, *names: str) -> str:
        """Several that read the same states become one, side by side."""
        each = ([*self._quantized(self._matrices[name]), self._weights[f"{name}.bias"]] for name in names)
        joined = (np.concatenate(parts, axis=-1) for parts in zip(*each, strict=True))
        return self.step("DynamicQuantizeMatMul", states, *joined, domain=_RUNTIME_OPERATORS)

    def _with_output(self, states: str, inner: str, name: str) -> str:
        return self._normalized_sum(self._linear(inner, f"{name}.dense"), states, name)

    def _normalized_sum(self, left: str, right: str, name: str) -> str:
        scale, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.step("LayerNormalization", self.step("Add", left, right), scale, bias, epsilon=_EPSILON)
