"""Networks that read sentences: a bag of words to train, and pretrained ones to download."""

import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from .. import checks, inputs
from ..files import offline
from ..sphere import unit

PADDED_TOGETHER = 32  # sentences of like length, so that little time goes on padding


class BagOfWords(nn.Module):
    """The sum of a vector for each word, in any order: a list of sentences to ``[batch, dim]``.

    A word is hashed to one of the ``rows`` of a table, so there is no vocabulary to build.
    """

    def __init__(self, dim: int = 64, rows: int = 4096) -> None:
        super().__init__()
        self.table = nn.Parameter(0.1 * torch.randn(rows, dim))

    def forward(self, sentences: Sequence[str]) -> Tensor:
        checks.sentences(sentences)
        words = [re.findall(r"\w+", sentence.lower()) for sentence in sentences]
        rows = [zlib.crc32(word.encode()) % len(self.table) for own in words for word in own]
        owners = [i for i, own in enumerate(words) for _ in own]
        row, owner = torch.tensor([rows, owners], dtype=torch.long, device=self.table.device)
        sums = self.table.new_zeros(len(words), self.table.shape[1])
        return sums.index_add(0, owner, self.table.index_select(0, row))


class TextEncoder(nn.Module):
    """A pretrained model from Hugging Face: a list of sentences to unit rows ``[batch, dim]``.

    It needs the ``text`` extra. A plain language model is read by the mean of its tokens' vectors.
    Text beyond the model's own limit, which is some hundreds of tokens, is not read. To store one
    that you have trained, call ``encoder.model.save(folder)``, and open that folder by name.

    Args:
        name: Such as ``"sentence-transformers/all-MiniLM-L6-v2"``, or a folder with the model.
        layers: Keep only the first few layers, which is quicker to run and to train.
    """

    def __init__(self, name: str, layers: int | None = None) -> None:
        super().__init__()
        from sentence_transformers import SentenceTransformer

        depth = {}
        if layers is not None:
            checks.counts(layers=layers)
            depth = {"num_hidden_layers": layers}
        with _quietly():
            self.model = SentenceTransformer(
                name, device="cpu", config_kwargs=depth, local_files_only=offline()
            )
        self.eval()

    @property
    def words(self) -> nn.Module:
        """The table of the tokens' vectors, which holds most of a shallow model's weights."""
        return next(part for part in self.modules() if isinstance(part, nn.Embedding))

    def forward(self, sentences: Sequence[str]) -> Tensor:
        checks.sentences(sentences)
        order = torch.tensor([len(sentence) for sentence in sentences]).argsort(stable=True)
        groups = ([sentences[i] for i in group] for group in order.split(PADDED_TOGETHER))
        tokens = (inputs.moved(self.model.preprocess(x), self.model.device) for x in groups)
        z = torch.cat([self.model(x)["sentence_embedding"] for x in tokens])
        return unit(z[order.argsort()])


@contextmanager
def _quietly() -> Iterator[None]:
    """Loading reports each weight that we leave out, and its bars outlast a notebook's kernel."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
