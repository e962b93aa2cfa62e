"""Text to a vector, by a sentence-embedding model in ONNX form."""

from collections.abc import Iterable

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
import tokenizers
from numpy.typing import NDArray

from pcmcp_uimcp.search.model import ModelFiles

Vector = NDArray[np.float32]

_MAX_TOKENS = 160
_FOREIGN_WORD = "搜索"


class Encoder:
    def __init__(self, files: ModelFiles) -> None:
        # One thread: a search is a few milliseconds' work, and indexing must leave the machine usable.
        tokenizers.set_max_threads(1)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(files.weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        tokenizer = tokenizers.Tokenizer.from_file(files.tokenizer)
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self.dimensions = len(self._embed("tool"))

    @property
    def is_multilingual(self) -> bool:
        """An English model's vocabulary lacks these characters, so they do not come back."""
        return _FOREIGN_WORD in self._tokenizer.decode(self._tokenizer.encode(_FOREIGN_WORD)).replace(" ", "")

    def encode(self, passages: Iterable[str]) -> Vector:
        """The direction that they have in common, as a unit vector."""
        return _unit(sum(map(self._embed, passages), np.zeros(self.dimensions, np.float32)))

    def _embed(self, text: str) -> Vector:
        # Never in a batch: a quantised model scales by the whole batch, so a vector would depend on its neighbours.
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        return _unit(output.mean(axis=0) if output.ndim == 2 else output)


def _unit(vector: Vector) -> Vector:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)
