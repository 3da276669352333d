"""A stand-in for the kubelet: it runs a Pod as the API server holds it, with its own command, variables, user and
volumes, on a read-only root. The project's virtual environment stands in for the image."""

import re
import subprocess
import sys
import tempfile
from base64 import b64decode
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from tests.k8s import dockerfile
from tests.k8s.control_plane import Namespace, eventually
from tests.k8s.sandbox import ROOT, sandbox

IMAGE_VARIABLES = {
    "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
    "PYTHONUNBUFFERED": "1",
    "SPARK_HOME": str(Path(find_spec("pyspark").origin).parent),
}
HASTE = {
    # These JVMs are too short-lived to repay the optimising compiler, or the checking of every class.
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote",
    # A killed node refuses its checks at once. A slow one still has ten seconds to answer each.
    "RAY_health_check_period_ms": "300",
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


@dataclass
class Running:
    namespace: Namespace
    pod: dict
    process: subprocess.Popen
    output: Path

    @property
    def log(self):
        return self.output.read_text(errors="replace")

    def until(self, look):
        """Wait for something that must happen while this pod lives."""

        def checked():
            has_ended = self.process.poll() is not None
            found = look()
            assert found or not has_ended, self.log[-5000:]
            return found

        return eventually(checked)

    def finish(self, status=0):
        assert self.process.wait(500) == status, self.log[-5000:]
        end_pod(self.namespace, self.pod, status)
        return self.log

    def preempt(self):
        self.process.kill()
        self.process.wait()
        end_pod(self.namespace, self.pod, 137, conditions=[{"type": "DisruptionTarget", "status": "True"}])


def end_pod(namespace, pod, status, **more):
    container = pod["spec"]["containers"][0]
    ended = {"name": container["name"], "state": {"terminated": {"exitCode": status}}}
    phase = "Failed" if status else "Succeeded"
    namespace.set_status("Pod", pod["metadata"]["name"], {"phase": phase, "containerStatuses": [ended], **more})


class Node(ExitStack):
    def __init__(self, namespace, folder):
        super().__init__()
        self.namespace, self.folder = namespace, folder

    def claim(self, name):
        """The folder behind a PersistentVolumeClaim."""
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def pending(self, labels):
        return [pod for pod in self.namespace.find("Pod", labels) if pod["status"]["phase"] == "Pending"]

    def run_next(self, labels, **options):
        return self.run(eventually(lambda: self.pending(labels))[0], **options)

    def run(self, pod, address="127.0.0.1"):
        spec, container = pod["spec"], pod["spec"]["containers"][0]
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        pod["status"]["podIP"] = address
        variables = self._variables(pod, container)
        words = [*container.get("command", dockerfile.entrypoint()), *container.get("args", [])]
        user = spec["securityContext"]["runAsUser"]

        services = [f"{own['metadata']['name']}.{self.namespace.name}.svc" for own in self.namespace.find("Service")]
        hosts = f"127.0.0.1 localhost {' '.join(services)}\n{address} pod\n"
        _write(folder, {"hosts": hosts, "passwd": f"ratecast:x:{user}:{user}::/tmp:/bin/sh\n"})
        mounts = {f"/etc/{name}": folder / name for name in ("hosts", "passwd")}
        for instruction, flags, rest in dockerfile.steps_of("cpu"):
            if dockerfile.copies_from_checkout(instruction, flags):
                mounts[rest.split()[1]] = ROOT / rest.split()[0]
        command = [*sandbox(mounts), "--unshare-user", "--uid", user, "--unshare-uts", "--hostname", "pod"]
        command += [word for target, source in mounts.items() for word in ("--ro-bind", source, target)]
        volumes = {volume["name"]: self._volume(volume, spec, folder / volume["name"]) for volume in spec["volumes"]}
        for mount in sorted(container["volumeMounts"], key=lambda mount: mount["mountPath"]):
            how, source = volumes[mount["name"]]
            command += [how, source / mount.get("subPath", ""), mount["mountPath"]]
            if mount["mountPath"] == "/tmp":  # the checkout and its Python may be under there
                covered = [own for own in (ROOT, Path(sys.base_prefix)) if own.is_relative_to("/tmp")]
                command += [word for own in covered for word in ("--ro-bind", own, own)]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        command += ["--remount-ro", "/", "--chdir", container["workingDir"], *(_expanded(w, variables) for w in words)]

        with open(folder / "log", "w") as log:
            process = subprocess.Popen(list(map(str, command)), env=variables, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        status = {"phase": "Running", "podIP": address, "conditions": [{"type": "Ready", "status": "True"}]}
        self.namespace.set_status("Pod", pod["metadata"]["name"], status)
        return Running(self.namespace, pod, process, folder / "log")

    def _variables(self, pod, container):
        port = str(self.namespace.server.port)
        variables = IMAGE_VARIABLES | HASTE | {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": port}
        for source in container.get("envFrom", []):
            variables |= self._secret(source["secretRef"]["name"])
        for own in container.get("env", []):
            if secret := own.get("valueFrom", {}).get("secretKeyRef"):
                variables[own["name"]] = self._secret(secret["name"])[secret["key"]]
            elif "valueFrom" in own:
                value = pod
                for key in re.findall(r"(?<=\[')[^']+|(?:^|(?<=\.))\w+(?![^\[]*\])", _field(own)):
                    value = value[key]
                variables[own["name"]] = value
            else:
                variables[own["name"]] = _expanded(own.get("value", ""), variables)
        return variables

    def _secret(self, name):
        return {key: b64decode(value).decode() for key, value in self.namespace.get("Secret", name)["data"].items()}

    def _volume(self, volume, spec, folder):
        folder.mkdir()
        if "persistentVolumeClaim" in volume:
            return "--bind", self.claim(volume["persistentVolumeClaim"]["claimName"])
        if "emptyDir" in volume:
            return "--bind", folder
        if "configMap" in volume:
            source = volume["configMap"]
            files = eventually(lambda: self.namespace.get("ConfigMap", source["name"])).get("data", {})
            _write(folder, {own["path"]: files[own["key"]] for own in source["items"]} if "items" in source else files)
        else:
            assert volume["name"].startswith("kube-api-access-")  # the server adds it, if the account allows
            token, certificate = self.namespace.token(spec["serviceAccountName"]), self.namespace.server.certificate
            _write(folder, {"token": token, "ca.crt": certificate.read_text(), "namespace": self.namespace.name})
        return "--ro-bind", folder


def _field(variable):
    return variable["valueFrom"]["fieldRef"]["fieldPath"]


def _expanded(text, variables):
    return re.sub(r"\$\$|\$\((\w+)\)", lambda found: variables.get(found[1], found[0]) if found[1] else "$", text)


def _write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
