"""The search templates, put together from the Mustache files beside this one and from the operator's own."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from retriever.errors import InputError

_FOLDER = Path(__file__).parent
_STORED = ("single", "hybrid", "expansion", "lookup", "hop")
_BUILT_IN = {"semantic": "semantic", "recency": "recency_boost"}

RRF_PIPELINE = json.loads((_FOLDER / "rrf.json").read_text(encoding="utf-8"))
RANK_CONSTANT: int = RRF_PIPELINE["phase_results_processors"][0]["score-ranker-processor"]["combination"]["parameters"][
    "rank_constant"
]


@dataclass(frozen=True)
class Stored:
    """A template or pipeline. Its id holds a hash of its content, so that two releases can share a cluster."""

    name: str
    prefix: str
    folder: str
    body: dict[str, Any]

    @cached_property
    def id(self) -> str:
        return f"{self.prefix}-{self.name}-{hashlib.sha256(json.dumps(self.body).encode()).hexdigest()[:10]}"

    @property
    def path(self) -> str:
        return f"/{self.folder}/{self.id}"


class Profiles:
    def __init__(self, prefix: str, own_folder: Path | None) -> None:
        self._parts = _read_parts(_FOLDER)
        own = _read_parts(own_folder) if own_folder else {}
        self.own_names = frozenset(own.keys() - self._parts.keys())
        self.replaces_built_in = len(own) > len(self.own_names)
        self._parts |= own
        for kind, built_in in _BUILT_IN.items():
            sections = (
                "{{#KIND_NAME}}{{> NAME}}{{/KIND_NAME}}".replace("KIND", kind).replace("NAME", name)
                for name in (built_in, *sorted(self.own_names))
            )
            self._parts[f"{kind} profiles"] = "".join(sections)
        self.templates = {
            name: Stored(name, prefix, "_scripts", {"script": {"lang": "mustache", "source": self._compose(name)}})
            for name in _STORED
        }
        self.pipeline = Stored("rrf", prefix, "_search/pipeline", RRF_PIPELINE)

    def _compose(self, name: str, within: tuple[str, ...] = ()) -> str:
        """OpenSearch's Mustache has no partials, so they are filled in here."""
        if name not in self._parts or name in within:
            raise InputError(f"The profile {within[-1]} includes {name}, which is missing or includes it in turn.")
        return re.sub(r"{{>\s*([\w ]+?)\s*}}", lambda part: self._compose(part[1], (*within, name)), self._parts[name])


def filter_params(where: dict[str, Any] | None) -> dict[str, Any]:
    """For the templates that include filter.mustache."""
    return {"has_filter": bool(where), "filter": where}


def _read_parts(folder: Path) -> dict[str, str]:
    if not folder.is_dir():
        raise InputError(f"The profiles folder {folder} does not exist.")
    parts = {}
    for file in folder.glob("*.mustache"):
        if not re.fullmatch(r"\w+", file.stem):
            raise InputError(f"Name the profile {file} with letters, digits and _ alone.")
        # Comments and indentation would be rendered and parsed again with every search.
        parts[file.stem] = re.sub(r"\s*\n\s*", " ", re.sub(r"(?s){{!.*?}}", "", file.read_text(encoding="utf-8")))
    return parts


load_profiles = cache(Profiles)
