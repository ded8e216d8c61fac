"""The programs that a node runs: Java, OpenSearch and its plugins, each unpacked once and shared by all nodes."""

import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from retriever.local import account, conda
from retriever.local.downloads import Archive, fetch
from retriever.local.files import build_once
from retriever.local.paths import download_cache


@dataclass(frozen=True)
class Release:
    version: str
    sha256: str
    plugins: dict[str, str]  # artifact → SHA-256
    jvm_options: tuple[str, ...] = ()  # {home} stands for OpenSearch's folder


OPENSEARCH = Release(
    version="2.19.1",
    sha256="1eb67e52f08aef5c1c7f903edd46eb771a24cdc98051d91ae9821ab5a6c7cb3a",
    plugins={
        "opensearch-knn": "eab8c9818865bc035212eab5068cdacae164baa09d4c152f49b736d6f6b0e85c",
        "neural-search": "b17ca1d774692902c58cbae102bf463970740c31d81446866e8eabd336e285aa",
        "opensearch-security": "94a04f12ac6033902209fac1e4e512618d45beee604bbf0e42c3ed79c55220cf",
    },
    jvm_options=("-Djava.security.manager=allow",),
)

JAVA_VERSION = "21"
# A headless JVM needs only these of the JDK package's many dependencies.
_JAVA_LINUX_64 = {
    "openjdk-21.0.10-ha668962_0": "87126a0022812fb81df02f6807a6c844bf43bffbf51a1320fbc41647cae0fcb2",
    "libzlib-1.3.2-h25fd6f3_3": "eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736",
    "libstdcxx-16.2.0-h934c35e_7": "fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745",
    "libgcc-16.2.0-ha9f2e26_7": "e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea",
}


def install_java() -> Path:
    """The `java` program."""
    return _install(f"java-{JAVA_VERSION}-{conda.this_platform()}", _unpack_java) / "lib/jvm/bin/java"


def install_opensearch(release: Release) -> Path:
    """OpenSearch's folder, with the release's plugins."""
    return _install(f"opensearch-{release.version}", lambda folder: _unpack_opensearch(release, folder))


def _install(name: str, unpack: Callable[[Path], None]) -> Path:
    def build(draft: Path) -> None:
        unpack(draft)
        account.make_readable(draft)

    programs = download_cache() / "programs"
    programs.mkdir(parents=True, exist_ok=True)
    if not account.can_reach(programs):
        programs = account.system_folder("programs")
    return build_once(programs.resolve() / name, build)


def _java_packages() -> list[Archive]:
    platform = conda.this_platform()
    if platform == "linux-64":
        return [conda.pinned(f"{platform}/{build}.conda", sha256) for build, sha256 in _JAVA_LINUX_64.items()]
    runtime = ("libstdcxx", "libgcc") if platform.startswith("linux") else ("libcxx",)
    return [conda.newest("openjdk", JAVA_VERSION), *map(conda.newest, ("libzlib", *runtime))]


def _unpack_java(folder: Path) -> None:
    for package in _java_packages():
        conda.unpack(package, folder)


def _unpack_opensearch(release: Release, folder: Path) -> None:
    package = folder / "package"
    conda.unpack(conda.pinned(f"noarch/opensearch-{release.version}-hd8ed1ab_0.conda", release.sha256), package)
    for part in list((package / "libexec/opensearch").iterdir()):
        part.rename(folder / part.name)
    shutil.rmtree(package)
    for name, sha256 in release.plugins.items():
        with zipfile.ZipFile(fetch(Archive(_plugin_url(name, f"{release.version}.0"), sha256))) as plugin:
            plugin.extractall(folder / "plugins" / name)


def _plugin_url(name: str, version: str) -> str:
    from jgo.maven import MavenContext

    maven = MavenContext()
    artifact = maven.project("org.opensearch.plugin", name).at_version(version).artifact(packaging="zip")
    return f"{maven.remote_repos['central']}/{artifact.component.path_prefix.as_posix()}/{artifact.filename}"
