"""A real kube-apiserver on etcd. It validates and stores objects, and has no node to run them on."""

import json
import os
import secrets
import subprocess

from deploy.local import Authority, Process, free_port
from tests.deployment.containers import program, succeed


class Cluster:
    def __init__(self, folder, cleanup):
        authority, token = Authority(folder), secrets.token_hex(16)
        store, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
        pem = authority.issue("apiserver")
        (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
        flags = {
            "etcd": {
                "data-dir": folder / "etcd",
                "listen-client-urls": store,
                "advertise-client-urls": store,
                "listen-peer-urls": peer,
            },
            "kube-apiserver": {
                "etcd-servers": store,
                "bind-address": "127.0.0.1",
                "advertise-address": "127.0.0.1",
                "endpoint-reconciler-type": "none",
                "secure-port": port,
                "tls-cert-file": pem,
                "tls-private-key-file": pem,
                "token-auth-file": folder / "tokens",
                "service-account-issuer": "checkrein",
                "service-account-key-file": pem,
                "service-account-signing-key-file": pem,
                "service-cluster-ip-range": "10.0.0.0/24",
                "disable-admission-plugins": "ServiceAccount",
            },
        }
        user = {"name": "admin", "user": {"token": token}}
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(authority.certificate)}
        context = {"name": "local", "context": {"cluster": "local", "user": "admin"}}
        config = {"clusters": [{"name": "local", "cluster": server}], "users": [user], "contexts": [context]}
        (folder / "kubeconfig").touch(mode=0o600)
        (folder / "kubeconfig").write_text(json.dumps(config | {"current-context": "local"}))
        self._env = {"KUBECONFIG": str(folder / "kubeconfig"), "HOME": str(folder), "PATH": os.defpath}
        for name, given in flags.items():
            command = [program(name), *(f"--{flag}={value}" for flag, value in given.items())]
            process = Process(command, folder / f"{name}.log", self._env)
            cleanup.callback(process.kill)
            process.start()
        process.wait_until(lambda: self.attempt("kubectl", "get", "--raw", "/readyz").returncode == 0)

    def attempt(self, name, *words, given=None):
        text = json.dumps(given) if given else ""
        return subprocess.run([program(name), *words], input=text, env=self._env, capture_output=True, text=True)

    def run(self, name, *words, given=None):
        return succeed(self.attempt(name, *words, given=given))

    def objects(self, namespace, kind):
        found = json.loads(self.run("kubectl", "get", kind, "--namespace", namespace, "--output", "json"))
        return {each["metadata"]["name"]: each for each in found["items"]}

    def admits(self, namespace, deployment):
        """Whether the server would let this Deployment's pod be created, under the namespace's Pod Security level."""
        template = deployment["spec"]["template"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": template["spec"]}
        done = self.attempt("kubectl", "create", "-n", namespace, "--dry-run=server", "-f", "-", given=pod)
        assert done.returncode == 0 or "violates PodSecurity" in done.stderr, done.stderr
        return done.returncode == 0
