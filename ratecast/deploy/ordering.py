"""The ordering Job's program: `python -m ratecast.deploy.ordering JOB SECONDS KIND/TEMPLATE...`.

It keeps all its state in the cluster, so a pod that replaces a pre-empted one carries on where that one was.
"""

import sys
import time
from collections.abc import Callable
from datetime import datetime

from ratecast.deploy.api import Api, Refused
from ratecast.deploy.names import KINDS, PIPELINE, RETRIES, RUN, RUN_FAILED, STAGE, Manifest
from ratecast.deploy.outcomes import Outcome, outcome
from ratecast.errors import GateError, RatecastError
from ratecast.progress import log

FIRST_PAUSE, LONGEST_PAUSE = 0.2, 1  # seconds between looks
SERVER_LABELS = [
    f"{prefix}{name}" for prefix in ("", "batch.kubernetes.io/") for name in ("controller-uid", "job-name")
]


class RunFailed(RatecastError):
    """Another pod would do no better."""


class Run:
    def __init__(self, api: Api, job: str, seconds: float) -> None:
        self.api, self.job = api, self._required(api, "Job", job)["metadata"]
        self.pipeline = self.job["labels"][PIPELINE]
        self.deadline = datetime.fromisoformat(self.job["creationTimestamp"]).timestamp() + seconds

    def run(self, templates: list[str]) -> None:
        stages = [self._copy(self._required(self.api, *template.split("/"))) for template in templates]
        self._wait(self._take_lease, "the run before this one")
        if not any(self._is_own(stage) for _, stage in self._copies()):
            self._clear_earlier_runs()
        for stage in stages:
            name = stage["metadata"]["labels"][STAGE]
            if (ended := self._see_through(stage)).failure:
                error, how = (GateError, "was refused") if ended.is_refusal else (RunFailed, "failed")
                raise error(
                    f"{name} {how}, so no later stage runs: {ended.failure}\n"
                    f"Its log: kubectl logs --tail=-1 -n {self.api.namespace} "
                    f"-l {PIPELINE}={self.pipeline},{STAGE}={name}"
                )
            log.info(f"{name} is done")

    def _take_lease(self) -> bool:
        """A CronJob keeps only its own Jobs apart. The lease is a Job's until that Job ends or is deleted."""
        holder = {"holderIdentity": f"{self.job['name']}/{self.job['uid']}"}
        lease = self.api.get("Lease", self.pipeline)
        if lease is None:
            metadata = {"name": self.pipeline, "labels": {PIPELINE: self.pipeline}}
            lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata}
            return self.api.create(lease | {"spec": holder})
        name, _, uid = lease["spec"].get("holderIdentity", "").partition("/")
        if uid == self.job["uid"]:
            return True
        other = self.api.get("Job", name) if name else None
        is_held = other is not None and other["metadata"]["uid"] == uid and outcome(other) is None
        return not is_held and self.api.replace(lease | {"spec": holder})

    def _clear_earlier_runs(self) -> None:
        """A run that was killed leaves its stage running, and a deleted stage's pods take a while to stop."""
        for kind, stage in self._copies():
            self._remove(kind, stage["metadata"]["name"])

        def have_stopped() -> bool:
            pods = self.api.find("Pod", f"{PIPELINE}={self.pipeline},{STAGE}")
            return all(pod["status"]["phase"] in ("Succeeded", "Failed") for pod in pods)

        self._wait(have_stopped, "an earlier run's pods to stop")

    def _see_through(self, stage: Manifest) -> Outcome:
        """Start the stage again while that could help. The count is on its copy, where a new pod finds it."""
        kind, name = stage["kind"], stage["metadata"]["name"]
        while (ended := self._carry_out(stage)).is_lost or ended.may_pass:
            left = int((self.api.get(kind, name) or stage)["metadata"]["annotations"][RETRIES]) - (not ended.is_lost)
            if left < 0:
                break
            log.warning(f"{kind} {name} {'was lost' if ended.is_lost else 'failed'}, and starts again: {ended.failure}")
            stage["metadata"]["annotations"] = {RETRIES: str(left)}
            self._remove(kind, name)
        return ended

    def _carry_out(self, stage: Manifest) -> Outcome:
        kind, name = stage["kind"], stage["metadata"]["name"]
        self.api.create(stage)  # it is there already if this run's earlier pod got as far

        def ended() -> Outcome | None:
            found = self.api.get(kind, name)
            if found is None or not self._is_own(found):
                return Outcome(f"{kind} {name} was deleted, or is not this run's")
            if (result := outcome(found)) is None and time.time() > self.deadline:
                self.api.delete(kind, name)
                return Outcome("the run passed kubernetes.deadline_hours")
            return result

        return self._wait(ended, f"{kind} {name}", has_deadline=False)

    def _copy(self, template: Manifest) -> Manifest:
        """This run's own, unsuspended. The run's Job owns it, so deleting that Job stops it."""
        spec, labels = template["spec"] | {"suspend": False}, template["metadata"]["labels"]
        if template["kind"] == "Job":  # the server tied these to the template
            del spec["selector"]
            for label in SERVER_LABELS:
                spec["template"]["metadata"]["labels"].pop(label, None)
        owner = {"apiVersion": "batch/v1", "kind": "Job", "name": self.job["name"], "uid": self.job["uid"]}
        metadata = {
            "name": f"{self.pipeline}-{labels[STAGE]}",
            "labels": labels | {RUN: self.job["uid"]},
            "annotations": {RETRIES: template["metadata"].get("annotations", {}).get(RETRIES, "0")},
            "ownerReferences": [owner],
        }
        return {"apiVersion": template["apiVersion"], "kind": template["kind"], "metadata": metadata, "spec": spec}

    def _copies(self) -> list[tuple[str, Manifest]]:
        """Every run's stages, each with its kind."""
        return [(kind, own) for kind in KINDS for own in self.api.find(kind, f"{PIPELINE}={self.pipeline},{RUN}")]

    def _is_own(self, stage: Manifest) -> bool:
        return stage["metadata"].get("labels", {}).get(RUN) == self.job["uid"]

    def _remove(self, kind: str, name: str) -> None:
        self.api.delete(kind, name)
        self._wait(lambda: self.api.get(kind, name) is None, f"{kind} {name} to be removed")

    def _wait[T](self, look: Callable[[], T | None], what: str, has_deadline: bool = True) -> T:
        pause = FIRST_PAUSE
        while not (found := look()):
            if has_deadline and time.time() > self.deadline:
                raise RunFailed(f"The run passed kubernetes.deadline_hours while it waited for {what}.")
            if pause == FIRST_PAUSE:
                log.info(f"Waiting for {what}")
            time.sleep(pause)
            pause = min(1.2 * pause, LONGEST_PAUSE)
        return found

    @staticmethod
    def _required(api: Api, kind: str, name: str) -> Manifest:
        found = api.get(kind, name)
        if found is None:
            raise RunFailed(f"There is no {kind} {name}. See that its operator is installed, and apply again.")
        return found


def main(job: str, seconds: str, *templates: str) -> None:
    try:
        Run(Api(), job, float(seconds)).run(list(templates))
    except RatecastError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(RUN_FAILED if isinstance(error, RunFailed | Refused) else error.exit_status)


if __name__ == "__main__":
    main(*sys.argv[1:])
