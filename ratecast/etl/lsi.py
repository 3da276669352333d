"""Items' documents as LSI vectors: gensim's dictionary, TF-IDF and decomposition, kept as one projection."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.config import Features
from ratecast.dataset.folder import as_matrix
from ratecast.etl.catalogue import as_lists
from ratecast.etl.optional import check_gensim

MAX_VOCABULARY = 100_000
MAX_FITTED_DOCUMENTS = 100_000  # the topics have settled long before this; all documents are then projected


@dataclass(frozen=True)
class Lsi:
    tokens: pa.Array
    idf: np.ndarray
    topics: np.ndarray  # tokens x topics, strongest first

    def project(self, documents: pa.Array) -> np.ndarray:
        """Lists of tokens as vectors. A document with no known token gets zeros."""
        from scipy.sparse import csr_array

        token = pc.index_in(documents.flatten(), self.tokens).fill_null(-1).to_numpy()
        row = documents.value_parent_indices().to_numpy()[token >= 0]
        token = token[token >= 0]
        weights = csr_array((self.idf[token], (row, token)), shape=(len(documents), len(self.tokens)))
        lengths = np.sqrt((weights * weights).sum(axis=1))
        return (weights @ self.topics / np.maximum(lengths, 1e-12)[:, None]).astype(np.float32)

    @classmethod
    def from_table(cls, table: pa.Table) -> Lsi:
        return cls(table["token"].combine_chunks(), table["idf"].to_numpy(), as_matrix(table["topics"]))

    def to_table(self) -> pa.Table:
        return pa.table({"token": self.tokens, "idf": self.idf, "topics": as_lists(self.topics)})


def fit_lsi(documents: pa.Array, settings: Features) -> Lsi | None:
    """None if no token is common enough. A small vocabulary gives fewer topics than `lsi_width`."""
    filled = documents.filter(pc.greater(pc.list_value_length(documents), 0))
    if not len(filled):
        return None
    check_gensim()
    from gensim.corpora import Dictionary
    from gensim.matutils import corpus2csc
    from gensim.models import TfidfModel
    from gensim.models.lsimodel import Projection

    chosen = np.random.default_rng(0).permutation(len(filled))[:MAX_FITTED_DOCUMENTS]
    texts = filled.take(np.sort(chosen)).to_pylist()
    dictionary = Dictionary(texts)
    dictionary.filter_extremes(no_below=settings.min_token_items, no_above=1.0, keep_n=MAX_VOCABULARY)
    size = len(dictionary)
    if not size:
        return None
    # Items without a document count too: else a fact that all linked items share would weigh nothing.
    dictionary.num_docs = round(len(texts) * len(documents) / len(filled))
    tfidf = TfidfModel(dictionary=dictionary)
    matrix = corpus2csc((tfidf[dictionary.doc2bow(text)] for text in texts), size, num_docs=len(texts))
    if not matrix.nnz:
        return None
    # LsiModel's own decomposition. Through LsiModel, a matrix is decomposed with no seed.
    found = Projection(size, min(settings.lsi_width, size), matrix, random_seed=0)
    topics = found.u[:, found.s > 1e-6 * found.s[0]]
    topics *= np.sign(topics[np.abs(topics).argmax(0), np.arange(topics.shape[1])])
    idf = np.array([tfidf.idfs[at] for at in range(size)], np.float32)
    return Lsi(pa.array([dictionary[at] for at in range(size)]), idf, topics.astype(np.float32))
