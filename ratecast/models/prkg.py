"""`prkg`: the semi-autoencoder fed with items' ratings, attributes, and facts that a small autoencoder compressed."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch.nn.functional import binary_cross_entropy_with_logits

from ratecast.config import Section
from ratecast.config.space import Range, Space
from ratecast.models.autoencoder import PAPER, Autoencoder, AutoencoderSettings
from ratecast.models.contract import Problem
from ratecast.models.gradient import Parameter, on_host

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The small autoencoder's cost is the same for any catalogue.
MOST_TOKENS, STEPS, BATCH = 1000, 200, 128
RATE, SPREAD = 0.02, 0.1


class PrkgSettings(AutoencoderSettings):
    k2: int = Field(16, ge=1, le=1000)  # width of the facts' code


class Prkg(Autoencoder[PrkgSettings]):
    presets: ClassVar[dict[str, Section]] = {"default": PrkgSettings(), "paper": PrkgSettings(**PAPER, hidden=500)}
    space: ClassVar[Space] = Autoencoder.space | {"k2": Range(low=4, high=70)}
    uses = frozenset({"attributes", "facts"})

    def features(self, problem: Problem) -> np.ndarray:
        facts = problem.facts()
        if not facts.nnz:
            return problem.attributes
        facts = facts[:, np.argsort(-facts.sum(axis=0), kind="stable")[:MOST_TOKENS]]
        # Fitted once, so that workers with different processors agree.
        fitted = fit_encoder(facts, self.settings.k2, self.random(3), self.device) if self.group.leads else None
        encoder = self.group.leaders(fitted)
        return np.hstack([problem.attributes, np.tanh(facts @ encoder) / self.settings.k2**0.5])


def fit_encoder(facts: csr_array, width: int, random: np.random.Generator, device: torch.device) -> np.ndarray:
    """The weights of a code `tanh(facts @ weights)` from which the facts can be told. No facts give a code of zeros."""
    tokens, described = facts.shape[1], np.flatnonzero(np.diff(facts.indptr))
    share = (facts.sum(axis=0) + 0.5) / (len(described) + 1)
    first = random.normal(0, SPREAD, (tokens, width)), random.normal(0, SPREAD, (width, tokens))
    encoder, decoder, bias = (
        torch.tensor(values, dtype=torch.float32, device=device, requires_grad=True)
        for values in (*first, np.log(share / (1 - share)))
    )
    parameters = [Parameter(values, owned=False) for values in (encoder, decoder, bias)]
    for _ in range(STEPS):
        hot = torch.as_tensor(facts[random.choice(described, BATCH)].toarray(), device=device)
        with torch.enable_grad():
            logits = torch.addmm(bias, torch.tanh(hot @ encoder), decoder)
            binary_cross_entropy_with_logits(logits, hot, reduction="sum").backward()
        for parameter in parameters:
            parameter.step(RATE)
    return on_host(encoder)
