"""Reading k8s/Dockerfile and .dockerignore."""

import json
import re
import shlex

from tests.k8s.sandbox import ROOT


def stages():
    """Each stage's parent, and its (instruction, flags, rest)."""
    text = re.sub(r"(?m)^\s*#.*\n", "", (ROOT / "k8s/Dockerfile").read_text()).replace("\\\n", " ")
    found = {}
    for line in filter(str.strip, text.splitlines()):
        instruction, flags, rest = re.fullmatch(r"([A-Z]+) +((?:--\S+ +)*)(.*)", line).groups()
        if instruction == "FROM":
            parent, _, name = rest.split()
            found[name] = parent, (steps := [])
        else:
            steps.append((instruction, flags.split(), rest))
    return found


def steps_of(target):
    parent, steps = stages()[target]
    return (steps_of(parent) if parent in stages() else []) + steps


def copies_from_checkout(instruction, flags):
    return instruction == "COPY" and not any(flag.startswith("--from=") for flag in flags)


def expanded(text, variables):
    return re.sub(r"\$(\w+)", lambda found: variables[found[1]], text)


def assigned(rest, variables):
    """What an ENV or an ARG sets."""
    return {name: expanded(value, variables) for name, value in (own.split("=", 1) for own in shlex.split(rest))}


def last(target, instruction):
    return [rest for own, _, rest in steps_of(target) if own == instruction][-1]


def entrypoint():
    return json.loads(last("cpu", "ENTRYPOINT"))


def context():
    """The files that a build is sent, relative to the checkout."""
    everything, *kept = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if line[0] != "#"]
    assert everything == "*" and all(line.startswith("!") for line in kept)
    return sorted(file.relative_to(ROOT) for line in kept for file in ROOT.glob(line[1:]))
