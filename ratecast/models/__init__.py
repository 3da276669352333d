"""The models, by name. Each is imported when asked for, so that scoring never loads torch."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ratecast.config import Model, Section, validated
from ratecast.errors import InputError, suggest

if TYPE_CHECKING:
    from ratecast.models.contract import Trainer

# Torch reads this once. Without huge pages, faulting in each step's fresh gradients takes half of a large epoch.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

MODELS = {
    "als": "Als",
    "autorec": "Autorec",
    "bayes": "Bayes",
    "bias": "Bias",
    "dotbias": "Dotbias",
    "fencf": "Fencf",
    "graphrec": "Graphrec",
    "hcrsa": "Hcrsa",
    "mfsae": "Mfsae",
    "prkg": "Prkg",
    "sar": "Sar",
    "svd": "Svd",
    "svdpp": "Svdpp",
}


def resolve(choice: Model) -> tuple[type[Trainer[Any]], Section]:
    """The trainer that a config names, and its preset with the config's own settings laid over it."""
    if choice.name not in MODELS:
        raise InputError(f"Unknown model '{choice.name}'. {suggest(choice.name, MODELS)}")
    trainer = getattr(import_module(f"{__name__}.{choice.name}"), MODELS[choice.name])
    if choice.preset not in trainer.presets:
        raise InputError(f"{choice.name} has no preset '{choice.preset}'. {suggest(choice.preset, trainer.presets)}")
    preset = trainer.presets[choice.preset]
    return trainer, validated(type(preset), preset.model_dump() | (choice.model_extra or {}), "model.")
