"""spaCy's trained pipelines, which are on conda-forge but not on PyPI."""

import re
import tempfile
from pathlib import Path

from retriever.errors import ModelError, NodeError
from retriever.local.files import build_once
from retriever.local.paths import download_cache

DEFAULT_MODEL = "en_core_web_sm"
SPACY_SERIES = "3.8"
_DEFAULT_PIN = (
    "noarch/spacy-model-en_core_web_sm-3.8.0-pyhd8ed1ab_0.conda",
    "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121",
)


def fetch_spacy_model(name: str = DEFAULT_MODEL) -> Path:
    """The folder to give to `spacy.load`, downloaded on first use."""
    if not re.fullmatch(r"[a-z0-9_]{1,64}", name):
        raise ModelError(f"{name!r} is not the name of a spaCy model. One is {DEFAULT_MODEL!r}.")
    try:
        return build_once(download_cache() / "spacy" / f"{name}-{SPACY_SERIES}", lambda draft: _install(name, draft))
    except (NodeError, OSError) as error:
        raise ModelError(f"The spaCy model {name} is not available. {error}") from error


def _install(name: str, target: Path) -> None:
    from retriever.local import conda

    archive = (
        conda.pinned(*_DEFAULT_PIN) if name == DEFAULT_MODEL else conda.newest(f"spacy-model-{name}", SPACY_SERIES)
    )
    with tempfile.TemporaryDirectory(dir=target.parent) as package:
        conda.unpack(archive, Path(package))
        next(Path(package).rglob("config.cfg")).parent.rename(target)
