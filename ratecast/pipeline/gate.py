"""The gate: whether a new model may replace the current one."""

from typing import Any

from ratecast.config import Config
from ratecast.config.gate import Gate
from ratecast.dataset.folder import Dataset
from ratecast.errors import GateError, InputError
from ratecast.etl.scale import NEVER_WILD
from ratecast.evaluation.succession import FEWEST_ROWS, paired_errors
from ratecast.models.predictor import Scale
from ratecast.progress import log
from ratecast.scoring.fold_in import BEYOND_SCALE
from ratecast.scoring.model import Model
from ratecast.storage.location import Location
from ratecast.storage.store import Generation, Store

COUNTED = {"kept": "ratings", "users": "users", "items": "items"}
RATINGS = {"held_out": "ratings that both held out", "fresh": "ratings that are new to both"}


def check_data(config: Config, out: Location, dataset: Dataset) -> None:
    """What can be refused before any training."""
    if config.gate is None or not (before := (Store(out, "model").manifest() or {}).get("dataset")):
        return
    for key, name in COUNTED.items():
        had, has = before["counts"][key], dataset.manifest["counts"][key]
        if has < had * (1 - config.gate.max_shrink):
            raise _refusal(
                out,
                f"the data has {has:,} {name}, {1 - has / had:.1%} fewer than the current model's {had:,}, "
                f"and gate.max_shrink is {config.gate.max_shrink:g}",
            )


def check_model(gate: Gate, store: Store, new: Generation) -> dict[str, Any] | None:
    """Refuse the uncommitted model, or return the scores that it passed by. None if it had no rival."""
    if (current := _current(store)) is None:
        return None
    model, successor = Model(current), Model(new)
    _check_scale(store.folder, model.predictor.scale, successor.predictor.scale)
    compared = paired_errors(model, successor)
    if not compared:
        raise _refusal(
            store.folder,
            f"the current model has trained on all but fewer than {FEWEST_ROWS} of the new one's held-out ratings, "
            "so nothing shows that the new one is no worse. Keep the seed and the split from one run to the next",
        )
    scores = {name: errors.scores() for name, errors in compared.items()}
    for name, errors in compared.items():
        line = "RMSE {new_rmse:.4f}, against the current model's {current_rmse:.4f}, on {rows:,}".format(**scores[name])
        if errors.is_worse(gate.tolerance, gate.confidence):
            raise _refusal(store.folder, f"it has {line} {RATINGS[name]}, which is worse beyond noise")
        log.info(f"Gate: {line} {RATINGS[name]}")
    return scores


def _check_scale(out: Location, before: Scale, now: Scale) -> None:
    is_bounded = before.size <= NEVER_WILD  # counts, unlike stars, have no last step
    if is_bounded and max(before.low - now.low, now.high - before.high) > BEYOND_SCALE * (before.high - before.low):
        ranges = [f"from {scale.low:g} to {scale.high:g}" for scale in (now, before)]
        raise _refusal(out, "its ratings run {}, and the current model's {}".format(*ranges))


def _current(store: Store) -> Generation | None:
    if store.manifest() is None:
        log.info("Gate: there is no current model, so the new one passes")
        return None
    try:
        return store.open()
    except InputError as error:
        log.warning(f"Gate: the new model passes, since the current one cannot be used. {error}")
        return None


def _refusal(out: Location, cause: str) -> GateError:
    return GateError(
        f"The gate refused the new model: {cause}. The model in {out} stays. "
        "To replace it anyway, run once with --set gate=null."
    )
