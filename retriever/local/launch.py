"""Configure an OpenSearch node in a folder and launch its JVM."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retriever.local import account, security
from retriever.local.distribution import OPENSEARCH, Release, install_java, install_opensearch

_SETTINGS = {
    "cluster.name": "retriever",
    "node.name": "local",
    "discovery.type": "single-node",
    "network.host": "127.0.0.1",
    "http.port": 0,
    "transport.port": 0,
    "node.portsfile": True,
    # The defaults are percentages, which block writes on a large disk that still has many gigabytes free.
    "cluster.routing.allocation.disk.watermark.low": "200mb",
    "cluster.routing.allocation.disk.watermark.high": "150mb",
    "cluster.routing.allocation.disk.watermark.flood_stage": "100mb",
    # The parallel collector lets garbage fill the heap, which this breaker would take for memory in use.
    "indices.breaker.total.use_real_memory": False,
}

_JVM_OPTIONS = (
    "-XX:+UseParallelGC",  # no concurrent threads or write barriers to compete with embedding for a few cores
    "-XX:MetaspaceSize=256m",  # spares the full collections that loading classes would set off
    # This node is mostly young. Code that runs once a request is compiled after 20 requests and optimized after 250,
    # not after 200 and 5,000.
    "-XX:Tier0InvokeNotifyFreqLog=3",
    "-XX:Tier3InvocationThreshold=20",
    "-XX:Tier3MinInvocationThreshold=10",
    "-XX:Tier3CompileThreshold=200",
    "-XX:Tier3InvokeNotifyFreqLog=6",
    "-XX:Tier4InvocationThreshold=250",
    "-XX:Tier4MinInvocationThreshold=30",
    "-XX:Tier4CompileThreshold=750",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",
    "--add-modules=jdk.incubator.vector",  # SIMD for Lucene's vector distances
    "-Djava.awt.headless=true",
    "-Djava.locale.providers=SPI,COMPAT",
    "-Djna.nosys=true",
    "-Dio.netty.noUnsafe=true",
    "-Dio.netty.noKeySetOptimization=true",
    "-Dio.netty.recycler.maxCapacityPerThread=0",
    "-Dlog4j.shutdownHookEnabled=false",
    "-Dlog4j2.disable.jmx=true",
    "-Dopensearch.distribution.type=tar",
    "-Dopensearch.bundled_jdk=false",
)

_LOGGING = """\
status = error
appender.file.type = RollingFile
appender.file.name = file
appender.file.fileName = ${sys:opensearch.logs.base_path}/opensearch.log
appender.file.filePattern = ${sys:opensearch.logs.base_path}/opensearch.%i.log
appender.file.layout.type = PatternLayout
appender.file.layout.pattern = [%d{ISO8601}][%-5p][%c{1.}] [%node_name] %m%n
appender.file.policy.type = SizeBasedTriggeringPolicy
appender.file.policy.size = 10MB
appender.file.strategy.type = DefaultRolloverStrategy
appender.file.strategy.max = 2
rootLogger.level = info
rootLogger.appenderRef.file.ref = file
"""


@dataclass(frozen=True)
class NodePlan:
    folder: Path  # must exist, where the node's account can reach it
    heap: str
    security: security.Security | None
    release: Release = OPENSEARCH
    settings: dict[str, Any] = field(default_factory=dict)
    config_files: dict[str, str] = field(default_factory=dict)


def prepare(plan: NodePlan) -> list[str]:
    """Install what is missing, write the configuration afresh, and return the command that runs the node."""
    java, home = install_java(), install_opensearch(plan.release)
    for name in ("config", "tmp"):
        shutil.rmtree(plan.folder / name, ignore_errors=True)
    private = [plan.folder / name for name in ("config", "tmp", "data", "logs")]
    for folder in private:
        folder.mkdir(mode=0o700, exist_ok=True)
    config = plan.folder / "config"
    for name, text in _config_files(plan).items():
        (config / name).parent.mkdir(mode=0o700, exist_ok=True)
        (config / name).touch(mode=0o600)
        (config / name).write_text(text, encoding="utf-8")
    account.hand_over(*config.rglob("*"), *private)
    (plan.folder / "logs/http.ports").unlink(missing_ok=True)
    # OpenSearch's own start script runs three more JVMs just to assemble this line.
    return [
        str(java),
        f"-Xmx{plan.heap}",
        "-Xms256m",
        *_JVM_OPTIONS,
        *(option.format(home=home) for option in plan.release.jvm_options),
        f"-Djava.io.tmpdir={plan.folder / 'tmp'}",
        f"-Dopensearch.path.home={home}",
        f"-Dopensearch.path.conf={config}",
        *("-cp", f"{home}/lib/*", "org.opensearch.bootstrap.OpenSearch"),
    ]


def launch(command: list[str], folder: Path, inherit: tuple[int, ...] = ()) -> subprocess.Popen[bytes]:
    """Run the node in a session of its own, so that it outlives its starter and holds none of the starter's pipes."""
    with open(folder / "console.log", "wb") as console:
        return subprocess.Popen(
            command,
            cwd=folder / "logs",
            env={"PATH": os.defpath, "LC_ALL": "C.UTF-8", "MALLOC_ARENA_MAX": "4"},
            stdin=subprocess.DEVNULL,
            stdout=console,
            stderr=console,
            pass_fds=inherit,
            start_new_session=True,
            **account.popen_options(),
        )


def _config_files(plan: NodePlan) -> dict[str, str]:
    paths = {"path.data": [str(plan.folder / "data")], "path.logs": str(plan.folder / "logs")}
    settings = _SETTINGS | paths | (security.SETTINGS if plan.security else {}) | plan.settings
    return {
        "opensearch.yml": json.dumps(settings, indent=2, ensure_ascii=False),
        "log4j2.properties": _LOGGING,
        **(plan.security.config_files() if plan.security else {}),
        **plan.config_files,
    }
