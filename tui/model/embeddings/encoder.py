"""Turning a text into a vector, with a sentence-transformers model in ONNX form."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from tui.core.errors import UserError
from tui.text.sanitize import encodable, one_line

# Else onnxruntime reports its use to its maker. Only this variable, set before it starts, stops all of that.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

Vector = NDArray[np.float32]

_MAX_TOKENS = 128
_MAX_CHARACTERS = 2000
_UNKNOWN_SCRIPT = 0.8  # tokens a character


class Encoder:
    """A loaded embedding model, which turns a text into a vector. Blocking. Any thread may use it."""

    def __init__(self, tokenizer: Path, weights: Path) -> None:
        """Raises UserError."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the language model needs the other cores
        options.log_severity_level = 4  # its log would be written over the screen
        file = tokenizer
        try:
            self._tokenizer = Tokenizer.from_file(tokenizer).compile()
            file = weights
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._inputs = [given.name for given in self._session.get_inputs()]
            self.size = len(self._run(self._ids("A trial.")))
            self.version = repr(
                [(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in (tokenizer, weights)]
            )
        except Exception as error:  # the errors of onnxruntime share no narrower class
            raise UserError(
                f"{file} cannot be used for embeddings: {one_line(str(error), 200).rstrip('.')}. "
                "Delete it and run /embeddings, or name another model there."
            ) from None

    def encode(self, text: str) -> Vector:
        """Of length 1, or all zeros for a text in a script that the model does not know."""
        text = encodable(text[:_MAX_CHARACTERS])
        # The tokenizer splits such a text into letters, and all texts of that script then look alike.
        letters = "".join(char for char in text if char.isalpha() or char.isspace())
        pieces = self._tokenizer.encode(letters, add_special_tokens=False, padding=None, truncation=None)
        if len(pieces) >= _UNKNOWN_SCRIPT * len("".join(letters.split())):
            return np.zeros(self.size, np.float32)
        return self._run(self._ids(text))

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, padding=None, truncation=Truncation(_MAX_TOKENS)).ids

    def _run(self, tokens: list[int]) -> Vector:
        # One text at a time: in a batch, a quantized model's result depends on the other texts.
        ids = np.array([tokens], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        vector = np.atleast_2d(output).mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector), np.float32)
